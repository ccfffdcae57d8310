"""Random expressions. Each kind of value has its forms, in which `<kind>` is a hole for another expression."""

import random
import re

HOLE = re.compile(r"<([a-z]+)>")

# What the expressions may refer to: values that a plan cannot know.
UNKNOWNS = """
resource "terraform_data" "later" {
  input = {
    string = "s", number = 1, bool = true, list = tolist(["s"]), numbers = tolist([1]), set = toset(["s"])
    map = tomap({ a = "s" }), tuple = ["s", 1], object = { a = "s", b = 1 }, records = tolist([{ a = "s", b = 1 }])
  }
}
locals {
  u   = terraform_data.later.output
  any = jsondecode(local.u.string)
}
"""

LEAVES = {
    "string": r""""" | "a" | "b" | "a,b" | "Ab-c" | " x " | "10" | "1.5" | "true" | "é😀" | "a\nb" | "<&>" | "a/b.c"
        | tostring(null) | local.u.string | sensitive(local.u.string) | sensitive(tostring(null))""",
    "number": '0 | 1 | 2 | 3 | 10 | -1 | 0.5 | -2.25 | 0.1 | 1e3 | 12345678901234567890 | "2" | local.u.number',
    "small": "0 | 0 | 1 | 1 | 2 | 3 | -1 | local.u.number | sensitive(1)",
    "bool": 'true | false | true | false | "true" | local.u.bool | tobool(null)',
    "key": '"a" | "a" | "b" | "c" | local.u.string | sensitive("a")',
    "list": """[] | ["a"] | ["b", "a", "b"] | [1, "a"] | tolist(["a", "b"]) | tolist([]) | compact([]) | ["", null]
        | local.u.list | local.u.tuple""",
    "numbers": "[1] | [3, 1, 2] | tolist([10, 9]) | toset([100, 20]) | local.u.numbers",
    "set": 'toset([]) | toset(["b", "a"]) | toset([2, 10]) | toset(["a"]) | local.u.set',
    "map": """{} | { a = 1 } | { a = "x", b = "y" } | { b = 1, c = "x" } | tomap({ a = "x" }) | tomap({}) | { a = null }
        | local.u.map | local.u.object""",
    "records": '[{ a = "x", b = 1 }] | tolist([{ a = "y" }, { a = "x" }]) | toset([{ a = 1 }]) | [] | local.u.records',
    "type": """string | number | bool | any | list(string) | list(any) | set(any) | set(number) | map(any) | map(string)
        | tuple([any, string]) | object({ a = any }) | object({ a = optional(string, "d"), z = optional(number) })
        | list(object({ a = string, b = optional(any, 2) })) | map(list(any))""",
    "verb": '"%v" | "%s" | "%d" | "%q" | "%5s!" | "%-4v!" | "%.2f" | "%#v" | "%x" | "%e" | "%g" | "%t" | "a-%03d"',
    "pattern": r'"a" | "[a-z]+" | "(.)(,)?" | "(?P<X>\\d+)" | "^$" | "\\s*"',
}

FORMS = {
    "string": """"x-${<string>}" | "${<any>}" | "${<number>}${<bool>} "
        | "%{ if <bool> }y${<string>}%{ else }n%{ endif }"
        | "%{ for v in <collection> }${v},%{ endfor }" | "a ${~ <string> ~} b" | upper(<string>) | lower(<string>)
        | title(<string>) | trimspace(<string>) | trim(<string>, <string>) | trimprefix(<string>, <string>)
        | chomp(<string>) | strrev(<string>) | substr(<string>, <small>, <small>) | join(<string>, <list>)
        | replace(<string>, <string>, <string>) | replace(<string>, "/${<pattern>}/", "[$1]") | indent(2, <string>)
        | format(<verb>, <any>) | jsonencode(<any>) | yamlencode(<any>) | base64encode(<string>) | md5(<string>)
        | urlencode(<string>) | basename(<string>) | dirname(<string>) | tostring(<any>) | coalesce(<string>, <string>)
        | cidrsubnet("10.0.0.0/16", <small>, <small>) | provider::terraform::encode_expr(<any>)
        | [for t in ["$${a}.", "$${1}"] : templatestring(t, { a = <any> })][<small>]""",
    "number": """(<number> + <number>) | (<number> - <number>) | (<number> * <number>) | (<number> / 3)
        | (<number> % 7) | (-<number>) | length(<collection>) | length(<string>) | abs(<number>) | ceil(<number>)
        | floor(<number>) | signum(<small>) | min(<number>, <number>) | max(<numbers>...) | sum(<numbers>)
        | pow(2, <small>) | parseint(<string>, 16) | tonumber(<any>) | index(<list>, <any>)""",
    "bool": """(<bool> && <bool>) | (<bool> || <bool>) | (!<bool>) | (<any> == <any>) | (<any> != null)
        | (<string> == <string>) | (<list> == <list>) | (<map> != <map>) | (<set> == <set>) | (<number> < <number>)
        | (<number> >= <number>) | (<number> == <number>) | can(<any>) | contains(<sequence>, <any>)
        | startswith(<string>, <string>) | endswith(<string>, <string>) | strcontains(<string>, <string>)
        | alltrue([<bool>, <bool>]) | anytrue([<bool>, <bool>]) | issensitive(<any>) | tobool(<any>)""",
    "list": """[<string>, <string>] | [<any>] | [<any>, <any>] | tolist(<sequence>) | tolist([<any>, <any>]) | <any>[*]
        | <records>[*].a | <records>.*.b | [for v in <collection> : v] | [for k, v in <collection> : k if <bool>]
        | [for v in <sequence> : <any> if v != <string>] | concat(<list>, <list>) | flatten([<any>, <list>])
        | distinct(<list>) | compact(<list>) | reverse(<sequence>) | sort(<sequence>) | slice(<list>, 0, <small>)
        | split(<string>, <string>) | keys(<map>) | values(<map>) | chunklist(<list>, <small>)
        | coalescelist(<list>, <list>) | formatlist(<verb>, <any>) | regexall(<pattern>, <string>)
        | setproduct(<sequence>, <sequence>) | matchkeys(<list>, <list>, <list>)""",
    "numbers": "[<number>, <number>] | range(<small>) | tolist([<number>]) | [for v in <numbers> : v * <number>]",
    "set": """toset(<sequence>) | toset([<any>, <any>]) | setunion(<sequence>, <sequence>)
        | setintersection(<sequence>, <sequence>) | setsubtract(<sequence>, <sequence>)""",
    "map": """{ a = <any> } | { a = <string>, b = <number> } | { (<key>) = <any>, b = <any> } | tomap(<map>)
        | merge(<map>, <map>) | merge(<records>...) | zipmap(<list>, <list>) | transpose({ a = <list> })
        | { for k, v in <collection> : k => v } | { for v in <sequence> : v => <any>... if <bool> }""",
    "records": "[<map>, <map>] | (true ? [<map>, <map>] : []) | toset(<records>) | [for v in <sequence> : { a = v }]",
    "any": """<list>[<small>] | <map>[<key>] | <map>.a | <records>[0].a | lookup(<map>, <key>, <any>)
        | element(<list>, <small>) | one(<sequence>) | coalesce(<any>, <any>) | convert(<any>, <type>)
        | jsondecode(jsonencode(<any>)) | yamldecode(<string>) | regex(<pattern>, <string>) | nonsensitive(<any>)
        | ephemeralasnull(<any>)""",
}

# `@` is the kind that was asked for.
WRAPPERS = "(<bool> ? <@> : <@>) | (<bool> ? <@> : <@>) | (<bool> ? <@> : null) | try(<@>, <@>) | sensitive(<@>)"

UNIONS = {
    "sequence": ["list", "list", "set", "numbers"],
    "collection": ["list", "set", "map", "records"],
    "any": ["string", "number", "bool", "list", "numbers", "set", "map", "records"],
}


def alternatives(text: str) -> list[str]:
    return [form.strip() for form in re.split(r"\s\|\s", text)]


def expression(rng: random.Random, kind: str = "any", depth: int = 3) -> str:
    """An expression that is mostly of the kind asked for; a few are not, to reach conversions and errors."""
    if kind in FORMS or kind in UNIONS:
        roll = rng.random()
        if roll < 0.02:
            return rng.choice(["null", "local.any"])
        if roll < 0.05:
            kind = "any"
    if depth > 0 and (kind in FORMS or kind in UNIONS) and rng.random() < 0.2:
        form = rng.choice(alternatives(WRAPPERS)).replace("@", kind)
    elif kind in UNIONS and not (kind in FORMS and depth > 0 and rng.random() < 0.25):
        return expression(rng, rng.choice(UNIONS[kind]), depth)
    else:
        form = rng.choice(alternatives(FORMS[kind] if depth > 0 and kind in FORMS else LEAVES[kind]))

    def fill(hole: re.Match[str]) -> str:
        inner = expression(rng, hole[1], rng.randrange(depth) if depth else 0)
        return f"({inner})" if form.startswith(("[", "."), hole.end()) else inner

    return HOLE.sub(fill, form)

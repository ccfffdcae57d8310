use ferrosol_hcl::{Source, format};

#[test]
fn files_take_the_canonical_style_and_keep_it() {
    for (text, expected) in [
        ("a=1 # x\nlong=[ 1,-2 ] // y\n\nb=a -1\n", "a    = 1       # x\nlong = [1, -2] // y\n\nb = a - 1\n"),
        (
            "b x{\na={\nk=f ({\n})\n}\nlong={k=1}\n}",
            "b \"x\" {\n  a = {\n    k = f({\n    })\n  }\n  long = { k = 1 }\n}",
        ),
        ("a=[for x in[1]:!x [0] . y]\n", "a = [for x in [1] : !x[0].y]\n"),
        (
            "a=<<E\n  ${ x }\n E\nbc=\"%{ if x }${ {} }%{ endif }\"\n",
            "a  = <<E\n  ${x}\n E\nbc = \"%{if x}${ {} }%{endif}\"\n",
        ),
        ("\u{feff}a=1\r\n  \r\nb=2\r\n", "a = 1\r\n\r\nb = 2\r\n"),
        ("a = \"${\"${x}\"}\"\nb = [\"${x}\"]\n", "a = x\nb = [\"${x}\"]\n"),
        ("a = \"${(x) +\n(y)}\"\n", "a = ((x) +\n(y))\n"),
        (
            "variable \"a\" {\n  type = \"map\"\n}\ntype = list\n",
            "variable \"a\" {\n  type = map(string)\n}\ntype = list\n",
        ),
        ("a = 1 \nb=2\t ", "a = 1\nb = 2  "),
        ("a = 1\n  ", "a = 1\n  "),
        ("a = b.0 .1\n", "a = b.0. 1\n"),
    ] {
        assert_eq!(format(&Source::new("a.tf", text)).unwrap(), expected);
        assert_eq!(format(&Source::new("a.tf", expected)).unwrap(), expected);
    }
}

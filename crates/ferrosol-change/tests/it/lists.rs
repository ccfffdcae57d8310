use ferrosol_change::{lists, proposed_new};
use ferrosol_value::{Path, Type};

use crate::{everything, rows, typed, value};

#[test]
fn the_canonical_order_is_pinned() {
    let object = |name, ty| Type::object([(name, ty)]);
    for (element, order) in [
        (Type::String, "'' '10' '9' 'B' 'a' 'é' '?' null"),
        (Type::Number, "-1 1.5 9 10 100"),
        (Type::Bool, "false true"),
        (object("n", Type::Number), "{'n':-1} {'n':1.5} {'n':10} {'n':1} {'n':10000000000} {'n':0.00001} {'n':9} {}"),
        (object("s", Type::String), r"{'s':'a!'} {'s':'a'} {'s':'a#'} {'s':'aZ'} {'s':'a\n'} {'s':'ab'} {}"),
        (Type::list(Type::String), "['a','b'] ['a'] []"),
        (Type::map(Type::String), "{'a':'2'} {'b':'1'} {}"),
    ] {
        let backwards = format!("[{}]", order.rsplit(' ').collect::<Vec<_>>().join(","));
        let expected: Vec<_> = order.split(' ').map(|text| typed(text, &element)).collect();
        assert_eq!(typed(&backwards, &Type::set(element)).members(), expected);
    }
}

#[test]
fn results_come_back_in_the_configured_order() {
    let block = everything();
    let host = |text| typed(text, &lists::list_type(block.implied_type()));
    for [prior, config, result, expected, origins] in rows(
        "{'names':['a','z']} | {'names':['z','m','a','z']} | {'names':['a','m','z']} | {'names':['z','m','a']} | 0<1 1<- 2<0
        null | {'names':['z','?']} | {'names':['a','z']} | {'names':['z','a']} | 0<- 1<-
        {'names':['b']} | {} | {'names':['b','a']} | {'names':['a','b']} | -<- -<0
        null | {'set_attr':[{},{'oc':'x'}]} | {'set_attr':[{'oc':'x'},{'oc':'y'}]} | {'set_attr':[{'oc':'y'},{'oc':'x'}]} | 0<- 1<-
        null | {'set_attr':[{'k':'b'},{'k':'a'}]} | {'set_attr':[{'k':'a','c':'1'},{'k':'b','c':'2'}]} | {'set_attr':[{'k':'b','c':'2'},{'k':'a','c':'1'}]} | 0<- 1<-
        null | {'set':[{'ocs':['b','a']}]} | {'set':[{'ocs':['a','b'],'c':'?'}]} | {'set':[{'ocs':['b','a'],'c':'?'}]} | 0<- 0<- 1<-",
    ) {
        let arranged = lists::arrange(&block, &host(prior), &host(config), &value(result));
        assert_eq!(arranged.value, host(expected), "{config}");
        let index = |path: &Option<Path>| path.as_ref().map_or('-', |path| path.to_string().chars().nth_back(1).unwrap());
        let found: Vec<_> = arranged.origins.iter().map(|it| format!("{}<{}", index(&it.config), index(&it.prior))).collect();
        assert_eq!(found.join(" "), origins, "{config}");
    }
}

#[test]
fn absent_blocks_become_empty_and_unknown_ones_stay_unknown() {
    let converted = lists::to_sets(&everything(), &value("{'set':'?'}"));
    assert_eq!(converted, Ok(value("{'set':'?','list':[],'map':{},'group':{},'vault':[]}")));
}

#[test]
fn origins_follow_the_engines_pairing_and_not_the_hosts_order() {
    let block = everything();
    let host = |text| typed(text, &lists::list_type(block.implied_type()));
    let (prior, config) = (host("{'set':[{'c':'2'},{'c':'1'}]}"), host("{'set':[{}]}"));
    let proposed =
        proposed_new(&block, &lists::to_sets(&block, &prior).unwrap(), &lists::to_sets(&block, &config).unwrap());
    let origins = lists::arrange(&block, &prior, &config, &proposed).origins;
    assert_eq!(origins[0].prior, Some(crate::path("set.1")));
}

#[test]
fn the_example_keeps_the_order_and_shows_an_unknown() {
    let expected = r#"proposed "web": priority 10, config rule[0], prior rule[0]
proposed "ssh": priority null, config rule[1], prior none
proposed "dns": priority 20, config rule[2], prior rule[1]
planned "web": priority unknown, config rule[0], prior rule[0]
planned "ssh": priority unknown, config rule[1], prior none
planned "dns": priority 20, config rule[2], prior rule[1]
"#;
    assert_eq!(crate::list_host::report().unwrap(), expected);
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/embedding.md")).unwrap();
    assert!(page.contains(expected), "the manual shows other output");
}

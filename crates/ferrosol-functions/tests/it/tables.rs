//! Every result in `tables/` agrees with Terraform 1.15.5.

use ferrosol_functions::Environment;

use crate::support::check;

macro_rules! tables {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("tables/", stringify!($name), ".txt")), &Environment::default());
        }
    )*};
}

tables!(collections, dates_and_networks, encoding, numbers, strings, unknown_and_sensitive);

#[test]
fn functions_that_only_opentofu_has() {
    let table = r#"
        [urldecode("a+%C3%a9%2F"), base64gunzip(base64gzip("é"))]
            ["a é/", "é"]
        urldecode("%z")
            error
        base64gunzip("aGk=")
            error
        [cidrcontains("10.0.0.0/8", "10.1.0.0/16"), cidrcontains("10.0.0.0/16", "10.0.0.0/8")]
            [true, false]
        core::cidrcontains("fd00::/8", "fd00::1")
            true
        cidrcontains("fd00::/8", "1.1.1.1")
            error
    "#;
    check(table, &Environment::default());
}

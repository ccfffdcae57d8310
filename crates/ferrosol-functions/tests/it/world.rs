//! Functions that depend on more than their arguments.

use std::{fs, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use ferrosol_functions::{Environment, Phase, lookup};
use ferrosol_value::Value;
use rsa::{BigUint, RsaPrivateKey, pkcs1::EncodeRsaPrivateKey, pkcs8::EncodePrivateKey, traits::*};
use tempfile::TempDir;

use crate::support::{call, check, evaluate};

fn project() -> (TempDir, Environment) {
    let folder = tempfile::Builder::new().prefix("a [é] ").tempdir().unwrap();
    fs::create_dir_all(folder.path().join("conf/deep")).unwrap();
    for (name, bytes) in [("a.txt", &b"f"[..]), ("conf/b.txt", b""), ("conf/deep/c.bin", b"\xff\xfeh\0")] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let environment = Environment { home_dir: Some(folder.path().join("conf")), ..Environment::new(folder.path()) };
    (folder, environment)
}

#[test]
fn files_are_found_from_the_base_folder() {
    let table = r#"
        [file("conf/../a.txt"), file("~/b.txt"), filebase64("conf/deep/c.bin"), file(abspath("a.txt"))]
            ["f", "", "//5oAA==", "f"]
        [filemd5("a.txt") == md5("f"), filesha1("a.txt") == sha1("f"), filesha256("a.txt") == sha256("f")]
            [true, true, true]
        [filesha512("a.txt") == sha512("f"), filebase64sha256("a.txt") == base64sha256("f")]
            [true, true]
        [filebase64sha512("a.txt") == base64sha512("f"), replace(pathexpand("~/x"), "\\", "/") == abspath("conf/x")]
            [true, true]
        [fileexists("a.txt"), fileexists("none")]
            [true, false]
        fileexists("conf")
            error
        file("conf/deep/c.bin")
            error
        fileset(".", "**")
            set(string)["a.txt", "conf/b.txt", "conf/deep/c.bin"]
        fileset("conf", "**/[a-c].{txt,bin}")
            set(string)["b.txt", "deep/c.bin"]
        fileset("conf/deep", "../?.*")
            set(string)["../b.txt"]
        fileset(".", "[a-")
            error
    "#;
    check(table, &project().1);
}

#[cfg(unix)]
#[test]
fn fileset_does_not_follow_a_loop_of_links() {
    let (folder, environment) = project();
    std::os::unix::fs::symlink("..", folder.path().join("conf/deep/up")).unwrap();
    check("fileset(\"conf\", \"**/*.txt\")\nset(string)[\"b.txt\"]", &environment);
}

#[test]
fn apply_notices_a_file_that_changed_since_the_plan() {
    let (folder, plan) = project();
    let hash = |environment| lookup("filesha1").unwrap().call(vec!["a.txt".into()], environment);
    let planned = hash(&plan).unwrap();
    let apply =
        Environment { phase: Phase::Apply, planned_file_results: Arc::new(plan.file_results()), ..plan.clone() };
    assert_eq!(hash(&apply).unwrap(), planned);

    fs::write(folder.path().join("a.txt"), "changed").unwrap();
    let error = hash(&apply).unwrap_err();
    assert!(error.fatal && error.to_string().contains("filesha1") && error.to_string().contains("a.txt"), "{error}");
    assert!(!format!("{:?}", plan.file_results()).contains("a.txt"));
}

#[test]
fn unpredictable_functions_run_at_apply() {
    let apply = Environment { phase: Phase::Apply, plan_timestamp: Some("then".into()), ..Environment::default() };
    let table = r#"
        [uuid() == uuid(), length(uuid()), plantimestamp(), length(timestamp())]
            [false, 36, "then", 20]
        timecmp(timestamp(), "2020-01-01T00:00:00Z")
            1
    "#;
    check(table, &apply);
    let hash = evaluate("bcrypt(\"word\", 4)", &apply).unwrap();
    assert!(hash.as_str().unwrap().starts_with("$2a$04$") && bcrypt::verify("word", hash.as_str().unwrap()).unwrap());
    assert!(!lookup("uuid").unwrap().is_pure() && lookup("file").unwrap().is_pure());
}

#[test]
fn rsadecrypt_reads_each_kind_of_key_and_rejects_bad_padding() {
    let mersenne = |bits: usize| (BigUint::from(1_u8) << bits) - 1_u8;
    let key = RsaPrivateKey::from_p_q(mersenne(521), mersenne(127), 65537_u32.into()).unwrap();
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let numbers = [key.n(), key.e(), key.d(), key.e(), &key.primes()[0], &key.primes()[1]];
    let private = [vec![0; 8], field(b"ssh-rsa"), numbers.map(|number| field(&number.to_bytes_be())).concat()].concat();
    let header = [b"openssh-key-v1\0".to_vec(), field(b"none"), field(b"none"), field(b""), vec![0, 0, 0, 1]].concat();
    let encrypt = |kind: u8| {
        let padded = [&[kind][..], &vec![7; key.size() - 5], b"\0hi"].concat();
        Value::from(BASE64_STANDARD.encode(BigUint::from_bytes_be(&padded).modpow(key.e(), key.n()).to_bytes_be()))
    };
    for (label, bytes) in [
        ("RSA PRIVATE KEY", key.to_pkcs1_der().unwrap().as_bytes().to_vec()),
        ("PRIVATE KEY", key.to_pkcs8_der().unwrap().as_bytes().to_vec()),
        ("OPENSSH PRIVATE KEY", [header, field(b""), field(&private)].concat()),
    ] {
        let pem =
            Value::from(format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(bytes)));
        assert_eq!(call("rsadecrypt", [encrypt(2), pem.clone()]), Ok("hi".into()), "{label}");
        assert!(call("rsadecrypt", [encrypt(3), pem]).is_err());
    }
}

#[test]
fn a_file_at_a_secret_path_is_kept_apart_and_still_checked() {
    let (folder, plan) = project();
    let path = ferrosol_value::Value::string("a.txt").sensitive();
    lookup("file").unwrap().call(vec![path.clone()], &plan).unwrap();
    assert!(plan.file_results().keys().map(|call| call.split(':').next().unwrap()).eq(["secret file"]));

    fs::write(folder.path().join("a.txt"), "changed").unwrap();
    let apply =
        Environment { phase: Phase::Apply, planned_file_results: Arc::new(plan.file_results()), ..plan.clone() };
    assert!(lookup("file").unwrap().call(vec![path], &apply).is_err());
}

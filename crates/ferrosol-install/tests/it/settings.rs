use ferrosol_install::ProviderLocation;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const DEMO: &str = "example.com/acme/demo";

#[test]
fn every_syntax_and_place_gives_the_same_settings() {
    let native = "# comment\nprovider_installation {\n  /* two\n lines */ filesystem_mirror { path = \"mirror\", \
                  include = [\"example.com/*/*\",] } // last\n}\ndisable_checkpoint = true\n";
    let edited = format!("\u{feff}{}", native.trim_end().replace("  ", "\t").replace('\n', "\r\n"));
    let json = r#"{"provider_installation": [{"filesystem_mirror": [{"path": "mirror", "include": ["*/*/*"]}]}]}"#;
    let in_folder = format!("{USER_FOLDER}/a.tfrc.json");
    for (path, text) in [
        (SETTINGS_FILE, native),
        (if cfg!(windows) { "home/tofu.rc" } else { "home/.tofurc" }, &edited),
        ("home/.config/opentofu/tofurc", native),
        (in_folder.as_str(), json),
        ("named", json),
    ] {
        let mut folder = Folder::new();
        folder.write(path, text);
        if path == "named" {
            folder.set("TF_CLI_CONFIG_FILE", "named");
            folder.configure("this file is not read");
        }
        // Were the settings missed, this implied mirror would be used, and not the network.
        folder.stock("terraform.d/plugins", DEMO, "9.0.0");
        folder.stock("mirror", DEMO, "1.0.0");
        assert!(folder.installer().warnings().is_empty(), "{path}");
        folder.init(&needs(&[(DEMO, "")])).unwrap();
        assert_eq!(folder.lock().version.to_string(), "1.0.0", "{path}");
    }
}

#[test]
fn a_mistake_names_its_line_and_never_a_token() {
    for (text, cause) in [
        ("credentials \"a\" {\n token = \"secret\n}", "line 2: a string"),
        ("credentials \"a\" {\n token = \"secret\"", "line 2: a closing brace"),
        ("credentials \"a\" { token = [\"secret\"] }", "token must be a string"),
        ("\nsecret", "line 2: an equals sign"),
        ("provider_installation {}\nprovider_installation {}", "line 2: only one"),
        ("provider_installation { ftp_mirror {} }", "ftp_mirror is not supported"),
        ("provider_installation { oci_mirror {} }", "needs a repository_template"),
        (
            "provider_installation { oci_mirror { repository_template = \"a.test/${kind}\" } }",
            "must give HOST/REPOSITORY",
        ),
        ("provider_installation { oci_mirror { repository_template = \"a.test/${type}\" } }", "must use ${hostname}"),
        ("oci_credentials \"a.test\" { username = \"me\" }", "needs username and password"),
        ("provider_installation { filesystem_mirror {} }", "needs a path"),
        ("provider_installation { network_mirror { url = \"http://a/\" } }", "https://"),
        ("provider_installation { direct { exclude = [\"*/acme/*\"] } }", "not a pattern"),
        (&format!("a = {}", "[".repeat(100_000)), "nested deeper"),
        (&"a ".repeat(100_000), "nested deeper"),
        ("# secret\rprovider_installation {}\r", "carriage return alone"),
    ] {
        let folder = Folder::new();
        folder.configure(text);
        assert!(!fails(folder.try_installer(), cause).contains("secret"));
    }
}

#[test]
fn what_has_no_effect_is_warned_about() {
    let mut folder = Folder::new();
    folder.configure("plugin_cache_dirs = \"x\"\nplugin_cache_dir = \"${HOME}/$KIND-cache\"");
    folder.set("KIND", "plugin");
    let warnings = folder.installer().warnings().to_string();
    assert!(
        warnings.contains("Did you mean \"plugin_cache_dir\"")
            && warnings.contains("home/plugin-cache is not a folder")
    );
}

#[test]
fn providers_that_the_user_supplies_need_no_lock() {
    let mut folder = Folder::new();
    folder.configure("provider_installation {\n dev_overrides {\n \"acme/built\" = \"bin\"\n }\n}");
    folder.set("TF_REATTACH_PROVIDERS", r#"{"running": {"Pid": 1}}"#);
    let required = needs(&[("registry.opentofu.org/acme/built", "2.0.0"), ("hashicorp/running", "")]);
    folder.init(&required).unwrap();
    assert_eq!(folder.list(""), ["home"]);
    fails(folder.installer().locate(&required, &[]), "Build it into");

    folder.write("bin/terraform-provider-built", "");
    let located: Vec<_> = folder.installer().locate(&required, &[]).unwrap().into_values().collect();
    let executable = folder.path("bin/terraform-provider-built");
    assert_eq!(
        located,
        [ProviderLocation::Override { executable }, ProviderLocation::Reattached { key: "running".into() }]
    );
    assert!(folder.installer().warnings().to_string().contains("acme/built in bin"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_or_refused_with_its_line(
        text in r#"(host|credentials|provider_installation|direct|include|"[a*/é\\]{0,4}"?|[{}\[\]=:,#é \n]|/\*|\*/){0,12}"#,
    ) {
        let folder = Folder::new();
        folder.configure(&text);
        prop_assert!(folder.try_installer().err().is_none_or(|error| error.to_string().contains("on line")));
    }
}

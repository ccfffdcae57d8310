//! What a case needs beyond the engine, told from its text.
//!
//! In doubt a case counts as needing something: `.ci/run` runs it all the same.

use super::case::Case;
use crate::pattern;

fn texts(case: &Case) -> impl Iterator<Item = &String> {
    case.steps.iter().chain(case.files.iter().map(|(_, content)| content))
}

/// Whether the case names a provider other than the built-in one.
pub fn provider(case: &Case) -> bool {
    let mentions = [
        // A block, in native syntax and in JSON.
        pattern!(r#"(?-u)\b(?:resource|data|ephemeral|action|provider|mock_provider)[ \t]+\\?"([a-z][a-z0-9]*)"#),
        pattern!(r#"(?-u)"(?:resource|data|ephemeral|provider)"\s*:[\s\[]*\{\s*"([a-z][a-z0-9]*)"#),
        // An import whose block is yet to be generated.
        pattern!(r"(?-u)\bimport\s*\{(?u:[^}])*?\bto\s*=\s*([a-z][a-z0-9]*)_"),
        // A requirement.
        pattern!(r#"(?-u)required_providers"?[\s:]*\{\s*"?([A-Za-z]+)"#),
        pattern!(r#"(?-u)source"?\s*[=:]\s*"(?:[\w-]+\.[\w.-]+/)?[\w-]+/([\w-]+)""#),
        // A stored object.
        pattern!(r#"(?-u)provider\[\\"[\w./-]+/([\w-]+)"#),
    ];
    texts(case).any(|text| {
        mentions.iter().flat_map(|mention| mention.captures_iter(text)).any(|found| &found[1] != "terraform")
    })
}

/// Whether the case starts a peer, or a program that a machine with only cargo may lack.
pub fn program(case: &Case) -> bool {
    let tool = pattern!(r"(?-u)\b(?:python3?|perl|jq|git|curl|wget|openssl|gpg|psql|moto_server|unzip)(?:[ \x22]|::)");
    let peer = pattern!(r"(?-u)(?:^sh|[;&|(]|\b(?:do|then|exec)|=\w*) *(?:terraform|tofu) +[a-z-]");
    let peer_in_script = pattern!(r"(?m-u)^ *(?:terraform|tofu) +[a-z-]");
    case.steps.iter().any(|step| step.starts_with("ref "))
        || texts(case).any(|text| [tool, peer, peer_in_script].iter().any(|program| program.is_match(text)))
}

/// Whether the case runs commands, which are written for a Unix shell and its basic tools.
pub fn shell(case: &Case) -> bool {
    case.steps.iter().any(|step| step.starts_with("sh ")) || texts(case).any(|text| text.contains("local-exec"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(text: &str) -> (bool, bool) {
        let case = Case::parse(text);
        (provider(&case), program(&case))
    }

    #[test]
    fn the_built_in_provider_and_basic_tools_are_no_need() {
        let text = r#"# Unlike terraform plan, with no python3 at hand.
sh $ENGINE plan | grep terraform_data; cat terraform.tfstate
-- main.tf --
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
resource "terraform_data" "a" {}
module "m" { source = "./modules/m" }
"#;
        assert_eq!(needs(text), (false, false));
    }

    #[test]
    fn a_provider_is_seen_wherever_it_is_named() {
        for content in [
            r#"data "local_file" "a" {}"#,
            r#"action "local_command" "a" {}"#,
            "import {\n  to = time_static.a\n}",
            r#"{"resource": {"null_resource": {"a": {}}}}"#,
            r#"terraform { required_providers { time = {} } }"#,
            r#"demo = { source = "ferrosol/demo" }"#,
            r#""provider": "provider[\"registry.terraform.io/hashicorp/null\"]""#,
        ] {
            assert_eq!(needs(&format!("plan\n-- @later/file --\n{content}\n")), (true, false), "{content}");
        }
    }

    #[test]
    fn a_shell_is_seen_in_steps_and_in_provisioners() {
        let texts = ["sh ls\n", "apply\n-- main.tf --\nprovisioner \"local-exec\" {}\n", "run show\n"];
        assert_eq!(texts.map(|text| shell(&Case::parse(text))), [true, true, false]);
    }

    #[test]
    fn a_program_is_seen_in_steps_and_in_files() {
        for text in [
            "ref apply\n",
            "sh terraform show -json p\n",
            "sh cd a && tofu init\n",
            "sh $ENGINE output -json | jq .a\n",
            "sh bash make.sh\n-- make.sh --\ngit init\n",
            "apply\n-- main.tf --\ninterpreter = [\"python3\", \"-c\"]\n",
        ] {
            assert_eq!(needs(text), (false, true), "{text}");
        }
    }
}

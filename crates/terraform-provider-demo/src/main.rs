//! The program that engines start.

fn main() -> std::process::ExitCode {
    ferrosol_sdk::serve::<terraform_provider_demo::Demo>()
}

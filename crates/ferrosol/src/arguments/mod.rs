//! From the process's arguments to a command to run.
//!
//! The peers use Go's flag syntax. Commands describe their flags to clap in the usual way, and this module rewrites
//! what the user typed into clap's syntax, led by clap's own metadata.

mod help;
mod named_files;
mod rewrite;

use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};

use self::named_files::NamedFiles;
use crate::commands::Command;
use crate::flags::UiFlags;

/// Ferrosol plans and applies Terraform and OpenTofu projects.
#[derive(Parser)]
#[command(name = "ferrosol", args_override_self = true, disable_help_subcommand = true, disable_help_flag = true)]
pub struct Invocation {
    /// Change to this folder before running the command.
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    #[command(flatten)]
    pub ui: UiFlags,
    #[command(subcommand)]
    pub command: Command,
    #[arg(skip)]
    pub files: NamedFiles,
}

/// Why there is no command to run.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// Help was asked for.
    Help(String),
    /// A command is missing: the help, and the exit status.
    Incomplete(String, u8),
    /// The arguments are wrong: the cause, and the remedy.
    Invalid(String, String),
}

/// Parses the arguments that follow the program's name. `environment` supplies `TF_CLI_ARGS*`.
pub fn parse(words: Vec<String>, environment: impl Fn(&str) -> Option<String>) -> Result<Invocation, Refusal> {
    let mut root = with_boolean_values(grammar(words.first().map(String::as_str)));
    let rewritten = rewrite::rewrite(&root, words, environment)?;
    root.try_get_matches_from_mut(&rewritten.words)
        .and_then(|mut matches| {
            let files = NamedFiles::of(&matches);
            Ok(Invocation { files, ..Invocation::from_arg_matches_mut(&mut matches)? })
        })
        .map_err(|error| Refusal::Invalid(describe(&error), help::pointer(&rewritten.path)))
}

/// The commands with their flags. If the first word names one, the others get none, which saves a millisecond.
pub fn grammar(first_word: Option<&str>) -> clap::Command {
    let root = Invocation::command();
    let only = first_word.filter(|word| root.find_subcommand(word).is_some());
    root.mut_subcommands(
        |each| if only.is_none_or(|name| name == each.get_name()) { Command::described(each) } else { each },
    )
}

/// The command, if arguments that could not be parsed seem to ask it for JSON, which may then carry the error.
pub fn asked_for_json(words: &[String]) -> Option<&str> {
    let is_json = |word: &String| matches!(word.as_str(), "-json" | "--json" | "-json=true" | "--json=true");
    words.iter().map(String::as_str).find(|word| !word.starts_with('-')).filter(|_| words.iter().any(is_json))
}

/// Makes every switch take `=true` or `=false`, so that a later flag can undo an earlier one.
fn with_boolean_values(command: clap::Command) -> clap::Command {
    command
        .mut_args(|arg| match arg.get_action() {
            ArgAction::SetTrue if arg.get_default_values().is_empty() => {
                arg.action(ArgAction::Set).required(false).default_value("false")
            }
            ArgAction::SetTrue => arg.action(ArgAction::Set),
            _ => arg,
        })
        .mut_subcommands(with_boolean_values)
}

fn describe(error: &clap::Error) -> String {
    let subject = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    match error.kind() {
        ErrorKind::UnknownArgument | ErrorKind::TooManyValues if subject.starts_with('-') => {
            let flag = subject.split('=').next().unwrap_or_default();
            format!("Too many arguments: {flag} comes after an argument that is not a flag. Put flags first.")
        }
        // The stray word is not repeated: it may be the rest of a secret that lost its quotes.
        ErrorKind::UnknownArgument | ErrorKind::TooManyValues => {
            "Too many arguments. To work in another folder, put -chdir=DIR before the command.".to_owned()
        }
        ErrorKind::MissingRequiredArgument => format!("This command needs {}.", subject.replace("--", "-")),
        _ => {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim();
            format!("{}.", cause.trim_start_matches("error: ").replace("'--", "'-"))
        }
    }
}

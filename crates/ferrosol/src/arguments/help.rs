//! Help pages, made from clap's metadata but with flags written as users type them.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

use super::rewrite::is_switch;
use crate::ui::wrap;

const WIDTH: usize = 100;

/// The sentence that leads to a command's help.
pub fn pointer(path: &[String]) -> String {
    format!("Run \"{} -help\" for the usage.", [&["ferrosol".to_owned()], path].concat().join(" "))
}

pub fn page(root: &Command, command: &Command, path: &[String]) -> String {
    let mut usage = vec!["Usage: ferrosol [-chdir=DIR]".to_owned()];
    usage.extend_from_slice(path);
    if command.has_subcommands() {
        usage.push(if command.is_subcommand_required_set() { "COMMAND" } else { "[COMMAND]" }.to_owned());
    }
    usage.push("[FLAGS]".to_owned());
    let operands = || command.get_positionals().filter(|arg| !arg.is_hide_set());
    usage.extend(operands().map(operand));

    let about = text(command.get_long_about().or(command.get_about()));
    let mut page = format!("{}\n\n{}\n", usage.join(" "), wrap(&about, WIDTH));
    let commands = command.get_subcommands().filter(|each| !each.is_hide_set());
    section(&mut page, "Commands", commands.map(|each| (each.get_name().to_owned(), text(each.get_about()))).collect());
    section(&mut page, "Arguments", operands().map(|arg| (value_name(arg), text(arg.get_help()))).collect());

    let inherited = root.get_arguments().filter(|arg| arg.is_global_set() && !path.is_empty());
    let flags = command.get_arguments().chain(inherited).filter(|arg| !arg.is_positional() && !arg.is_hide_set());
    section(&mut page, "Flags", flags.map(|arg| (flag(arg), text(arg.get_long_help().or(arg.get_help())))).collect());
    page
}

fn section(page: &mut String, title: &str, rows: Vec<(String, String)>) {
    let Some(column) = rows.iter().map(|(name, _)| name.len()).max() else { return };
    page.push_str(&format!("\n{title}:\n"));
    for (name, help) in rows {
        let help = wrap(&help, WIDTH.saturating_sub(column + 4)).replace('\n', &format!("\n  {:column$}  ", ""));
        page.push_str(format!("  {name:column$}  {help}").trim_end());
        page.push('\n');
    }
}

/// Restores the full stop that clap takes off a doc comment.
fn text(help: Option<&StyledStr>) -> String {
    help.map(|help| format!("{}.", help.to_string().trim_end_matches('.'))).unwrap_or_default()
}

fn flag(arg: &Arg) -> String {
    let name = arg.get_long().unwrap_or_default();
    match (is_switch(arg), arg.get_default_values().iter().any(|value| value == "true")) {
        (true, true) => format!("-{name}=false"),
        (true, false) => format!("-{name}"),
        (false, _) => format!("-{name}={}", value_name(arg)),
    }
}

fn operand(arg: &Arg) -> String {
    let name = value_name(arg) + if matches!(arg.get_action(), ArgAction::Append) { "..." } else { "" };
    if arg.is_required_set() { name } else { format!("[{name}]") }
}

fn value_name(arg: &Arg) -> String {
    arg.get_value_names()
        .and_then(<[_]>::first)
        .map_or_else(|| arg.get_id().as_str().to_uppercase(), ToString::to_string)
}

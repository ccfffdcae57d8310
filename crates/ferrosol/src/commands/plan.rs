//! `ferrosol plan`

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use ferrosol_core::{Format, Intent, Needs, Plan, PlanOptions, files, side_by_side};
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_narration::views::show_plan_with;
use ferrosol_render::{Options, generate};

use crate::estate::{RootsFlags, refuse};
use crate::planning_flags::{BaseFlag, PlanningFlags, RunFlags};
use crate::{Context, Outcome, Status, leave_to_exit};

/// Show the changes that the configuration calls for, and make none.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    planning: PlanningFlags,
    #[command(flatten)]
    base: BaseFlag,
    /// Save the plan, so that "apply FILE" makes exactly these changes.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 0 if there are no changes, 2 if there are, and 1 on an error.
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a resource block to this new file for each import that has none.
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    /// Write a moved block to this new file for each object that is deleted only to be created under another name.
    #[arg(long, value_name = "FILE")]
    generate_moved_out: Option<PathBuf>,
    /// Print a shorter diff: pair list elements by likeness, and fold unknown values.
    #[arg(long)]
    compact: bool,
    /// Print one JSON event on each line instead of text.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    roots: RootsFlags,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    args.planning.narrate(&context.ui, args.json)?;
    let options = PlanOptions { generate_config: args.generate_config_out.is_some(), ..args.planning.options()? };
    args.generate_config_out.iter().chain(&args.generate_moved_out).try_for_each(|path| check_absent(path))?;
    let status = |has_changes| if has_changes && args.detailed_exitcode { Status::Changes } else { Status::Success };
    if args.roots.are_given() {
        let generates = options.generate_config || args.generate_moved_out.is_some();
        refuse(&[(generates, "-generate-config-out or -generate-moved-out")])?;
        let plan =
            context.plan_many(&args.roots, &args.run, &options, (Intent::Plan, true, args.base.base.as_deref()))?;
        context.show_many(&plan, Format::Text, args.compact)?;
        plan.check().and(args.out.iter().try_for_each(|path| plan.save(path)))?;
        if plan.has_changes() && !context.in_automation {
            context.ui.say(&next_step(args.out.as_deref(), context));
        }
        return Ok(status(plan.has_changes()));
    }
    let mut root = context.open_with(context.run_options(&args.run, Needs::Everything))?;
    if !args.planning.destroy {
        root.check_has_configuration()?;
    }
    context.complete_variables(&mut root, args.run.input)?;
    let options = args.base.add_to(options, &root)?;
    context.with_session(&root, &args.run, (Intent::Plan, true), |session| {
        args.out.iter().try_for_each(|path| session.prepare_to_save(path))?;
        let plan = session.plan(options).map_err(|error| {
            let unpublished = error.partial_plan().and_then(|plan| publish(plan, &args, context).err());
            Diagnostics::from(error).into_iter().chain(unpublished.into_iter().flatten()).collect::<Diagnostics>()
        })?;
        publish(&plan, &args, context)?;
        context.ui.report(&Diagnostics::new());
        if plan.model().applyable && !context.in_automation {
            context.ui.say(&next_step(args.out.as_deref(), context));
        }
        let status = status(plan.has_changes());
        leave_to_exit(plan);
        Ok(status)
    })
}

/// Prints a plan, and writes the files that the flags ask for.
fn publish(plan: &Plan, args: &Args, context: &Context) -> Result<(), Diagnostics> {
    let writes_moves = args.generate_moved_out.is_some();
    let options = Options { compact: args.compact, writes_moves, ..context.ui.render_options() };
    let (shown, saved) = context.host.measure("print and save plan", || {
        side_by_side(
            || show_plan_with(&context.ui, plan, &options),
            || args.out.iter().try_for_each(|out| plan.save(out)),
        )
    })?;
    let mut diagnostics = Diagnostics::new();
    diagnostics.ok(shown.and(saved));
    diagnostics.ok(generate_files(args, plan.model(), context));
    diagnostics.into_result(())
}

/// Fails if something is at `path`, so that the user need not wait for a plan to hear it.
pub fn check_absent(path: &Path) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(Diagnostic::error("File already exists", format!("{} exists, and is never overwritten.", path.display()))
        .with_hint("Name a new file, or remove this one."))
}

fn generate_files(args: &Args, plan: &ferrosol_model::plan::Plan, context: &Context) -> Result<(), Diagnostic> {
    let write = |path: &Path, content, what| write_generated(path, content, what, context);
    args.generate_config_out.iter().try_for_each(|path| write(path, generate::config(plan), "resource blocks"))?;
    let moved = args.generate_moved_out.iter().filter(|_| !plan.errored);
    moved.into_iter().try_for_each(|path| write(path, generate::moved(plan), "moved blocks"))
}

pub fn write_generated(path: &Path, content: Option<String>, what: &str, context: &Context) -> Result<(), Diagnostic> {
    let message = match content {
        Some(content) => {
            let written = File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()));
            written.map_err(|error| files::failure("Cannot write file", path, &error))?;
            format!("Wrote {what} to {}. Review them, and plan again.", path.display())
        }
        None => format!("There are no {what} to write, so {} was not created.", path.display()),
    };
    context.ui.note(&message);
    Ok(())
}

fn next_step(out: Option<&Path>, context: &Context) -> String {
    let rule = ferrosol_render::text::rule(&context.ui.render_options());
    match out {
        Some(path) => {
            let command = format!("{} apply {path:?}", context.ui.product.command());
            let path = path.display();
            format!("{rule}\nSaved the plan to: {path}\n\nTo make exactly these changes, run:\n    {command}")
        }
        None => format!("{rule}\nThis plan was not saved with -out, so an apply will plan again and may differ."),
    }
}

//! Checks and records the conformance cases, which `tests/conformance/README.md` describes.

mod case;
mod needs;
mod steps;

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::compare::{common, differences, read_expected};
use crate::json::Json;
use crate::{Mode, Result, named_files, process};
use case::Case;
use steps::Run;

/// How often the reference runs a case, to show which values it does not repeat.
const RECORDINGS: usize = 3;
const DIFFERENCES_SHOWN: usize = 20;

pub fn trials(folder: &Path, mode: &Mode, keep: bool) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for (name, path) in named_files(folder, "txtar")? {
        let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let case = Case::parse(&text);
        let is_ignored = match mode {
            Mode::Check { .. } => {
                needs::provider(&case) || needs::program(&case) || cfg!(windows) && needs::shell(&case)
            }
            Mode::Record => case.is_written,
        };
        let (mode, recording) = (mode.clone(), path.with_extension("json"));
        let trial = Trial::test(format!("conformance/{name}"), move || match mode {
            Mode::Check { engine } => Ok(check(&case, &recording, &engine, keep)?),
            Mode::Record => Ok(record(&case, &recording)?),
        });
        trials.push(trial.with_ignored_flag(is_ignored));
    }
    Ok(trials)
}

fn check(case: &Case, recording: &Path, engine: &Path, keep: bool) -> Result<()> {
    let read = || read_expected(&fs::read_to_string(recording)?);
    let rows = read().map_err(|error| format!("cannot read {}: {error}", recording.display()))?;
    let recorded_steps = rows.items().iter().map(|row| row["step"].as_str());
    if case.steps.is_empty() || !recorded_steps.eq(case.steps.iter().map(|step| Some(step.as_str()))) {
        return Err("the steps are not those of the recording: record the case again".into());
    }
    let mut run = Run::start(case, engine)?;
    if keep {
        println!("{}: kept in {}", recording.with_extension("").display(), run.keep().display());
    }
    for (index, (step, row)) in case.steps.iter().zip(rows.items()).enumerate() {
        let place = format!("step {} ({step})", index + 1);
        let expected = row.get("expect").ok_or_else(|| format!("{place}: the recording expects nothing"))?;
        let mut found = differences(expected, &run.step(step).map_err(|error| format!("{place}: {error}"))?);
        if !found.is_empty() {
            let count = found.len();
            found.truncate(DIFFERENCES_SHOWN);
            return Err(format!("{place}: {count} differences\n{}\n{}", found.join("\n"), run.last_complaints).into());
        }
    }
    Ok(())
}

fn record(case: &Case, recording: &Path) -> Result<()> {
    if case.is_written {
        return Err("the results of this case are written, not recorded".into());
    }
    let reference = process::find(Path::new(case.reference))?;
    let observe = |_| {
        let mut run = Run::start(case, &reference)?;
        Ok(Json::Array(case.steps.iter().map(|step| run.step(step)).collect::<Result<_>>()?))
    };
    let runs: Vec<Json> = (0..RECORDINGS).map(observe).collect::<Result<_>>()?;
    let agreed = common(&runs.iter().collect::<Vec<_>>())?;

    let mut rows = Vec::new();
    for (step, seen) in case.steps.iter().zip(agreed.items()) {
        rows.push(format!(r#"{{"step": {}, "expect": {seen}}}"#, Json::String(step.clone())));
        // A slip in a new case would otherwise be recorded as the right answer without anyone noticing.
        if [&seen["exit"], &seen["apply"]["exit"]].iter().any(|exit| matches!(exit, Json::Number(n) if n != "0")) {
            println!("{}: recorded with a non-zero exit at: {step}", recording.display());
        }
    }
    Ok(fs::write(recording, format!("[\n{}\n]\n", rows.join(",\n")))?)
}

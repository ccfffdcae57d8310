//! The line or event for each step. Tools match these, so they are worded as the peers word them.

use std::time::Duration;

use ferrosol_engine::{Activity, Step};
use ferrosol_model::addr::{AbsInstance, InstanceKey};
use ferrosol_model::plan::{Importing, ResourceChange};
use serde::Serialize;

use crate::ui::{BOLD, Ui, printable};

const PROVISIONER: &str = "local-exec";

/// The name and value of the attribute that identifies an object.
pub type Id<'a> = Option<(&'a str, &'a str)>;

#[derive(Clone, Copy)]
pub enum Moment {
    Started,
    Running(Duration),
    Finished(Duration),
    Failed(Duration),
}

/// Whether a slow step of this kind says that it is still running.
pub fn reminds(activity: Activity) -> bool {
    !matches!(activity, Activity::Plan | Activity::Refresh | Activity::Import | Activity::Forget)
}

pub fn step(ui: &Ui, step: Step<'_>, id: Id<'_>, moment: Moment) {
    if ui.is_json() {
        event(ui, step, id, moment);
    } else if let Some(text) = line(step.activity, id, moment) {
        let deposed = step.deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default();
        let line = format!("{}{deposed}: {text}", step.address);
        ui.terminal.queue(&(ui.paint(BOLD, &printable(&line)) + "\n"));
    }
}

/// The line for a change that imports an object, if this one does.
pub fn import(ui: &Ui, change: &ResourceChange, stage: &str) {
    let line = match &change.importing {
        Some(Importing::Id(id)) => format!("{}: {stage} [id={id}]", change.address),
        Some(Importing::SensitiveId(_) | Importing::Identity(_)) => format!("{}: {stage}", change.address),
        None => return,
    };
    ui.terminal.queue(&(ui.paint(BOLD, &printable(&line)) + "\n"));
}

/// A line that a provisioner printed.
pub fn output(ui: &Ui, address: &AbsInstance, line: &str) {
    if ui.is_json() {
        let hook = Hook { provisioner: Some(PROVISIONER), output: Some(line), ..Hook::new(address) };
        ui.queue_event("info", "provision_progress", &format!("{address}: ({PROVISIONER}): {line}"), &Fields { hook });
    } else {
        // Passed on as it is: scripts colour their output.
        ui.terminal.queue(&format!("{} {line}\n", ui.paint(BOLD, &format!("{address} ({PROVISIONER}):"))));
    }
}

/// An activity's name in events, its verb, and its noun.
fn words(activity: Activity) -> Option<(&'static str, &'static str, &'static str)> {
    Some(match activity {
        Activity::Create => ("create", "Creating", "Creation"),
        Activity::Update => ("update", "Modifying", "Modifications"),
        Activity::Delete => ("delete", "Destroying", "Destruction"),
        Activity::Read => ("read", "Reading", "Read"),
        Activity::Open => ("open", "Opening", "Opening"),
        Activity::Renew => ("renew", "Renewing", "Renewal"),
        Activity::Close => ("close", "Closing", "Closing"),
        Activity::Refresh | Activity::Import | Activity::Plan | Activity::Forget | Activity::Provision => return None,
    })
}

fn line(activity: Activity, id: Id<'_>, moment: Moment) -> Option<String> {
    let label = || id.map(|(key, value)| format!(" [{key}={value}]")).unwrap_or_default();
    Some(match (activity, moment) {
        (Activity::Refresh, Moment::Started) => format!("Refreshing state...{}", label()),
        (Activity::Import, Moment::Started) => format!("Preparing import...{}", label()),
        (Activity::Provision, Moment::Started) => format!("Provisioning with '{PROVISIONER}'..."),
        (_, Moment::Started) => format!("{}...{}", words(activity)?.1, label()),
        (_, Moment::Running(elapsed)) => {
            let (verb, seconds) = (words(activity)?.1.to_lowercase(), elapsed.as_secs());
            let id = id.map(|(key, value)| format!("{key}={value}, ")).unwrap_or_default();
            format!("Still {verb}... [{id}{:02}m{:02}s elapsed]", seconds / 60, seconds % 60)
        }
        (_, Moment::Finished(elapsed)) => {
            format!("{} complete after {}{}", words(activity)?.2, clock(elapsed), label())
        }
        (_, Moment::Failed(_)) => return None,
    })
}

fn event(ui: &Ui, step: Step<'_>, id: Id<'_>, moment: Moment) {
    let Some((kind, text)) = event_words(step.activity, id, moment) else { return };
    let (id_key, id_value) = id.filter(|_| matches!(moment, Moment::Started | Moment::Finished(_))).unzip();
    let action = words(step.activity).map(|words| words.0);
    let elapsed_seconds = match moment {
        Moment::Started => None,
        Moment::Running(time) | Moment::Finished(time) | Moment::Failed(time) => action.map(|_| time.as_secs()),
    };
    let provisioner = (step.activity == Activity::Provision).then_some(PROVISIONER);
    let hook = Hook { action, provisioner, id_key, id_value, elapsed_seconds, ..Hook::new(step.address) };
    ui.queue_event("info", &kind, &format!("{}: {text}", step.address), &Fields { hook });
}

/// An event's type and message.
fn event_words(activity: Activity, id: Id<'_>, moment: Moment) -> Option<(String, String)> {
    let family = match (activity, moment) {
        (Activity::Import, _) | (Activity::Refresh, Moment::Failed(_)) => return None,
        (Activity::Refresh, _) => "refresh",
        (Activity::Provision, _) => "provision",
        (Activity::Open | Activity::Renew | Activity::Close, _) => "ephemeral_op",
        _ => "apply",
    };
    let stage = match moment {
        Moment::Started => "start",
        Moment::Running(_) => "progress",
        Moment::Finished(_) => "complete",
        Moment::Failed(_) => "errored",
    };
    let text = match (activity, moment) {
        (Activity::Refresh, Moment::Finished(_)) => {
            format!("Refresh complete{}", id.map(|(key, value)| format!(" [{key}={value}]")).unwrap_or_default())
        }
        (Activity::Provision, Moment::Finished(_) | Moment::Failed(_)) => {
            format!("({PROVISIONER}) Provisioning {stage}")
        }
        (_, Moment::Failed(elapsed)) => format!("{} errored after {}", words(activity)?.2, clock(elapsed)),
        _ => line(activity, id, moment)?,
    };
    Some((format!("{family}_{stage}"), text))
}

/// Whole seconds, like `0s`, `2m5s` or `1h0m3s`.
pub fn clock(elapsed: Duration) -> String {
    let seconds = (elapsed + Duration::from_millis(500)).as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

#[derive(Serialize)]
struct Fields<'a> {
    hook: Hook<'a>,
}

#[derive(Serialize)]
struct Hook<'a> {
    resource: ResourceJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_value: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_seconds: Option<u64>,
}

impl<'a> Hook<'a> {
    fn new(address: &'a AbsInstance) -> Self {
        let resource = ResourceJson::new(address);
        Self {
            resource,
            action: None,
            provisioner: None,
            output: None,
            id_key: None,
            id_value: None,
            elapsed_seconds: None,
        }
    }
}

/// An instance's address, taken apart as events give it.
#[derive(Serialize)]
pub struct ResourceJson<'a> {
    addr: String,
    module: String,
    resource: String,
    implied_provider: &'a str,
    resource_type: &'a str,
    resource_name: &'a str,
    resource_key: &'a InstanceKey,
}

impl<'a> ResourceJson<'a> {
    pub fn new(address: &'a AbsInstance) -> Self {
        Self {
            addr: address.to_string(),
            module: address.module.to_string(),
            resource: format!("{}{}", address.resource, address.key),
            implied_provider: address.resource.implied_provider(),
            resource_type: &address.resource.type_name,
            resource_name: &address.resource.name,
            resource_key: &address.key,
        }
    }
}

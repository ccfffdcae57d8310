//! `ferrosol state list`.

use ferrosol_model::addr::{AbsInstance, Target};

use super::{ReadFlags, not_found, parse_address, select};
use crate::{Context, Outcome, Status};

/// List the resource instances in the state.
#[derive(clap::Args)]
pub struct Args {
    /// List only these modules, resources or instances.
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<String>,
    /// List only the instances whose "id" attribute is this.
    #[arg(long, value_name = "ID")]
    id: Option<String>,
    #[command(flatten)]
    source: ReadFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let targets = args.addresses.iter().map(|text| parse_address(text)).collect::<Result<Vec<Target>, _>>()?;
    let (_, state) = args.source.read(context)?;
    let mut instances: Vec<AbsInstance> = Vec::new();
    if targets.is_empty() {
        instances.extend(state.instances().map(|(addr, ..)| addr));
    }
    for target in &targets {
        let selected = select(&state, target);
        if selected.is_empty() {
            let summary = match target {
                Target::Module(_) => "Unknown module",
                Target::Resource(_) => "Unknown resource",
                Target::Instance(_) => "Unknown resource instance",
            };
            return Err(not_found(summary, target, &state).into());
        }
        instances.extend(selected);
    }
    if let Some(id) = args.id.filter(|id| !id.is_empty()) {
        instances.retain(|addr| state.current(addr).and_then(|object| object.attributes.id()).as_ref() == Some(&id));
    }
    context.ui.print(&instances.iter().map(|addr| format!("{addr}\n")).collect::<String>());
    Ok(Status::Success)
}

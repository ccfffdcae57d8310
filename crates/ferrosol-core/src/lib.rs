//! Ferrosol as a library: open a root module by its path, and install, validate, plan and apply it.
//!
//! ```text
//! Host ─open─▶ Root ─lock─▶ Session ─plan─▶ Plan ─apply─▶ Applied
//! ```
//!
//! ```
//! use ferrosol_core::{Host, Locking, PlanOptions, Root};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::fs::write(folder.path().join("main.tf"), r#"resource "terraform_data" "a" {}"#)?;
//! let host = Host::new(std::env::vars_os());
//! let mut session = Root::open(&host, &folder)?.lock(Locking::default())?;
//! let plan = session.plan(PlanOptions::default())?;
//! assert!(plan.changes().all(|change| !change.action().destroys()));
//! assert_eq!(session.apply(plan)?.counts().add, 1);
//! session.close()?;
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```
//!
//! The library prints nothing, and reads neither the process's environment nor its current folder, so one process can
//! work on many roots at once. Each call blocks until it is done, on threads of the host's own: any thread may call,
//! with any stack, inside an async runtime or with none.
//!
//! Items that are hidden from this documentation serve the command line, and may change in any release. Enums may gain
//! variants, and option structs fields.
#![deny(missing_docs)]

mod address;
mod error;
#[allow(missing_docs)]
mod estate;
#[doc(hidden)]
pub mod files;
mod git;
mod host;
mod hosted;
mod observer;
#[doc(hidden)]
pub mod overwriting;
mod plan;
mod provider_docs;
mod providers;
mod root;
mod session;
mod shell;
mod signatures;
mod state;
mod target_file;
mod threads;

pub use ferrosol_backend::Locking;
pub use ferrosol_engine::{ActionStage, Activity, Event, Job, PlanOptions, ProviderLimit, ProvisionerKind};
pub use ferrosol_hcl::{Diagnostic, Severity};
pub use ferrosol_lang::VarFlag;
pub use ferrosol_model::addr::{AbsInstance, ActionAddress, Target};
pub use ferrosol_model::dialect::Dialect;
pub use ferrosol_model::plan::{Action, CauseKind, PlanMode, Refresh};
pub use ferrosol_render::Counts;

pub use self::address::address;
pub use self::error::{Error, Result};
pub use self::host::Host;
pub use self::observer::Observer;
pub use self::plan::{Cause, Change, Edit, Plan};
pub use self::root::{Installation, Root, RootOptions};
pub use self::session::{Applied, Session, Unfinished};
pub use self::state::State;
#[doc(hidden)]
pub use self::{
    address::provider_among,
    estate::{Estate, EstateApplied, EstatePlan, Format, RootListing, RootSelection},
    observer::Milestone,
    root::{
        CheckOptions, CheckReport, Console, Contents, ContractCheck, Dependants, GraphKind, Guide, Installed, Needs,
        Stage, TestOptions, Workspaces,
    },
    session::Intent,
    signatures::function_signatures,
    state::no_state,
    target_file::targets_in,
    threads::{enter, side_by_side, take_global_pool},
};
#[doc(hidden)]
pub use ferrosol_os::private_file;

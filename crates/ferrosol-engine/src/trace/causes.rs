//! The causes found so far, and how they pass from one change to the next.

use std::sync::Arc;

use ferrosol_hcl::Span;
use ferrosol_model::addr::AbsInstance;
use ferrosol_model::plan::{Cause, CauseKind, ResourceChange};
use foldhash::HashMap;

/// How many instances of one cause a change lists. With all of them, n readers of n changes would list n².
const MOST_INSTANCES: usize = 10;

/// The causes of the changes to current objects.
#[derive(Default)]
pub struct Causes(HashMap<AbsInstance, Vec<Arc<Cause>>>);

impl Causes {
    pub fn set(&mut self, address: &AbsInstance, causes: Vec<Cause>) {
        self.0.insert(address.clone(), condensed(causes).into_iter().map(Arc::new).collect());
    }

    pub fn take(&mut self, change: &ResourceChange) -> Vec<Arc<Cause>> {
        match change.deposed {
            Some(_) => vec![Arc::new(cause(CauseKind::Removed, &change.address, None, None))],
            None => self.0.remove(&change.address).unwrap_or_default(),
        }
    }

    /// The causes of an instance's change, as they reach what reads it.
    pub fn passed_on(&self, address: &AbsInstance) -> impl Iterator<Item = Cause> {
        self.0.get(address).into_iter().flatten().map(move |cause| {
            let mut cause = Cause { forces_replacement: false, ..Cause::clone(cause) };
            cause.via.extend((cause.address != *address).then(|| address.clone()));
            cause
        })
    }
}

pub fn cause(kind: CauseKind, address: &AbsInstance, attribute: Option<&str>, at: Option<&Span>) -> Cause {
    Cause {
        kind,
        address: address.clone(),
        attribute: attribute.map(str::to_owned),
        file: at.map(|span| span.file().to_owned()),
        line: at.map(Span::line),
        inputs: Vec::new(),
        via: Vec::new(),
        forces_replacement: false,
    }
}

/// Each cause once, for its first few instances. Of the ways by which it arrives, one that forces a replacement is
/// kept, and then the shortest.
pub fn condensed(mut causes: Vec<Cause>) -> Vec<Cause> {
    fn identity(cause: &Cause) -> (&AbsInstance, &Option<String>, CauseKind) {
        (&cause.address, &cause.attribute, cause.kind)
    }
    let rank = |cause: &Cause| (!cause.forces_replacement, cause.via.len());
    causes.sort_by(|one, other| (identity(one), rank(one)).cmp(&(identity(other), rank(other))));
    causes.dedup_by(|one, other| identity(one) == identity(other));
    if causes.len() > MOST_INSTANCES {
        let mut counts = HashMap::<_, usize>::default();
        causes.retain(|it| {
            let count = counts.entry((it.address.config(), it.attribute.clone(), it.kind, it.forces_replacement));
            *count.and_modify(|count| *count += 1).or_insert(1) <= MOST_INSTANCES
        });
        causes.shrink_to_fit();
    }
    causes
}

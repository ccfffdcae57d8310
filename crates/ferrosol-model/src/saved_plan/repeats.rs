//! The parts of a plan that mostly repeat its prior state, stored as far as they do not.

use std::borrow::Cow;
use std::sync::Arc;

use ferrosol_change::sensitive_paths;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::change::StoredChange;
use crate::addr::{AbsInstance, InstanceKey};
use crate::plan::{Action, Plan, ResourceChange};
use crate::state::{Attributes, InstanceState, ResourceState, State};

#[derive(Serialize, Deserialize)]
pub(super) struct Repeats<'a> {
    /// The instances of the prior state that the previous one lacks.
    added: Vec<AbsInstance>,
    changes: Vec<Change<'a>>,
}

#[derive(Serialize, Deserialize)]
enum Change<'a> {
    /// The prior state's object at this address stays as it is.
    None(Cow<'a, AbsInstance>),
    Whole(Box<StoredChange<'a>>),
}

/// The previous state, without the instances that are the same in the prior one.
pub(super) fn differing(plan: &Plan) -> State {
    let (previous, prior) = (&plan.previous_state, &plan.prior_state);
    let resources = previous.resources.iter().filter_map(|(address, resource)| {
        let now = prior.resources.get(address).filter(|now| now.provider == resource.provider);
        let instances = beside(resource, now).filter(|(_, objects, now)| !now.is_some_and(|now| shares(objects, now)));
        let instances = instances.map(|(key, objects, _)| (key.clone(), objects.clone())).collect();
        let resource = ResourceState { provider: resource.provider.clone(), instances };
        (!resource.instances.is_empty()).then(|| (address.clone(), resource))
    });
    State {
        lineage: previous.lineage.clone(),
        serial: previous.serial,
        dialect: previous.dialect,
        resources: resources.collect(),
        outputs: previous.outputs.clone(),
        check_results: previous.check_results.clone(),
    }
}

impl<'a> Repeats<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (previous, prior) = (&plan.previous_state, &plan.prior_state);
        let added = prior.resources.iter().flat_map(|(address, resource)| {
            let new = beside(resource, previous.resources.get(address)).filter(|(.., before)| before.is_none());
            new.map(|(key, ..)| address.instance(key.clone()))
        });
        let pack = |change: &'a ResourceChange| match is_implied(plan, change) {
            true => Change::None(Cow::Borrowed(&change.address)),
            false => Change::Whole(Box::new(change.into())),
        };
        Self { added: added.collect(), changes: plan.changes.par_iter().with_min_len(256).map(pack).collect() }
    }

    /// Completes a plan that has its prior state, given what [`differing`] gave; `None` if they do not fit.
    pub fn restore(self, plan: &mut Plan, differing: State) -> Option<()> {
        let mut previous = State { resources: plan.prior_state.resources.clone(), ..differing.clone() };
        self.added.iter().for_each(|address| drop(previous.remove_instance(address)));
        for (address, resource, objects) in differing.instances() {
            previous.set_instance(&address, &resource.provider.with_key(objects.provider_key.clone()), objects.clone());
        }
        let unpack = |change| match change {
            Change::None(address) => no_change(plan, address.into_owned()),
            Change::Whole(change) => Some((*change).into()),
        };
        plan.changes = self.changes.into_par_iter().map(unpack).collect::<Option<_>>()?;
        plan.previous_state = previous;
        Some(())
    }
}

/// Each instance of a resource, with the other's instance of the same key.
fn beside<'a>(
    resource: &'a ResourceState,
    other: Option<&'a ResourceState>,
) -> impl Iterator<Item = (&'a InstanceKey, &'a InstanceState, Option<&'a InstanceState>)> {
    let mut others = other.into_iter().flat_map(|other| &other.instances).peekable();
    resource.instances.iter().map(move |(key, objects)| {
        while others.next_if(|(other, _)| *other < key).is_some() {}
        (key, objects, others.next_if(|(other, _)| *other == key).map(|(_, objects)| objects))
    })
}

fn shares(one: &InstanceState, other: &InstanceState) -> bool {
    let pointers = |objects| InstanceState::objects(objects).map(|(slot, object)| (slot, Arc::as_ptr(object)));
    one.provider_key == other.provider_key && pointers(one).eq(pointers(other))
}

/// Whether [`no_change`] gives all that matters of a change. A no-op's private bytes are never used.
fn is_implied(plan: &Plan, change: &ResourceChange) -> bool {
    let is_plain = !change.has_effect() && change.reason.is_none() && change.generated_config.is_none();
    is_plain
        && change.deposed.is_none()
        && no_change(plan, change.address.clone()).is_some_and(|implied| {
            (&implied.before, &implied.after, &implied.provider) == (&change.before, &change.after, &change.provider)
                && (&implied.before_identity, &implied.after_identity)
                    == (&change.before_identity, &change.after_identity)
        })
}

fn no_change(plan: &Plan, address: AbsInstance) -> Option<ResourceChange> {
    let (object, provider) = (plan.prior_state.current(&address)?, plan.prior_state.provider_of(&address)?);
    let schema = plan.schemas.resource(&provider.source, address.resource.mode, &address.resource.type_name)?;
    let value = object.attributes.decode(schema.implied_type()).ok()?;
    let value = object.marking(&value).with_sensitive_paths(&sensitive_paths(&schema.block, &value));
    let decode = |identity: &Attributes| identity.decode(schema.identity.as_ref()?.implied_type()).ok();
    let identity = object.identity.as_ref().and_then(decode);
    let change = ResourceChange::new(address, provider, Action::NoOp, value.clone(), value);
    Some(ResourceChange { before_identity: identity.clone(), after_identity: identity, ..change })
}

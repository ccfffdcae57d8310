//! Finds the objects that are deleted only to be created again under another address.
//!
//! The configuration is evaluated once more, as if each twin found so far had been moved. So what reads the id of a
//! renamed object finds its own twin too. A second search is for the objects that were also edited: for those, the
//! provider is asked whether it would update the deleted object in place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferrosol_change::{Block, identical};
use ferrosol_model::addr::{AbsInstance, Mode, ProviderConfig};
use ferrosol_model::plan::{Action, ResourceChange, Twin};
use ferrosol_model::state::Object;
use ferrosol_value::{Type, Value};
use foldhash::{HashMap, HashSet};
use tokio::runtime::Handle;

use super::planner::{PlanEntry, Planner};
use crate::dag;
use crate::ids::{ByNode, InstanceId};
use crate::lifecycle::first_name;
use crate::values::{Values, is_empty};

type ResourceKind<'a> = (&'a ProviderConfig, &'a str);

/// Positions among the deleted objects, by the values of some arguments.
type TwinIndex = HashMap<Vec<Value>, Vec<usize>>;

/// The deleted objects of one type, with an index for each set of arguments that a creation sets.
#[derive(Default)]
struct Deleted<'a> {
    changes: Vec<&'a ResourceChange>,
    objects: Vec<Option<&'a Arc<Object>>>,
    /// The arguments that the provider has said it cannot update.
    immutable: BTreeSet<Arc<str>>,
    indexes: HashMap<Vec<Arc<str>>, TwinIndex>,
    /// What was found for a configuration and its planned value, as many instances may have the same.
    resembled: HashMap<[Value; 2], Vec<&'a ResourceChange>>,
}

/// The positions of the deleted objects that have these values of these arguments.
fn having<'i>(
    indexes: &'i mut HashMap<Vec<Arc<str>>, TwinIndex>,
    changes: &[&ResourceChange],
    (names, values): (Vec<Arc<str>>, Vec<Value>),
) -> &'i [usize] {
    let index = indexes.entry(names).or_insert_with_key(|names| {
        let mut index = TwinIndex::default();
        for (position, change) in changes.iter().enumerate() {
            let values = names.iter().filter_map(|name| change.before.get(name)).map(Value::unmarked_deep);
            index.entry(values.collect()).or_default().push(position);
        }
        index
    });
    index.get(&values).map_or(&[], Vec::as_slice)
}

/// How many pairs the providers are asked about in one plan. If that does not settle all, no edited twin is offered.
const MOST_QUESTIONS: usize = 200;

/// The search for twins that were edited.
struct Asking<'a> {
    /// The deleted objects that have a twin already.
    taken: HashSet<&'a AbsInstance>,
    asked: usize,
}

/// A deleted object that a creation could be, with the value that it would have after the move.
type Candidate<'a> = (&'a ResourceChange, Value);

impl Planner {
    pub(super) fn twins(&self) -> Vec<Twin> {
        let with_action = |action| {
            self.all_entries().filter(move |(_, it)| it.action() == action && it.deferral.is_none()).filter_map(
                |(node, entry)| {
                    entry.change.as_deref().filter(|change| change.deposed.is_none()).map(|change| (node, change))
                },
            )
        };
        let mut deleted = HashMap::<ResourceKind<'_>, Deleted<'_>>::default();
        for (node, change) in with_action(Action::Delete).filter(|(_, change)| change.previous_address.is_none()) {
            let of_kind = deleted.entry(kind_of(change)).or_default();
            of_kind.changes.push(change);
            of_kind.objects.push(self.loaded_at(node, &change.address).and_then(|it| it.prior().current.as_ref()));
        }
        let creating: HashSet<_> = with_action(Action::Create)
            .filter(|(_, change)| deleted.contains_key(&kind_of(change)))
            .map(|(node, _)| node)
            .collect();
        if creating.is_empty() {
            return Vec::new();
        }

        let included = dag::closure(&self.walk.graph.needs, creating, |_| true);
        let same = self.search(&included, &mut deleted, None);
        if same.len() == deleted.values().map(|it| it.changes.len()).sum::<usize>() {
            return same;
        }
        let mut asking = Asking { taken: same.iter().map(|twin| &twin.from).collect(), asked: 0 };
        let more = self.search(&included, &mut deleted, Some(&mut asking));
        let keeps_all = same.iter().all(|twin| more.binary_search_by(|it| it.from.cmp(&twin.from)).is_ok());
        if asking.asked <= MOST_QUESTIONS && keeps_all { more } else { same }
    }

    /// The twins, in the order of their old addresses.
    fn search<'a>(
        &'a self,
        included: &ByNode<bool>,
        deleted: &mut HashMap<ResourceKind<'a>, Deleted<'a>>,
        mut asking: Option<&mut Asking<'_>>,
    ) -> Vec<Twin> {
        // An object that several creations resemble is nobody's twin, and what was concluded from it is void.
        let mut contested = HashSet::default();
        loop {
            let mut claims = BTreeMap::<_, Vec<_>>::new();
            self.replay(included, None, |values, node| {
                for instance_id in values.instance_ids(node) {
                    let entry = self.entry_at(instance_id).filter(|entry| entry.action() == Action::Create);
                    let alike = entry.map(|entry| resembled(values, instance_id, entry, deleted)).unwrap_or_default();
                    let mut alike: Vec<_> = alike.into_iter().map(|change| (change, change.before.clone())).collect();
                    if let Some((entry, asking)) = entry.zip(asking.as_deref_mut()).filter(|_| alike.is_empty()) {
                        alike = self.updatable(values, instance_id, entry, deleted, asking).unwrap_or_default();
                    }
                    let twin = alike.first().filter(|(only, _)| alike.len() == 1 && !contested.contains(&only.address));
                    for (change, _) in &alike {
                        claims.entry(&change.address).or_default().push(twin.map(|_| values.address_at(instance_id)));
                    }
                    values.set_value_at(
                        instance_id,
                        twin.map_or_else(|| self.planned_value(instance_id), |(_, value)| value.clone()),
                    );
                }
            });
            let known = contested.len();
            contested.extend(
                claims.iter().filter(|(_, to)| to.len() > 1 && to.iter().any(Option::is_some)).map(|(from, _)| *from),
            );
            if contested.len() == known {
                let twin =
                    |(from, mut to): (&AbsInstance, Vec<Option<_>>)| Some(Twin { from: from.clone(), to: to.pop()?? });
                return claims.into_iter().filter_map(twin).collect();
            }
        }
    }

    /// The deleted objects that the provider would turn into a new instance without replacing them.
    fn updatable<'a>(
        &'a self,
        values: &Values,
        instance_id: InstanceId,
        entry: &'a PlanEntry,
        deleted: &mut HashMap<ResourceKind<'a>, Deleted<'a>>,
        asking: &mut Asking<'_>,
    ) -> Option<Vec<Candidate<'a>>> {
        let Deleted { changes, objects, immutable, indexes, .. } =
            deleted.get_mut(&kind_of(entry.change.as_deref()?))?;
        if asking.asked > MOST_QUESTIONS || self.inputs.state.current(&entry.address).is_some() {
            return None;
        }
        let (node, planned_id) = (instance_id.node, entry.instance_id?);
        let body = &values.graph.declared(node)?.body;
        let config = body.evaluate(&values.schema_of(node)?.block, &values.scope_at(instance_id)).ok()?;
        let set =
            |name: &Arc<str>| Some((Arc::clone(name), config.get(name).filter(|it| !it.is_null())?.unmarked_deep()));
        let mut candidates = Vec::new();
        for &position in having(indexes, changes, immutable.iter().filter_map(set).unzip()) {
            let change = changes[position];
            // The provider may have named more such arguments since the index was chosen.
            let differs =
                |(name, ours): (Arc<str>, Value)| change.before.get(&name).is_some_and(|it| !ours.eq_unmarked(it));
            let is_out = asking.taken.contains(&change.address) || immutable.iter().filter_map(set).any(differs);
            let Some(object) = objects[position].filter(|it| !it.tainted && !is_out) else { continue };
            asking.asked += 1;
            if asking.asked > MOST_QUESTIONS || self.walk.effects.engine.interrupt.is_cancelled() {
                return None;
            }
            let ask = async {
                let _provider = self.walk.use_provider(node).await?;
                self.walk.instance_at(planned_id)?.propose(Some(object), &config, Vec::new()).await
            };
            // The search is synchronous, so this thread leaves the runtime while it waits.
            let Ok(proposal) = tokio::task::block_in_place(|| Handle::current().block_on(ask)) else { continue };
            let is_plain = |name: &&str| config.get(name).is_some_and(|value| value.ty().is_primitive());
            immutable.extend(proposal.replace_paths.iter().map(first_name).filter(is_plain).map(Arc::from));
            candidates.extend(
                (proposal.replace_paths.is_empty() && proposal.deferred.is_none()).then_some((change, proposal.after)),
            );
        }
        Some(candidates)
    }
}

fn kind_of(change: &ResourceChange) -> ResourceKind<'_> {
    (&change.provider, &change.address.resource.type_name)
}

/// Some of the deleted objects that could have resulted from a new instance's configuration: all, if it is one.
fn resembled<'a>(
    values: &Values,
    instance_id: InstanceId,
    entry: &'a PlanEntry,
    deleted: &mut HashMap<ResourceKind<'a>, Deleted<'a>>,
) -> Vec<&'a ResourceChange> {
    const ENOUGH: usize = 16;
    let mut find = || {
        let (change, schema) = (entry.change.as_deref()?, values.schema_of(instance_id.node)?);
        let declared = values.graph.declared(instance_id.node).filter(|it| it.mode == Mode::Managed)?;
        let Deleted { changes, indexes, resembled, .. } = deleted.get_mut(&kind_of(change))?;
        let config = declared.body.evaluate(&schema.block, &values.scope_at(instance_id)).ok()?.unmarked_deep();
        let config = Some(ferrosol_change::null_write_only(&schema.block, &config)).filter(Value::is_wholly_known)?;

        let is_plain = |name: &str| {
            schema.implied_type().attr(name).is_some_and(|ty| ty.element().unwrap_or(ty).as_object().is_none())
        };
        let set = config.as_entries()?.iter().filter(|(name, value)| !value.is_null() && is_plain(name));
        let set = set.map(|(name, value)| (Arc::clone(name), value.clone())).unzip();
        let search = |[config, planned]: &[Value; 2]| {
            let candidates = having(indexes, changes, set).iter().map(|position| changes[*position]);
            let alike = candidates.filter(|it| resembles(&schema.block, config, planned, &it.before.unmarked_deep()));
            alike.take(ENOUGH).collect()
        };
        Some(resembled.entry([config.clone(), change.after.unmarked_deep()]).or_insert_with_key(search).clone())
    };
    find().unwrap_or_default()
}

/// Whether each argument is as configured, and each that is not set is empty, computed, or the provider's default.
fn resembles(schema: &Block, config: &Value, planned: &Value, stored: &Value) -> bool {
    config.as_entries().into_iter().flatten().all(|(name, configured)| {
        let Some(stored) = stored.get(name) else { return false };
        if !configured.is_null() {
            return covers(stored, configured) || planned.get(name).is_some_and(|planned| identical(planned, stored));
        }
        let is_computed = schema.attributes().get(&**name).is_some_and(|it| it.computed);
        is_computed || is_empty(stored) || planned.get(name).is_some_and(|planned| identical(planned, stored))
    })
}

/// Whether `stored` has all that `configured` sets, where nested objects may hold more.
fn covers(stored: &Value, configured: &Value) -> bool {
    let (ours, theirs) = (configured.members(), stored.members());
    match configured.ty() {
        _ if configured.is_null() || identical(stored, configured) => true,
        _ if ours.len() != theirs.len() || configured.ty().is_primitive() || configured.ty() != stored.ty() => false,
        Type::Set(_) => ours.iter().all(|ours| theirs.iter().any(|theirs| covers(theirs, ours))),
        Type::Map(_) => configured
            .as_entries()
            .into_iter()
            .flatten()
            .all(|(key, ours)| stored.get(key).is_some_and(|it| covers(it, ours))),
        _ => theirs.iter().zip(ours).all(|(theirs, ours)| covers(theirs, ours)),
    }
}

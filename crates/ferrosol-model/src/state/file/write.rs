//! Writes format 4, and compares states by what would be written.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;

use super::json::Writer;
use super::{StateError, TERRAFORM_VERSION, values};
use crate::addr::{AbsResource, ConfigResource, DeposedKey, InstanceKey, Mode};
use crate::state::{Attributes, CheckResult, InstanceState, Object, Output, ResourceState, State};

/// How many instances one thread writes at a time.
const BATCH: usize = 256;

/// The depth of the members of a resource's `instances`.
const INSTANCE_DEPTH: usize = 4;

type Instance<'a> = (&'a AbsResource, &'a ResourceState, &'a InstanceKey, &'a InstanceState);

/// `json` is an empty writer, which decides the layout.
pub(super) fn state(state: &State, mut json: Writer) -> Result<Vec<u8>, StateError> {
    json.open(b'{');
    json.key("version").literal(4);
    json.key("terraform_version").string(TERRAFORM_VERSION);
    json.key("serial").literal(state.serial);
    json.key("lineage").string(&state.lineage);
    json.key("outputs").open(b'{');
    for (name, value) in &state.outputs {
        output(json.key(name), value).map_err(|problem| StateError::at(format_args!("output.{name}"), problem))?;
    }
    json.close(b'}');
    resources(json.key("resources"), state)?;
    checks(json.key("check_results"), &state.check_results);
    json.close(b'}');
    json.verbatim(b"\n");
    Ok(json.out)
}

fn is_stored((addr, _): &(&AbsResource, &ResourceState)) -> bool {
    addr.resource.mode != Mode::Ephemeral
}

fn resources(json: &mut Writer, state: &State) -> Result<(), StateError> {
    let stored = state.resources.iter().filter(is_stored);
    let mut resources: Vec<_> = stored.map(|(addr, resource)| (addr.module.to_string(), addr, resource)).collect();
    resources.sort_by(|a, b| a.0.cmp(&b.0));
    let instances: Vec<Instance<'_>> = resources
        .iter()
        .flat_map(|&(_, addr, resource)| present(resource).map(move |(key, objects)| (addr, resource, key, objects)))
        .collect();
    let write = |batch| write_batch(batch, json.nested(INSTANCE_DEPTH));
    let batches: Result<Vec<_>, _> = match instances.len() {
        ..=BATCH => write(&instances).map(|batch| vec![batch]),
        _ => instances.par_chunks(BATCH).map(write).collect(),
    };
    let batches = batches?;
    json.out.reserve(batches.iter().flatten().map(|text| text.len() + 16).sum::<usize>() + 256 * resources.len());
    let mut written = batches.into_iter().flatten();

    json.open(b'[');
    for (module, addr, resource) in resources {
        json.item().open(b'{');
        if !module.is_empty() {
            json.key("module").string(&module);
        }
        json.key("mode").string(addr.resource.mode.as_str());
        json.key("type").string(&addr.resource.type_name);
        json.key("name").string(&addr.resource.name);
        if present(resource).next().is_none() || present(resource).any(|(_, instance)| instance.provider_key.is_none())
        {
            json.key("provider").string(&resource.provider.to_string());
        }
        json.key("instances").open(b'[');
        written.by_ref().take(present(resource).count()).for_each(|text| json.item().verbatim(&text));
        json.close(b']');
        json.close(b'}');
    }
    json.close(b']');
    Ok(())
}

fn present(resource: &ResourceState) -> impl Iterator<Item = (&InstanceKey, &InstanceState)> {
    resource.instances.iter().filter(|(_, instance)| !instance.is_empty())
}

/// Gives the text of each instance's objects.
fn write_batch(instances: &[Instance<'_>], mut json: Writer) -> Result<Vec<Vec<u8>>, StateError> {
    let mut writer = ObjectWriter::default();
    let write = |&(addr, resource, key, instance): &Instance<'_>| {
        json.out.clear();
        for (index, (slot, object)) in instance.objects().enumerate() {
            if index > 0 {
                json.item();
            }
            json.open(b'{');
            match key {
                InstanceKey::None => {}
                InstanceKey::Int(index) => json.key("index_key").literal(index),
                InstanceKey::Str(key) => json.key("index_key").string(key),
            }
            standing(&mut json, slot, object);
            if !instance.provider_key.is_none() {
                json.key("provider").string(&resource.provider.with_key(instance.provider_key.clone()).to_string());
            }
            writer.content(&mut json, object).map_err(|problem| StateError::at(addr.instance(key.clone()), problem))?;
            json.close(b'}');
        }
        Ok(json.out.clone())
    };
    instances.iter().map(write).collect()
}

/// Writes whether an object is tainted or deposed.
pub(super) fn standing(json: &mut Writer, slot: Option<&DeposedKey>, object: &Object) {
    if object.tainted {
        json.key("status").string("tainted");
    }
    if let Some(key) = slot {
        json.key("deposed").string(key.as_str());
    }
}

/// Remembers the last list of dependencies, which a resource's instances share. One serves one depth.
#[derive(Default)]
pub(super) struct ObjectWriter {
    dependencies: Arc<[ConfigResource]>,
    dependencies_json: Vec<u8>,
}

impl ObjectWriter {
    /// Writes the members from `schema_version` on.
    pub fn content(&mut self, json: &mut Writer, object: &Object) -> Result<(), String> {
        json.key("schema_version").literal(object.schema_version);
        let name = if matches!(object.attributes, Attributes::Flat(_)) { "attributes_flat" } else { "attributes" };
        json.key(name).json(&object.attributes.to_json()?);
        values::write_paths(json.key("sensitive_attributes"), &object.sensitive_paths)?;
        json.key("identity_schema_version").literal(object.identity_schema_version);
        if let Some(identity) = object.identity.as_ref().map(Attributes::to_json).transpose()?
            && identity != "null"
        {
            json.key("identity").json(&identity);
        }
        if !object.private.is_empty() {
            json.key("private").string(&BASE64_STANDARD.encode(&object.private));
        }
        if !object.dependencies.is_empty() {
            self.dependencies(json.key("dependencies"), &object.dependencies);
        }
        if object.create_before_destroy {
            json.key("create_before_destroy").literal(true);
        }
        if object.skip_destroy {
            json.key("skip_destroy").literal(true);
        }
        Ok(())
    }

    fn dependencies(&mut self, json: &mut Writer, dependencies: &Arc<[ConfigResource]>) {
        if !Arc::ptr_eq(&self.dependencies, dependencies) {
            let mut texts: Vec<_> = dependencies.iter().map(ToString::to_string).collect();
            texts.sort_unstable();
            texts.dedup();
            let mut list = json.fork();
            list.strings(&texts);
            *self = Self { dependencies: dependencies.clone(), dependencies_json: list.out };
        }
        json.verbatim(&self.dependencies_json);
    }
}

pub(super) fn output(json: &mut Writer, output: &Output) -> Result<(), String> {
    json.open(b'{');
    values::write_typed(json, &output.value)?;
    if output.sensitive {
        json.key("sensitive").literal(true);
    }
    if let Some(message) = &output.deprecated {
        json.key("deprecated").string(message);
    }
    json.close(b'}');
    Ok(())
}

pub(super) fn checks(json: &mut Writer, results: &[CheckResult]) {
    if results.is_empty() {
        return json.literal("null");
    }
    json.open(b'[');
    for result in results {
        json.item().open(b'{');
        json.key("object_kind").string(result.kind.as_str());
        json.key("config_addr").string(&result.config_addr);
        json.key("status").string(result.status.as_str());
        if result.objects.is_empty() {
            json.key("objects").literal("null");
        } else {
            json.key("objects").open(b'[');
            for object in &result.objects {
                json.item().open(b'{');
                json.key("object_addr").string(&object.object_addr);
                json.key("status").string(object.status.as_str());
                if !object.failure_messages.is_empty() {
                    json.key("failure_messages").strings(&object.failure_messages);
                }
                json.close(b'}');
            }
            json.close(b']');
        }
        json.close(b'}');
    }
    json.close(b']');
}

pub(super) fn same_content(a: &State, b: &State) -> bool {
    let mut writers = <[ObjectWriter; 2]>::default();
    let mut same_object = |a: &Arc<Object>, b: &Arc<Object>| {
        let [first, second] = &mut writers;
        Arc::ptr_eq(a, b)
            || a.tainted == b.tainted && same_text(|json| first.content(json, a), |json| second.content(json, b))
    };
    let mut same_instance = |a: &InstanceState, b: &InstanceState| {
        a.provider_key == b.provider_key && pairwise(a.objects(), b.objects(), &mut same_object)
    };
    let same_resource = |a: &ResourceState, b: &ResourceState| {
        a.provider == b.provider && pairwise(present(a), present(b), &mut same_instance)
    };
    let same_output = |a, b| same_text(|json| output(json, a), |json| output(json, b));
    same_checks(&a.check_results, &b.check_results)
        && pairwise(a.outputs.iter(), b.outputs.iter(), same_output)
        && pairwise(a.resources.iter().filter(is_stored), b.resources.iter().filter(is_stored), same_resource)
}

/// The peers write check results in no fixed order.
fn same_checks(a: &[CheckResult], b: &[CheckResult]) -> bool {
    let sorted = |results: &[CheckResult]| {
        let mut results = results.to_vec();
        results.sort_by(|a, b| a.config_addr.cmp(&b.config_addr));
        results.iter_mut().for_each(|result| result.objects.sort_by(|a, b| a.object_addr.cmp(&b.object_addr)));
        results
    };
    a == b || sorted(a) == sorted(b)
}

/// Whether both have the same keys in the same order, with values that are `same`.
fn pairwise<K: PartialEq, V>(
    mut a: impl Iterator<Item = (K, V)>,
    mut b: impl Iterator<Item = (K, V)>,
    mut same: impl FnMut(V, V) -> bool,
) -> bool {
    a.all(|(key, value)| b.next().is_some_and(|other| key == other.0 && same(value, other.1))) && b.next().is_none()
}

fn same_text(
    a: impl FnOnce(&mut Writer) -> Result<(), String>,
    b: impl FnOnce(&mut Writer) -> Result<(), String>,
) -> bool {
    let (mut first, mut second) = (Writer::compact(), Writer::compact());
    a(&mut first).is_ok() && b(&mut second).is_ok() && first.out == second.out
}

//! Writes format 4.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::json::Writer;
use super::waves::Waves;
use super::{StateError, author, values};
use crate::addr::{AbsResource, DeposedKey, InstanceKey, Mode};
use crate::state::{Attributes, CheckResult, DependencyList, InstanceState, Object, Output, ResourceState, State};

/// How much text is gathered before it is handed on.
const PIECE_BYTES: usize = 64 << 10;

/// The depth of the members of a resource's `instances`.
const INSTANCE_DEPTH: usize = 4;

pub(super) type Instance<'a> = (&'a AbsResource, &'a ResourceState, &'a InstanceKey, &'a InstanceState);

/// Hands the text to `sink`, piece by piece. `json` is an empty writer, which decides the layout.
pub(super) fn state<E: From<StateError>>(
    state: &State,
    mut json: Writer,
    sink: &mut impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    json.open(b'{');
    json.key("version").literal(4);
    json.key("terraform_version").string(author::version(state.dialect));
    json.key("serial").literal(state.serial);
    json.key("lineage").string(&state.lineage);
    content(state, &state.check_results, json, sink)
}

/// Writes the members from `outputs` on, and ends the file.
pub(super) fn content<E: From<StateError>>(
    state: &State,
    check_results: &[CheckResult],
    mut json: Writer,
    sink: &mut impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    json.key("outputs").open(b'{');
    for (name, value) in &state.outputs {
        output(json.key(name), value).map_err(|problem| StateError::at(format_args!("output.{name}"), problem))?;
    }
    json.close(b'}');
    resources(json.key("resources"), state, sink)?;
    checks(json.key("check_results"), check_results);
    json.close(b'}');
    json.verbatim(b"\n");
    sink(&json.out)
}

pub(super) fn estimated_len(state: &State) -> usize {
    let instances = state.resources.values().flat_map(|resource| resource.instances.values());
    let attributes_len = |object: &Object| match &object.attributes {
        Attributes::Json(text) => text.as_str().len() + 512,
        _ => 4096,
    };
    instances.flat_map(InstanceState::objects).map(|(_, it)| attributes_len(it) + 64 * it.dependencies.len()).sum()
}

pub(super) fn is_stored((addr, _): &(&AbsResource, &ResourceState)) -> bool {
    addr.resource.mode != Mode::Ephemeral
}

fn resources<E: From<StateError>>(
    json: &mut Writer,
    state: &State,
    sink: &mut impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let stored = state.resources.iter().filter(is_stored);
    let mut resources: Vec<_> = stored.map(|(addr, resource)| (addr.module.to_string(), addr, resource)).collect();
    resources.sort_by(|a, b| a.0.cmp(&b.0));
    let instances: Vec<Instance<'_>> = resources
        .iter()
        .flat_map(|&(_, addr, resource)| present(resource).map(move |(key, objects)| (addr, resource, key, objects)))
        .collect();
    let mut texts = Waves::new(&instances, estimated_len(state), &json.nested(INSTANCE_DEPTH));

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
        for _ in present(resource) {
            json.item().verbatim(texts.next_text()?);
            if json.out.len() >= PIECE_BYTES {
                sink(&json.out)?;
                json.out.clear();
            }
        }
        json.close(b']');
        json.close(b'}');
    }
    json.close(b']');
    Ok(())
}

pub(super) fn present(resource: &ResourceState) -> impl Iterator<Item = (&InstanceKey, &InstanceState)> {
    resource.instances.iter().filter(|(_, instance)| !instance.is_empty())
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
    dependencies: DependencyList,
    dependencies_json: Vec<u8>,
}

impl ObjectWriter {
    /// Writes an instance's objects, as elements of a list.
    pub fn instance(&mut self, json: &mut Writer, instance: Instance<'_>) -> Result<(), StateError> {
        let (addr, resource, key, instance) = instance;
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
            standing(json, slot, object);
            if !instance.provider_key.is_none() {
                json.key("provider").string(&resource.provider.with_key(instance.provider_key.clone()).to_string());
            }
            self.content(json, object).map_err(|problem| StateError::at(addr.instance(key.clone()), problem))?;
            json.close(b'}');
        }
        Ok(())
    }

    /// Writes the members from `schema_version` on.
    pub fn content(&mut self, json: &mut Writer, object: &Object) -> Result<(), String> {
        json.key("schema_version").literal(object.schema_version);
        let name = if matches!(object.attributes, Attributes::Flat(_)) { "attributes_flat" } else { "attributes" };
        let write = if object.attributes.value().is_some() { Writer::encoded } else { Writer::json };
        write(json.key(name), &object.attributes.to_json()?);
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

    fn dependencies(&mut self, json: &mut Writer, dependencies: &DependencyList) {
        if Arc::ptr_eq(&self.dependencies, dependencies) {
            return json.verbatim(&self.dependencies_json);
        }
        let mut texts: Vec<_> = dependencies.iter().map(ToString::to_string).collect();
        texts.sort_unstable();
        texts.dedup();
        let start = json.out.len();
        json.strings(&texts);
        json.out[start..].clone_into(&mut self.dependencies_json);
        self.dependencies = dependencies.clone();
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

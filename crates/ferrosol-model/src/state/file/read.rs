//! Reads format 4. Attributes are checked to be JSON and then left in the file's buffer.

use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{StateError, split, values};
use crate::addr::{AbsResource, ConfigResource, InstanceKey, Mode, ProviderConfig, Resource};
use crate::state::checks::{null_as_empty, of_known_kinds};
use crate::state::{
    Attributes, CheckResult, DependencyList, InstanceState, JsonText, Object, Output, ResourceState, Slot, State,
};

/// What every format has, and OpenTofu's encrypted envelope.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    terraform_version: Option<String>,
    encryption_version: Option<String>,
}

#[derive(Deserialize)]
struct StoredState<'a> {
    version: u64,
    terraform_version: Option<String>,
    serial: Option<u64>,
    lineage: Option<String>,
    #[serde(borrow)]
    outputs: Option<BTreeMap<Arc<str>, StoredOutput<'a>>>,
    #[serde(borrow)]
    resources: Option<Vec<StoredResource<'a>>>,
    #[serde(default, deserialize_with = "of_known_kinds")]
    check_results: Vec<CheckResult>,
}

#[derive(Deserialize)]
pub(super) struct StoredOutput<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    #[serde(borrow, rename = "type")]
    ty: &'a RawValue,
    sensitive: Option<bool>,
    deprecated: Option<String>,
}

#[derive(Deserialize)]
struct StoredResource<'a> {
    #[serde(default, deserialize_with = "null_as_empty")]
    module: String,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: Arc<str>,
    name: Arc<str>,
    provider: Option<String>,
    #[serde(borrow)]
    instances: Option<Vec<StoredObject<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct StoredObject<'a> {
    #[serde(default)]
    index_key: InstanceKey,
    status: Option<String>,
    deposed: Option<String>,
    provider: Option<String>,
    schema_version: Option<u64>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    attributes_flat: Option<Arc<BTreeMap<String, String>>>,
    #[serde(borrow)]
    sensitive_attributes: Option<&'a RawValue>,
    identity_schema_version: Option<u64>,
    #[serde(borrow)]
    identity: Option<&'a RawValue>,
    private: Option<String>,
    #[serde(borrow)]
    dependencies: Option<&'a RawValue>,
    create_before_destroy: Option<bool>,
    skip_destroy: Option<bool>,
}

pub(super) fn state(buffer: &Arc<String>) -> Result<State, StateError> {
    if let Some(state) = side_by_side(buffer) {
        return Ok(state);
    }
    let mut stored = match serde_json::from_str::<StoredState<'_>>(buffer) {
        Ok(stored) if stored.version == 4 => stored,
        Ok(_) => return Err(wrong_format(buffer).unwrap_or(StateError::NoVersion)),
        Err(error) => return Err(wrong_format(buffer).unwrap_or_else(|| StateError::of_json(&error))),
    };
    let mut reader = Reader::new(buffer);
    let resources = stored.resources.take().into_iter().flatten().map(|resource| reader.resource(resource));
    assemble(stored, resources.collect::<Result<_, _>>()?, buffer)
}

/// Reads a large, indented and sound file on all cores.
fn side_by_side(buffer: &Arc<String>) -> Option<State> {
    let pieces = split::cut(buffer, &split::RESOURCES)?;
    let frame = serde_json::from_str(&pieces.frame).ok().filter(|frame: &StoredState<'_>| frame.version == 4)?;
    let resources = pieces.items.par_iter().map_init(|| Reader::new(buffer), |reader, piece| reader.piece(piece));
    assemble(frame, resources.collect::<Option<_>>()?, buffer).ok()
}

/// Explains a file that is not in format 4 at all.
fn wrong_format(text: &str) -> Option<StateError> {
    Some(match serde_json::from_str(text) {
        Err(error) if error.is_data() => StateError::NoVersion,
        Err(error) => StateError::Syntax(error.to_string()),
        Ok(Header { encryption_version: Some(_), .. }) => StateError::Encrypted,
        Ok(Header { version: None, .. }) => StateError::NoVersion,
        Ok(Header { version: Some(4), .. }) => return None,
        Ok(Header { version: Some(format @ ..4), .. }) => StateError::OlderFormat(format),
        Ok(Header { version: Some(format), terraform_version, .. }) => {
            StateError::NewerFormat { format, writer: terraform_version.unwrap_or_else(|| "unknown".into()) }
        }
    })
}

type ReadResource = Option<(AbsResource, ResourceState)>;

/// An object, with its place in its resource.
struct ReadObject {
    key: InstanceKey,
    /// Set if it names its own.
    provider: Option<ProviderConfig>,
    slot: Slot,
    object: Arc<Object>,
}

/// An object's key, and what is wrong with it.
type ObjectError = (InstanceKey, String);

fn assemble(stored: StoredState<'_>, resources: Vec<ReadResource>, text: &str) -> Result<State, StateError> {
    let mut state = State {
        lineage: stored.lineage.unwrap_or_default(),
        serial: stored.serial.unwrap_or_default(),
        check_results: stored.check_results,
        ..State::default()
    };
    let writer = stored.terraform_version.unwrap_or_default();
    if writer.trim_start_matches('v').starts_with(|c: char| !c.is_ascii_digit()) {
        return Err(StateError::at("terraform_version", format_args!("{writer:?} is not a version")));
    }
    for (name, output) in stored.outputs.into_iter().flatten() {
        let output = output.read().map_err(|problem| StateError::at(format_args!("output.{name}"), problem))?;
        state.outputs.insert(name, output);
    }
    for (addr, resource) in resources.into_iter().flatten() {
        match state.resources.entry(addr) {
            Entry::Vacant(entry) => drop(entry.insert(resource)),
            Entry::Occupied(mut entry) => {
                for (key, instance) in resource.instances {
                    if entry.get_mut().instances.insert(key.clone(), instance).is_some() {
                        return Err(StateError::at(entry.key().instance(key), "it is recorded twice"));
                    }
                }
            }
        }
    }
    state.dialect = super::author::dialect(&state, &writer, text);
    Ok(state)
}

impl StoredOutput<'_> {
    pub fn read(self) -> Result<Output, String> {
        Ok(Output {
            value: values::read_typed(self.value.map_or("null", RawValue::get), self.ty.get())?,
            sensitive: self.sensitive.unwrap_or_default(),
            deprecated: self.deprecated,
        })
    }
}

/// Turns what was parsed from `buffer` into objects, sharing what repeats.
pub(super) struct Reader<'a> {
    buffer: &'a Arc<String>,
    /// What was taken out of the piece that is being read, if it was [hollowed](split::hollow).
    members: Option<Vec<&'a str>>,
    dependency_lists: HashMap<&'a str, DependencyList>,
    dependencies: HashMap<Cow<'a, str>, Arc<ConfigResource>>,
    providers: HashMap<String, ProviderConfig>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Reader<'a> {
    pub fn new(buffer: &'a Arc<String>) -> Self {
        Self {
            buffer,
            members: None,
            dependency_lists: HashMap::new(),
            dependencies: HashMap::new(),
            providers: HashMap::new(),
        }
    }

    fn piece(&mut self, piece: &'a str) -> Option<ReadResource> {
        // Smaller resources keep the cores busy by their number.
        let is_large = piece.len() > self.buffer.len() / 8;
        let Some(pieces) = is_large.then(|| split::cut(piece, &split::OBJECTS)).flatten() else {
            let frame = self.hollow(piece)?;
            return self.resource(serde_json::from_str(&frame).ok()?).ok();
        };
        let read = |reader: &mut Self, piece: &&'a str| {
            let frame = reader.hollow(piece)?;
            reader.placed_object(serde_json::from_str(&frame).ok()?).ok()
        };
        let objects = pieces.items.par_iter().with_min_len(64).map_init(|| Self::new(self.buffer), read);
        let objects = objects.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        self.gather(serde_json::from_str(&pieces.frame).ok()?, Ok(objects)).ok()
    }

    /// Gives the frame of a piece, and keeps what was taken out of it.
    fn hollow(&mut self, piece: &'a str) -> Option<String> {
        let split::Hollowed { frame, members } = split::hollow(piece)?;
        self.members = Some(members);
        Some(frame)
    }

    /// Where a bulky member lies in the buffer.
    fn locate(&self, raw: &RawValue) -> Result<Range<usize>, String> {
        let text = match &self.members {
            Some(members) => raw.get().parse().ok().and_then(|index: usize| members.get(index).copied()),
            None => Some(raw.get()),
        };
        let text = text.ok_or("it is not laid out as usual")?;
        let start = text.as_ptr().addr() - self.buffer.as_ptr().addr();
        Ok(start..start + text.len())
    }

    fn resource(&mut self, mut stored: StoredResource<'_>) -> Result<ReadResource, StateError> {
        let objects = stored.instances.take().unwrap_or_default().into_iter();
        let objects = objects.map(|object| self.placed_object(object)).collect();
        self.gather(stored, objects)
    }

    fn placed_object(&mut self, mut stored: StoredObject<'_>) -> Result<ReadObject, ObjectError> {
        let (key, provider) = (std::mem::take(&mut stored.index_key), self.provider(stored.provider.take()));
        match provider.and_then(|provider| Ok((provider, self.object(stored)?))) {
            Ok((provider, (slot, object))) => Ok(ReadObject { key, provider, slot, object: Arc::new(object) }),
            Err(problem) => Err((key, problem)),
        }
    }

    /// Gives nothing for a resource without objects.
    fn gather(
        &mut self,
        stored: StoredResource<'_>,
        objects: Result<Vec<ReadObject>, ObjectError>,
    ) -> Result<ReadResource, StateError> {
        let resource = Resource::new(stored.mode, stored.type_name, stored.name);
        let module = stored.module.parse().map_err(|error| StateError::at(&resource, error))?;
        let addr = AbsResource { module, resource };
        let shared = self.provider(stored.provider).map_err(|problem| StateError::at(&addr, problem))?;
        let fail = |key: InstanceKey, problem: &str| StateError::at(addr.instance(key), problem);
        let mut objects = objects.map_err(|(key, problem)| fail(key, &problem))?;
        let first_provider = objects.first().and_then(|first| first.provider.as_ref().or(shared.as_ref()));
        let provider = first_provider.map(|provider| provider.with_key(InstanceKey::None));

        // A map that is built at once has full nodes, and so has each clone of the state.
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        let mut instances: Vec<(InstanceKey, InstanceState)> = Vec::with_capacity(objects.len());
        for ReadObject { key, provider, slot, object } in objects {
            let Some(provider) = provider.as_ref().or(shared.as_ref()) else {
                return Err(fail(key, "it names no provider"));
            };
            let (key, mut instance) = instances.pop_if(|(last, _)| *last == key).unwrap_or((key, Default::default()));
            instance.provider_key = provider.key.clone();
            if instance.set(slot, Some(object)).is_some() {
                return Err(fail(key, "it is recorded twice"));
            }
            instances.push((key, instance));
        }
        Ok(provider.map(|provider| (addr, ResourceState { provider, instances: instances.into_iter().collect() })))
    }

    fn provider(&mut self, text: Option<String>) -> Result<Option<ProviderConfig>, String> {
        let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
        if let Some(provider) = self.providers.get(&text) {
            return Ok(Some(provider.clone()));
        }
        let provider = text.parse::<ProviderConfig>().map_err(|error| error.to_string())?;
        self.providers.insert(text, provider.clone());
        Ok(Some(provider))
    }

    pub fn object(&mut self, stored: StoredObject<'_>) -> Result<(Slot, Object), String> {
        let json = |raw| self.locate(raw).map(|range| Attributes::Json(JsonText::within(self.buffer, range)));
        let attributes = match (stored.attributes, stored.attributes_flat) {
            (Some(raw), _) => json(raw)?,
            (None, Some(flat)) => Attributes::Flat(flat),
            (None, None) => Attributes::Json(JsonText::new("{}".into()).map_err(|error| error.to_string())?),
        };
        let object = Object {
            tainted: match stored.status.as_deref() {
                None | Some("") => false,
                Some("tainted") => true,
                Some(other) => return Err(format!("its status {other:?} is not known")),
            },
            schema_version: stored.schema_version.unwrap_or_default(),
            attributes,
            sensitive_paths: values::read_paths(stored.sensitive_attributes.map_or("[]", RawValue::get))?,
            identity_schema_version: stored.identity_schema_version.unwrap_or_default(),
            identity: stored.identity.map(json).transpose()?,
            private: BASE64_STANDARD
                .decode(stored.private.unwrap_or_default())
                .map_err(|_| "\"private\" is not base64")?,
            dependencies: stored.dependencies.map(|raw| self.dependencies(raw)).transpose()?.unwrap_or_default(),
            create_before_destroy: stored.create_before_destroy.unwrap_or_default(),
            skip_destroy: stored.skip_destroy.unwrap_or_default(),
        };
        let slot = stored.deposed.filter(|key| !key.is_empty()).map(|key| key.parse()).transpose();
        Ok((slot.map_err(|error: crate::addr::AddrError| error.to_string())?, object))
    }

    fn dependencies(&mut self, raw: &RawValue) -> Result<DependencyList, String> {
        let buffer: &'a str = self.buffer;
        let json = &buffer[self.locate(raw)?];
        if let Some(list) = self.dependency_lists.get(json) {
            return Ok(list.clone());
        }
        let texts: Vec<Text<'a>> =
            serde_json::from_str(json).map_err(|_| "\"dependencies\" is not a list of strings")?;
        let list: Arc<[_]> = texts.into_iter().map(|text| self.dependency(text.0)).collect::<Result<_, _>>()?;
        self.dependency_lists.insert(json, list.clone());
        Ok(list)
    }

    fn dependency(&mut self, text: Cow<'a, str>) -> Result<Arc<ConfigResource>, String> {
        if let Some(dependency) = self.dependencies.get(&text) {
            return Ok(dependency.clone());
        }
        // Terraform 0.12 left module keys in.
        let dependency = Arc::new(text.parse::<AbsResource>().map_err(|error| error.to_string())?.config());
        self.dependencies.insert(text, dependency.clone());
        Ok(dependency)
    }
}

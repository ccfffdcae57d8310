//! The tree of modules and resources that a state and a plan's planned values share.

use std::collections::{BTreeMap, HashMap};

use ferrosol_model::addr::{AbsInstance, ModuleInstance, ProviderSource};

use super::Json;

#[derive(Default)]
struct Node<'a> {
    resources: Vec<&'a str>,
    children: BTreeMap<String, ModuleInstance>,
}

/// Writes `root_module` from finished resource objects, which keep their order within a module.
pub(super) fn write<'a>(json: &mut Json, resources: impl Iterator<Item = (&'a ModuleInstance, &'a str)>) {
    let mut tree: HashMap<ModuleInstance, Node<'a>> = HashMap::new();
    for (module, resource) in resources {
        let node = tree.entry(module.clone()).or_default();
        node.resources.push(resource);
        if node.resources.len() == 1 {
            let mut child = module.clone();
            while let Some(parent) = child.parent() {
                tree.entry(parent.clone()).or_default().children.insert(child.to_string(), child);
                child = parent;
            }
        }
    }
    write_module(json.key("root_module"), &tree, &ModuleInstance::root());
}

fn write_module(json: &mut Json, tree: &HashMap<ModuleInstance, Node<'_>>, module: &ModuleInstance) {
    json.object(|json| {
        let Some(node) = tree.get(module) else { return };
        json.list("resources", &node.resources, |json, resource| json.raw(resource));
        json.optional("address", Some(module).filter(|module| !module.is_root()));
        if !node.children.is_empty() {
            json.key("child_modules").array(node.children.values(), |json, child| write_module(json, tree, child));
        }
    });
}

/// The members that name a resource instance, after its address.
pub(super) fn write_name(json: &mut Json, address: &AbsInstance, provider: &ProviderSource) {
    json.key("mode").string(address.resource.mode.as_str());
    json.key("type").string(&address.resource.type_name);
    json.key("name").string(&address.resource.name);
    json.instance_key("index", &address.key);
    json.key("provider_name").text(provider);
}

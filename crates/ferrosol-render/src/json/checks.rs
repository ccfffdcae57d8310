//! The `checks` member of a plan or a state.

use ferrosol_model::addr::{AbsInstance, ConfigResource};
use ferrosol_model::state::{CheckKind, CheckObject, CheckResult};

use super::Json;

pub(super) fn write(json: &mut Json, results: &[CheckResult]) {
    let mut results: Vec<_> = results.iter().collect();
    results.sort_by_key(|result| &result.config_addr);
    json.list("checks", &results, |json, result| {
        json.object(|json| {
            json.key("address").object(|json| write_declaration(json, result));
            json.key("status").string(result.status.as_str());
            let mut objects: Vec<_> = result.objects.iter().collect();
            objects.sort_by_key(|object| &object.object_addr);
            json.list("instances", &objects, |json, object| {
                json.object(|json| write_instance(json, result.kind, object))
            });
        });
    });
}

fn write_declaration(json: &mut Json, result: &CheckResult) {
    json.key("kind").string(if result.kind == CheckKind::Output { "output_value" } else { result.kind.as_str() });
    let resource = result.config_addr.parse::<ConfigResource>().ok().filter(|_| result.kind == CheckKind::Resource);
    if let Some(ConfigResource { module, resource }) = &resource {
        json.key("mode").string(resource.mode.as_str());
        json.optional("module", Some(module).filter(|module| !module.is_root()));
    } else {
        json.optional("module", module_of(&result.config_addr));
    }
    json.optional("name", result.config_addr.rsplit('.').next());
    json.key("to_display").string(&result.config_addr);
    json.optional("type", resource.map(|declared| declared.resource.type_name.clone()));
}

fn write_instance(json: &mut Json, kind: CheckKind, object: &CheckObject) {
    json.key("address").object(|json| {
        match object.object_addr.parse::<AbsInstance>().ok().filter(|_| kind == CheckKind::Resource) {
            Some(instance) => {
                json.instance_key("instance_key", &instance.key);
                json.optional("module", Some(&instance.module).filter(|module| !module.is_root()));
            }
            None => json.optional("module", module_of(&object.object_addr)),
        }
        json.key("to_display").string(&object.object_addr);
    });
    json.key("status").string(object.status.as_str());
    let mut messages: Vec<_> = object.failure_messages.iter().collect();
    messages.sort();
    json.list("problems", &messages, |json, message| json.object(|json| json.key("message").string(message)));
}

/// What precedes the last two names of an address such as `module.a.output.b`.
fn module_of(address: &str) -> Option<&str> {
    address.rsplitn(3, '.').nth(2)
}

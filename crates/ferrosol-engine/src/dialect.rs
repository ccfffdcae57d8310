//! Which peer to follow where the two read the same configuration differently.

use ferrosol_model::addr::ProviderSource;
use ferrosol_model::state::State;

/// Whether a state has providers from OpenTofu's registry, the only trace that it keeps of who wrote it.
pub fn is_from_opentofu(state: &State) -> bool {
    state.resources.values().any(|resource| &*resource.provider.source.host == ProviderSource::OPENTOFU_HOST)
}

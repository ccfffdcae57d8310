//! The limit on a value that is stored and printed. One that stays in expressions shares its parts, and may be larger.

use ferrosol_hcl::Diagnostic;
use ferrosol_value::Value;

const MAX_STORED_ELEMENTS: usize = 2_000_000;

/// Refuses a root output, or the arguments of one object, if writing them out would exhaust the memory.
pub fn check_storable(value: &Value) -> Result<(), Diagnostic> {
    // Each element adds to the size, so most values need no count.
    if value.size() <= MAX_STORED_ELEMENTS as u64 {
        return Ok(());
    }
    let (mut count, mut pending) = (0, vec![value]);
    while let Some(next) = pending.pop() {
        count += next.members().len();
        if count > MAX_STORED_ELEMENTS {
            let detail = format!("A value that is stored may have at most {MAX_STORED_ELEMENTS} elements in all.");
            return Err(
                Diagnostic::error("Value is too large", detail).with_hint("Keep only the parts that are needed.")
            );
        }
        pending.extend(next.members());
    }
    Ok(())
}

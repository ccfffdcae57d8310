//! Provider schemas and the object-change rules.

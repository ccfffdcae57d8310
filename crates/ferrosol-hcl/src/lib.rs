//! Spans, diagnostics, and the HCL parser and formatter.

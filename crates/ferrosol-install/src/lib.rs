//! Installing providers and modules.

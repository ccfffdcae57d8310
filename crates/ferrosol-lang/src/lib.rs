//! Configuration: modules and their declarations.

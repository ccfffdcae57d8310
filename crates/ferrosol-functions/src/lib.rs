//! The built-in functions of the configuration language.

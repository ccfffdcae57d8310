//! Types, values, numbers, unknowns, marks, conversion and codecs.

//! Compiled expressions and their evaluator.

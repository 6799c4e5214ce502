//! The evaluators, and the interpreter that runs them.

mod evaluators;

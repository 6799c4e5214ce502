//! The rules that come with the compiler. The engine knows no pass, so those that passes have written in Rust join here.

use crate::lower::integers;
use crate::rewrite::{LoweringRules, Rewriting};

impl Default for Rewriting {
    fn default() -> Rewriting {
        Rewriting::new(LoweringRules { list: || integers::rules().collect(), examples: integers::examples })
    }
}

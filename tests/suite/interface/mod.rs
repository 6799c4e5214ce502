//! What a module declares: execution modes, decorations, requirements, and instructions too long for one.

#![cfg(feature = "llvm")]

mod long_composites;
mod metadata;
mod profiles;

use spirula::Target;

use crate::support::{self, Assembly, HEADER};

fn refusal(target: &Target, text: &str) -> String {
    support::refusal(target, format!("{HEADER}{text}")).to_string()
}

#[track_caller]
fn assert_has(assembly: &Assembly, patterns: &[&str]) {
    for pattern in patterns {
        assert!(assembly.has(pattern), "no `{pattern}` in:\n{assembly}");
    }
}

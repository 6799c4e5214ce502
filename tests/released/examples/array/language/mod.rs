//! A language of element-wise expressions over arrays of integers.

mod dialect;
mod lower;
mod parser;

use spirula::passes::{Pass, rewrite};
use spirula::{Compiler, Placement, Result};

/// True of integers that wrap, which `rules check` tests with the dialect's evaluator.
const RULES: &str = "(rule factor (array.add (array.mul ?a ?b) (array.mul ?a ?c)) (array.mul ?a (array.add ?b ?c)))";

/// Teaches `compiler` the language.
pub fn extend(compiler: Compiler) -> Result<Compiler> {
    let mut rewriting = compiler.rewriting().clone();
    rewriting.add_rules("array.rules", RULES, &[&dialect::DIALECT])?;
    Ok(compiler
        .with_front_end("array", parser::parse)
        .with_dialect(&dialect::DIALECT)
        .with_rewriting(rewriting)
        .with_pass(Placement::First, Pass::new("array-elements", lower::elements))
        .with_pass(Placement::After("array-elements"), Pass::new("array-loops", lower::loops))
        .with_pass(Placement::After("array-loops"), rewrite::pass("array-algebra"))
        .with_pass(Placement::After("array-algebra"), Pass::new("array-arithmetic", lower::arithmetic)))
}

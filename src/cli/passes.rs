//! `passes`.

use spirula_passes::{Construct, Pass};

use super::arguments::Passes;
use super::{files, settings};
use crate::{Compiler, Result};

pub(super) fn list(mut compiler: Compiler, arguments: &Passes) -> Result<()> {
    if let Some(level) = arguments.level {
        compiler = compiler.with_optimization_level(level);
    }
    let compiler = settings::configure_target(compiler, &arguments.target)?;
    let pipeline = compiler.pipeline(&compiler.target().cloned().unwrap_or_default())?;
    let describe = |pass: &Pass| if arguments.contracts { with_contract(pass) } else { pass.name().into() };
    files::print_lines(pipeline.passes().iter().map(describe))
}

fn with_contract(pass: &Pass) -> String {
    let needs = pass.needs().map(Construct::description).map(|what| format!("\n  needs no {what}"));
    let removes = pass.removes().map(Construct::description).map(|what| format!("\n  removes {what}"));
    format!("{}{}{}", pass.name(), pass.options(), needs.chain(removes).collect::<String>())
}

//! `rules list` and `rules check`.

use spirula_passes::rewrite::{Checking, Verdict};

use super::arguments::Rules;
use super::{Status, files, settings};
use crate::{Compiler, Result};

pub(super) fn run(compiler: &Compiler, command: Rules) -> Result<Status> {
    match command {
        Rules::List { files: paths } => {
            files::print_lines(settings::read_rules(compiler, &paths)?.list())?;
            Ok(Status::Success)
        }
        Rules::Check { files: paths, solver, no_solver } => {
            let mut checking = Checking::default();
            checking.built_in = paths.is_empty();
            checking.solver = solver.or(checking.solver).filter(|_| !no_solver);
            let reports = settings::read_rules(compiler, &paths)?.check(&checking)?;
            files::print_lines(&reports)?;
            let is_refuted = reports.iter().any(|report| report.verdict == Verdict::Refuted);
            Ok(if is_refuted { Status::Refused } else { Status::Success })
        }
    }
}

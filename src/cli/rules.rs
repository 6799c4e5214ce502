//! `rules list` and `rules check`.

use spirula_passes::rewrite::{Checking, Report, Verdict};

use super::arguments::{Required, Rules};
use super::{Status, files, settings};
use crate::{Compiler, Note, NoteKind, Result};

pub(super) fn run(compiler: &Compiler, command: Rules) -> Result<Status> {
    match command {
        Rules::List { files: paths } => {
            files::print_lines(settings::read_rules(compiler, &paths)?.list())?;
            Ok(Status::Success)
        }
        Rules::Check { files: paths, solver, no_solver, require } => {
            let mut checking = Checking::default();
            checking.built_in = paths.is_empty();
            checking.solver = solver.or(checking.solver).filter(|_| !no_solver);
            let reports = settings::read_rules(compiler, &paths)?.check(&checking)?;
            files::print_lines(&reports)?;
            Ok(conclude(&reports, require))
        }
    }
}

/// Warns of the rules that could not be checked, and refuses those whose verdict is too weak.
fn conclude(reports: &[Report], required: Option<Required>) -> Status {
    for report in reports.iter().filter(|report| report.verdict == Verdict::Unchecked) {
        let message = format!("the rule `{}` is unchecked: {}", report.name, report.detail);
        files::report(Note::new(NoteKind::Warning, None, message));
    }
    let least = match required {
        None => Verdict::Unchecked,
        Some(Required::Tested) => Verdict::Tested,
        Some(Required::Proved) => Verdict::Proved,
    };
    let too_weak: Vec<&str> =
        reports.iter().filter(|report| report.verdict < least).map(|report| report.name.as_str()).collect();
    if too_weak.is_empty() {
        return Status::Success;
    }
    if required.is_some() {
        files::report(format_args!("error: these rules are not {least}: {}", too_weak.join(", ")));
    }
    Status::Refused
}

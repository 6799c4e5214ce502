//! Chooses instructions and simplifies, by applying rules.
//!
//! Rules offer other forms of an expression, and the target's costs choose among them. After the pass `rewrite` no pure
//! operation is left that the target lacks or avoids, unless it has no legal form at all.
//!
//! ```text
//! %p = spv.FMul contract %a, %b
//! %s = spv.FAdd contract %p, %c    →    %s = spv.FmaKHR contract %a, %b, %c
//! ```
//!
//! A `sweep` walks each function in order. Where a rule matches the `view` of it, a window is `cut` out, the engine
//! chooses a form, and `replace` builds that.

mod cut;
mod near_misses;
mod replace;
mod sweep;
mod trees;
mod view;

use spirula_core::{Attribute, Context, Module, Result};

use crate::manager::driver::for_each_body;
use crate::manager::{Pass, Session};
use crate::note::{Note, NoteKind};
use crate::rewrite::library::Entry;
use crate::rewrite::{Engine, RuleStage, Settings, SplitPrice};

/// The module attribute that says that a [`pass`] has run.
const REWRITTEN_EARLY: &str = "spirula.rewritten_early";

/// The module attribute that lists the added rules, and those asked about, that have applied in any pass.
const RULES_APPLIED: &str = "spirula.rules_applied";

/// A pass called `name` that applies the added rules, and folds constants, whatever the target has.
///
/// The built-in `rewrite` pass runs after lowering. Put this one before the lowering of your own dialect, so that rules
/// over its pure operations find them.
pub fn pass(name: &'static str) -> Pass {
    Pass::new(name, |module, session| {
        module.attributes = module.context().with(module.attributes, REWRITTEN_EARLY, Attribute::UNIT);
        run(module, session, RuleStage::BeforeLowering)
    })
}

/// Applies the added rules and the simplifications to integers that are about to be split, at the costs of `price`.
pub(crate) fn before_splitting(module: &mut Module, session: &Session<'_>, price: SplitPrice<'_>) -> Result<()> {
    run(module, session, RuleStage::BeforeSplitting(price))
}

/// The pass `rewrite`.
pub(crate) fn choose_instructions(module: &mut Module, session: &Session<'_>) -> Result<()> {
    run(module, session, RuleStage::Final)?;
    note_unused_rules(module, session);
    Ok(())
}

/// An engine with all rules, for a pass that asks it for the forms of single operations and then calls [`finish`].
pub(crate) fn engine_for<'a>(cx: &'a Context, session: &Session<'a>) -> Result<Engine<'a>> {
    Engine::new(cx, settings(session), RuleStage::Final)
}

fn settings<'a>(session: &Session<'a>) -> Settings<'a> {
    let Session { target, rewriting, optimize, explain, .. } = *session;
    Settings { target, rewriting, optimize, explain }
}

fn run(module: &mut Module, session: &Session<'_>, stage: RuleStage<'_>) -> Result<()> {
    let cx = module.context().clone();
    let optimize = session.optimize && session.has_default_floats(module);
    let engine = Engine::new(&cx, Settings { optimize, ..settings(session) }, stage)?;
    for_each_body(module, session, |scope, body| sweep::rewrite_body(&engine, scope, body))?;
    finish(&engine, module, session);
    if engine.has_added_rules() {
        // Inference does not know all that an operation asks of its operands.
        let help = "an added rule may have made this operation; `--explain` shows which rules apply";
        spirula_core::verify(module).map_err(|error| error.with_help(help))?;
    }
    Ok(())
}

/// Passes on what `engine` has to tell, and records in `module` which of the user's rules have applied.
pub(crate) fn finish(engine: &Engine<'_>, module: &mut Module, session: &Session<'_>) {
    let journal = engine.take_journal();
    journal.notes.into_iter().for_each(|note| session.note(note));
    if session.explain && !journal.counts.is_empty() {
        let lines: String = journal.counts.iter().map(|(rule, count)| format!("\n{count:>8}  {rule}")).collect();
        session.note(Note::new(NoteKind::Explanation, None, format!("rewrites by rule:{lines}")));
    }
    let added = session.rewriting.added().map(Entry::name);
    for name in added.chain(session.rewriting.watched().map(|(name, _)| name)) {
        if journal.counts.contains_key(name) && !has_applied(module, name) {
            module.attributes = engine.cx.with_item(module.attributes, RULES_APPLIED, engine.cx.str_attribute(name));
        }
    }
}

fn has_applied(module: &Module, rule: &str) -> bool {
    let cx = module.context();
    cx.get_items(module.attributes, RULES_APPLIED).iter().any(|&name| cx.as_str(name) == Some(rule))
}

/// Tells of each added rule that has applied in no pass, and gives each `why_not` its last word.
fn note_unused_rules(module: &Module, session: &Session<'_>) {
    let rewriting = session.rewriting;
    let had_early_pass = module.context().get(module.attributes, REWRITTEN_EARLY).is_some();
    let is_lowered = |root: &str| spirula_spv::DIALECTS.iter().all(|dialect| dialect.find(root).is_none());
    let is_enabled = |name: &str| session.rewriting.applies_for(session.target, name);
    let is_watched = |name: &str| rewriting.watched().any(|(watched, _)| watched == name);
    for entry in rewriting.added() {
        let (name, root) = (entry.name(), entry.root);
        if is_lowered(root) && !had_early_pass {
            let message = format!(
                "the rule `{name}` cannot apply, because `{root}` is lowered before rules run; write it over `spv` \
                 operations, or add `rewrite::pass` to the pipeline"
            );
            session.note(Note::new(NoteKind::Warning, Some(entry.place()), message));
        } else if !entry.is_ban && is_enabled(name) && !is_watched(name) && !has_applied(module, name) {
            let message = format!("the rule `{name}` never applied; `--why-not {name}` says what stopped it");
            session.note(Note::new(NoteKind::Remark, Some(entry.place()), message));
        }
    }
    for (name, entry) in rewriting.watched() {
        let outcome = match entry {
            _ if !is_enabled(name) => "is turned off".to_owned(),
            Some(entry) if entry.is_ban => continue,
            _ if has_applied(module, name) => "applied; `--explain` says where".to_owned(),
            Some(entry) => format!("never applied; it starts from `{}`", entry.root),
            None => "never applied".to_owned(),
        };
        session.note(Note::new(NoteKind::Explanation, entry.map(Entry::place), format!("the rule `{name}` {outcome}")));
    }
}

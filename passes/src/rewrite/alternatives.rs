//! The forms that rules offer for one operation, each one step away from it.
//!
//! This is an e-graph with a single class that has several nodes. The forms share their parts and are simplified as
//! they are built, but no rule is applied inside them: whoever asks prices their operations in the same way.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Builder, Context, Error, Flags, OpKind, Region, Result, Traits, Type, Value};
use spirula_spv as spv;

use super::engine::Engine;
use super::form::{OperandSummary, Step};
use super::library::{BUILT_IN, Entry, Purpose};
use super::procedures::{self, Expansion, HelperSource, Procedure};
use super::simplifier::{Pending, Simplifier};
use crate::analysis::KnownBits;

/// An operation on scalars, and what may be assumed of its operands.
pub(crate) struct Subject {
    pub(crate) kind: OpKind,
    pub(crate) result: Type,
    pub(crate) operands: Vec<OperandSummary>,
    /// Whether its first two operands are one value.
    pub(crate) has_twins: bool,
    /// The position of an operand that the loop around it does not change.
    pub(crate) invariant: Option<usize>,
}

impl Subject {
    /// It as an expression.
    pub(crate) fn steps(&self) -> Vec<Step> {
        let leaf = |(position, operand): (u32, &OperandSummary)| {
            let index = if self.has_twins && position == 1 { 0 } else { position };
            operand.constant.map_or(Step::Input { index, ty: operand.ty }, Step::Constant)
        };
        let operands = (0..self.operands.len() as u32).collect();
        let root = Step::Op { kind: self.kind, flags: Flags::empty(), ty: self.result, operands };
        (0..).zip(&self.operands).map(leaf).chain([root]).collect()
    }
}

/// Which rules are asked.
#[derive(Clone, Copy)]
pub(crate) struct RuleSets {
    pub(crate) added: bool,
    /// The built-in ones that restate an operation at its own width.
    pub(crate) restating: bool,
    /// The built-in ones that split it.
    pub(crate) splitting: bool,
}

/// One rule's form.
pub(crate) struct Alternative {
    pub(crate) rule: String,
    pub(crate) is_added: bool,
    /// Each after its operands. The last is the result.
    pub(crate) steps: Vec<Step>,
    /// For each step.
    pub(crate) known: Vec<KnownBits>,
    /// The functions that its steps call.
    pub(crate) helpers: Vec<HelperSource>,
}

impl<'a> Engine<'a> {
    /// The forms of `subject`, in the order of their rules.
    pub(crate) fn alternatives(
        &'a self,
        subject: &Subject,
        limb_width: u32,
        sets: RuleSets,
    ) -> Result<Vec<Alternative>> {
        let (cx, simplifier, mut body) = (self.cx, Simplifier::new(self, limb_width), Body::default());
        let operands = declare_operands(&mut body, &simplifier, subject);
        let block = body.blocks(Region::ROOT)[0];
        let mut builder = Builder::new(cx, &mut body, Region::ROOT, block);
        let invariant = subject.invariant.map(|position| operands[position]);
        let root = Pending { kind: subject.kind, ty: subject.result, operands: &operands, invariant };
        let mut alternatives = Vec::new();
        for entry in self.text_rules(subject.kind, sets) {
            if let Some(result) = simplifier.apply(&mut builder, entry.rule()?, root, 0) {
                let (steps, known) = steps_of(cx, builder.body, &simplifier, result, entry.name())?;
                let (rule, is_added) = (entry.name().to_owned(), entry.purpose() == Purpose::Added);
                alternatives.push(Alternative { rule, is_added, steps, known, helpers: Vec::new() });
            }
        }
        for (procedure, is_added) in self.procedures(subject.kind, sets) {
            let known = |value| simplifier.known(value);
            let expanded = simplifier.with_code(&mut builder, |code| {
                let expansion = Expansion::new(code, subject.kind, subject.result, &operands, limb_width, &known);
                let result = procedure.expand(&expansion)?;
                Some((result.value, expansion.into_helpers()))
            });
            let Some((result, helpers)) = expanded else { continue };
            if builder.type_of(result) != subject.result || builder.block() != block {
                return Err(misbuilt(procedure.name()));
            }
            let (steps, known) = steps_of(cx, builder.body, &simplifier, result, procedure.name())?;
            alternatives.push(Alternative { rule: procedure.name().to_owned(), is_added, steps, known, helpers });
        }
        Ok(alternatives)
    }

    /// Whether an added rule or procedure could offer a form for any operation.
    pub(crate) fn has_added_forms(&self) -> bool {
        self.has_added_rules() || !self.rewriting.procedures.is_empty()
    }

    fn text_rules(&self, kind: OpKind, sets: RuleSets) -> impl Iterator<Item = &'a Entry> {
        let is_wanted = move |purpose| match purpose {
            Purpose::Splitting => sets.splitting,
            Purpose::Simplification => false,
            Purpose::Identity => sets.restating,
            _ => sets.restating && self.uses_rules_for(purpose),
        };
        let built_in = BUILT_IN.iter().filter(move |file| is_wanted(file.0)).flat_map(|file| file.1.iter());
        let (rewriting, name) = (self.rewriting, self.cx.info(kind).name());
        let entries = rewriting.added().filter(move |_| sets.added).chain(built_in);
        entries.filter(move |entry| entry.root == name && !entry.is_ban && self.is_enabled(entry.name()))
    }

    /// Each with whether it was added.
    fn procedures(&self, kind: OpKind, sets: RuleSets) -> impl Iterator<Item = (&'a dyn Procedure, bool)> {
        let rewriting = self.rewriting;
        let added = rewriting.procedures.iter().filter(move |_| sets.added).map(|procedure| (&**procedure, true));
        let built_in = procedures::built_in().filter(move |_| sets.splitting).map(|procedure| (procedure, false));
        added.chain(built_in).filter(move |(rule, _)| rule.roots().contains(&kind) && self.is_enabled(rule.name()))
    }
}

/// Gives `body` a block with an argument for each operand, and gives the values that rules see in their places.
fn declare_operands(body: &mut Body, simplifier: &Simplifier<'_>, subject: &Subject) -> SmallVec<[Value; 4]> {
    let block = body.create_block(&[]);
    body.blocks_mut(Region::ROOT).push(block);
    let mut operands = SmallVec::new();
    for operand in &subject.operands {
        let argument = body.add_argument(block, operand.ty);
        simplifier.assume(argument, &operand.known);
        operands.push(operand.constant.unwrap_or(argument));
    }
    if subject.has_twins {
        operands[1] = operands[0];
    }
    operands
}

/// The steps that `result` needs, and the known bits of each.
fn steps_of(
    cx: &Context,
    body: &Body,
    simplifier: &Simplifier<'_>,
    result: Value,
    rule: &str,
) -> Result<(Vec<Step>, Vec<KnownBits>)> {
    let (mut steps, mut known, mut positions) = (Vec::new(), Vec::new(), FxHashMap::<Value, u32>::default());
    let mut pending = vec![result];
    while let Some(&value) = pending.last() {
        let op = body.defining_op(value);
        let operands = op.map_or(&[][..], |op| body.operands(op));
        if let Some(&next) = operands.iter().find(|operand| !positions.contains_key(operand)) {
            pending.push(next);
            continue;
        }
        let ty = body.type_of(cx, value);
        steps.push(match (op.map(|op| body.kind(op)), value.local_index()) {
            (Some(kind), _) if kind == spv::FunctionCall || cx.has_traits(kind, Traits::PURE) => {
                let operands = operands.iter().map(|operand| positions[operand]).collect();
                Step::Op { kind, flags: Flags::empty(), ty, operands }
            }
            (None, Some(index)) if index < body.parameters().len() => Step::Input { index: index as u32, ty },
            (None, None) => Step::Constant(value),
            _ => return Err(misbuilt(rule)),
        });
        positions.insert(value, known.len() as u32);
        known.push(simplifier.known(value));
        pending.pop();
    }
    Ok((steps, known))
}

fn misbuilt(rule: &str) -> Error {
    Error::invalid(format!("the rule `{rule}` did not give a pure expression of the operation's type"))
        .with_help("put branches and loops in a helper function, with `Expansion::call`")
}

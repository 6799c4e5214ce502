//! A rule's right side at one match, and the building of it.

use smallvec::SmallVec;
use spirula_core::{Context, Flags, OpKind, Type, Value};
use spirula_spv as spv;

use super::condition::Bindings;
use super::{Literal, Pattern, Rule};
use crate::rewrite::matcher::{Match, Terms};

/// Where right sides are built.
pub(crate) trait Forms {
    type Term: Copy;

    fn make_constant(&mut self, value: Value) -> Self::Term;
    fn make_operation(
        &mut self,
        kind: OpKind,
        flags: Flags,
        ty: Type,
        operands: SmallVec<[Self::Term; 3]>,
    ) -> Self::Term;
}

/// What a match makes of a node of the right side.
enum Resolved {
    Constant(Value),
    Operation(Type),
    /// A conversion to the type that its operand has.
    Operand,
}

/// All that a right side needs from a match, but for the terms that were bound.
pub(crate) struct RightSide {
    nodes: SmallVec<[Resolved; 8]>,
    inherited: Flags,
}

impl Rule {
    /// `None` if a type or a constant of the right side does not exist for this match.
    pub(crate) fn right_side<T: Terms>(&self, found: &Match<'_, T>) -> Option<RightSide> {
        let cx = found.cx();
        let mut types: SmallVec<[Type; 16]> = (0..=self.left).map(|node| found.type_of(node)).collect();
        let mut nodes = SmallVec::new();
        for (node, pattern) in self.nodes.iter().enumerate().skip(self.left + 1) {
            let ty = self.type_of(node, found)?;
            types.push(ty);
            nodes.push(match pattern {
                Pattern::Literal(literal) => Resolved::Constant(literal.constant(cx, ty)?),
                Pattern::Computed(number) => {
                    Resolved::Constant(Literal::Integer(number.evaluate(found)?).constant(cx, ty)?)
                }
                Pattern::Op { kind, operands, .. } => match operands.first().map_or(ty, |&operand| types[operand]) {
                    source if !widths_fit(cx, *kind, source, ty) => return None,
                    source if source == ty && is_conversion(*kind) => Resolved::Operand,
                    _ => Resolved::Operation(ty),
                },
                Pattern::Variable(_) => return None,
            });
        }
        Some(RightSide { nodes, inherited: self.inherited_flags(found, &found.flags) })
    }

    /// The fast-math flags that all the left side's operations on floats have, given the `flags` of each node.
    pub(crate) fn inherited_flags(&self, bindings: &impl Bindings, flags: &[Flags]) -> Flags {
        let is_float = |&node: &usize| bindings.cx().float_kind(bindings.type_of(node)).is_some();
        let of_floats = (0..=self.left).filter_map(|node| match &self.nodes[node] {
            Pattern::Op { operands, .. } if operands.iter().any(is_float) => Some(flags[node]),
            _ => None,
        });
        of_floats.reduce(Flags::intersection).unwrap_or_default() & Flags::FAST
    }
}

impl RightSide {
    /// Builds it on the terms that are `bound` to the nodes of the left side.
    pub(crate) fn build<F: Forms>(&self, rule: &Rule, bound: &[F::Term], forms: &mut F) -> F::Term {
        let mut terms: SmallVec<[F::Term; 16]> = bound.into();
        for (pattern, resolved) in rule.nodes[rule.left + 1..].iter().zip(&self.nodes) {
            let term = match (pattern, resolved) {
                (_, &Resolved::Constant(value)) => forms.make_constant(value),
                (Pattern::Op { kind, flags, inherits, operands, .. }, &Resolved::Operation(ty)) => {
                    let flags = if *inherits { *flags | self.inherited } else { *flags };
                    forms.make_operation(*kind, flags, ty, operands.iter().map(|&operand| terms[operand]).collect())
                }
                (Pattern::Op { operands, .. }, Resolved::Operand) => terms[operands[0]],
                _ => unreachable!("only an operation resolves to one, or to its operand"),
            };
            terms.push(term);
        }
        terms[rule.right.unwrap_or(rule.left)]
    }
}

/// Whether `kind` must change the type of its operand, and so stands for nothing where a rule makes it keep it.
pub(crate) fn is_conversion(kind: OpKind) -> bool {
    matches!(kind, spv::UConvert | spv::SConvert | spv::FConvert | spv::Bitcast)
}

/// Whether `kind` can make a `result` of a `source`, where that takes more than their being numbers.
pub(crate) fn widths_fit(cx: &Context, kind: OpKind, source: Type, result: Type) -> bool {
    match kind {
        spv::Bitcast => cx.scalar_width(source) == cx.scalar_width(result),
        spv::ocl::u_upsample | spv::ocl::s_upsample => {
            cx.int_width(source).map(|width| 2 * width) == cx.int_width(result)
        }
        _ => true,
    }
}

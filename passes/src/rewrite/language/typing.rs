//! Infers the type of each node of a rule from those of the values that it matches.
//!
//! A type is a lane type and a number of lanes, and each is unified on its own. Where the right side ties two nodes of
//! the left side together, the rule applies only if they agree.

use spirula_core::{Context, FloatKind, OpInfo, Result, Traits, Type, TypeKind, limits};
use spirula_spv as spv;

use super::condition::{Bindings, Expression, Property};
use super::reader::Source;
use super::{Literal, Pattern, Rule};
use spirula_spv::signature;

/// The widest integer in a rule. The steps of a product or a quotient are wider than any that a program may have.
const WIDEST: u32 = 8 * limits::INTEGER_WIDTH;

/// Sets of kinds of lane type.
pub(crate) mod class {
    pub(crate) const BOOLEAN: u8 = 1;
    pub(crate) const INTEGER: u8 = 2;
    pub(crate) const FLOAT: u8 = 4;
    pub(crate) const OTHER: u8 = 8;
    pub(crate) const NUMBER: u8 = INTEGER | FLOAT;
    pub(crate) const ANY: u8 = BOOLEAN | NUMBER | OTHER;
}

/// Where a node's lane type comes from.
#[derive(Clone, PartialEq)]
pub(crate) enum Element {
    /// It is that of this node.
    Of(usize),
    Boolean,
    Int(Expression),
    Float(FloatKind),
    /// A struct of two values like this node.
    Pair(usize),
}

pub(crate) struct Typing {
    pub(crate) element: Element,
    pub(crate) class: u8,
    /// The node of the left side that has as many lanes; `None` for a scalar.
    lanes: Option<usize>,
    /// For a node that takes any lane type, what it has in ordinary code.
    pub(crate) usual: Option<Element>,
}

impl Rule {
    /// The lane type that `element` stands for.
    pub(crate) fn element_type(&self, element: &Element, bindings: &impl Bindings) -> Option<Type> {
        let cx = bindings.cx();
        Some(match element {
            Element::Of(node) => cx.scalar_type(bindings.type_of(*node)),
            Element::Boolean => Type::BOOL,
            Element::Int(width) => cx.int_type(width.count(bindings).filter(|width| (2..=WIDEST).contains(width))?),
            Element::Float(format) => cx.intern_type(TypeKind::Float(*format)),
            Element::Pair(node) => cx.struct_type(&[self.type_of(*node, bindings)?; 2]),
        })
    }

    /// The type that `node` must have; `None` if the bindings leave it none.
    pub(crate) fn type_of(&self, node: usize, bindings: &impl Bindings) -> Option<Type> {
        let (cx, typing) = (bindings.cx(), &self.types[node]);
        let element = self.element_type(&typing.element, bindings)?;
        let like = typing.lanes.map_or(element, |other| bindings.type_of(other));
        let ty = if cx.scalar_type(like) == element { like } else { cx.shaped_like(like, element) };
        (class_of(cx, element) & typing.class != 0).then_some(ty)
    }
}

fn class_of(cx: &Context, ty: Type) -> u8 {
    match cx.type_kind(ty) {
        TypeKind::Int(1) => class::BOOLEAN,
        TypeKind::Int(_) => class::INTEGER,
        TypeKind::Float(_) => class::FLOAT,
        _ => class::OTHER,
    }
}

fn describe(set: u8) -> &'static str {
    match set {
        class::BOOLEAN => "a boolean",
        class::INTEGER => "an integer",
        class::FLOAT => "a float",
        class::NUMBER => "a number",
        _ => "a struct",
    }
}

struct Variable {
    offset: usize,
    /// The earliest node known to have the same lane type, or a step towards it. Only that node's `class` and `fixed`
    /// count.
    element: usize,
    class: u8,
    fixed: Option<Element>,
    /// The same for the number of lanes and `is_scalar`.
    lanes: usize,
    is_scalar: bool,
}

/// What holds where nothing else decides.
enum Fallback {
    Element(usize, Element),
    Lanes(usize, usize),
}

/// The constraints on the nodes that have been read so far.
pub(super) struct Inference<'a> {
    source: Source<'a>,
    variables: Vec<Variable>,
    fallbacks: Vec<Fallback>,
}

impl<'a> Inference<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Inference { source, variables: Vec::new(), fallbacks: Vec::new() }
    }

    fn leader(&self, mut node: usize, next: fn(&Variable) -> usize) -> usize {
        while next(&self.variables[node]) != node {
            node = next(&self.variables[node]);
        }
        node
    }

    /// Adds the last of `nodes`, which was written at `offset`, with its operands at `operand_offsets`.
    pub(super) fn add(&mut self, nodes: &[Pattern], offset: usize, op: Option<(&OpInfo, &[usize])>) -> Result<()> {
        let node = self.variables.len();
        let class = match nodes[node] {
            Pattern::Literal(Literal::Boolean(_)) => class::BOOLEAN,
            Pattern::Literal(Literal::Float(_)) => class::FLOAT,
            Pattern::Literal(Literal::Integer(_)) | Pattern::Computed(_) => class::NUMBER,
            _ => class::ANY,
        };
        self.variables.push(Variable { offset, element: node, class, fixed: None, lanes: node, is_scalar: false });
        let (Pattern::Op { kind, operands, .. }, Some((info, operand_offsets))) = (&nodes[node], op) else {
            return Ok(());
        };
        let is_elementwise = info.traits().contains(Traits::ELEMENTWISE);
        let parts: Vec<(usize, usize)> =
            operands.iter().copied().zip(operand_offsets.iter().copied()).chain([(node, offset)]).collect();
        match signature(*kind, info.name(), is_elementwise) {
            Some(letters) => self.apply_signature(letters.as_bytes(), &parts)?,
            None if info.traits().contains(Traits::SAME_TYPE) => {
                parts.iter().try_for_each(|&(part, offset)| self.unify(node, part, offset))?;
            }
            None if is_elementwise => parts.iter().for_each(|&(part, _)| self.unify_lanes(node, part)),
            None => {}
        }
        if let (spv::CompositeExtract, Some(members)) = (*kind, operands.first().and_then(|&of| pair_member(nodes, of)))
        {
            self.unify(node, members, offset)?;
        }
        if *kind == spv::pseudo::JoinBits {
            self.restrict(node, class::INTEGER, offset)?;
        }
        // Where no signature tells, an operation is typed like its first namesake.
        let namesake = nodes.iter().enumerate().find_map(|(index, other)| match other {
            Pattern::Op { kind: other, operands, .. } if other == kind && index != node => Some((index, operands)),
            _ => None,
        });
        if let Some((namesake, its_operands)) = namesake.filter(|_| signature(*kind, info.name(), true).is_none()) {
            for (&part, &like) in operands.iter().zip(its_operands).chain([(&node, &namesake)]) {
                self.fallbacks.extend([Fallback::Element(part, Element::Of(like)), Fallback::Lanes(part, like)]);
            }
        }
        Ok(())
    }

    /// `parts` are the operands and then the result, each with its offset.
    fn apply_signature(&mut self, letters: &[u8], parts: &[(usize, usize)]) -> Result<()> {
        let letter = |index: usize| letters[(index + letters.len()).saturating_sub(parts.len())];
        let first = |wanted: &dyn Fn(u8) -> bool| (0..parts.len()).find(|&i| wanted(letter(i))).map(|i| parts[i].0);
        let shaped = first(&|letter| letter.is_ascii_uppercase() && letter != b'C');
        for (index, &(node, offset)) in parts.iter().enumerate() {
            let capital = letter(index).to_ascii_uppercase();
            let class = match capital {
                b'I' | b'J' | b'S' | b'K' => class::INTEGER,
                b'F' | b'G' => class::FLOAT,
                b'N' | b'M' => class::NUMBER,
                b'B' | b'C' => class::BOOLEAN,
                b'P' => class::OTHER,
                b'T' => class::ANY,
                _ => continue,
            };
            self.restrict(node, class, offset)?;
            match capital {
                b'S' => self.fallbacks.push(Fallback::Element(node, Element::Of(parts[0].0))),
                b'K' => self.fallbacks.push(Fallback::Element(node, Element::Int(Expression::Number(32.into())))),
                b'P' => self.fallbacks.push(Fallback::Element(node, Element::Pair(parts[0].0))),
                _ => self.unify_elements(
                    first(&|other| other.to_ascii_uppercase() == capital).unwrap_or(node),
                    node,
                    offset,
                )?,
            }
            match (letter(index), shaped) {
                (b'C', Some(shaped)) => self.fallbacks.push(Fallback::Lanes(node, shaped)),
                (b'A'..=b'Z', Some(shaped)) => self.unify_lanes(shaped, node),
                _ => {
                    let leader = self.leader(node, |variable| variable.lanes);
                    self.variables[leader].is_scalar = true;
                }
            }
        }
        Ok(())
    }

    /// Ties the right side's root to the left side's.
    pub(super) fn unify_sides(&mut self, nodes: &[Pattern], left: usize, right: usize, offset: usize) -> Result<()> {
        if let (Some(member), Pattern::Op { kind: spv::CompositeConstruct, operands, .. }) =
            (pair_member(nodes, left), &nodes[right])
        {
            operands.iter().try_for_each(|&operand| self.unify(member, operand, offset))?;
        }
        self.unify(left, right, offset)
    }

    fn unify(&mut self, expected: usize, found: usize, offset: usize) -> Result<()> {
        self.unify_lanes(expected, found);
        self.unify_elements(expected, found, offset)
    }

    fn unify_lanes(&mut self, one: usize, other: usize) {
        let [one, other] = [one, other].map(|node| self.leader(node, |variable| variable.lanes));
        self.variables[one.max(other)].lanes = one.min(other);
        self.variables[one.min(other)].is_scalar |= self.variables[one.max(other)].is_scalar;
    }

    fn unify_elements(&mut self, expected: usize, found: usize, offset: usize) -> Result<()> {
        let [expected, found] = [expected, found].map(|node| self.leader(node, |variable| variable.element));
        self.restrict(found, self.variables[expected].class, offset)?;
        if let Some(fixed) = self.variables[expected].fixed.clone() {
            self.annotate(found, fixed, offset)?;
        }
        let Variable { class, ref fixed, .. } = self.variables[found];
        let (fixed, leader) = (fixed.clone(), expected.min(found));
        self.variables[expected.max(found)].element = leader;
        (self.variables[leader].class, self.variables[leader].fixed) = (class, fixed);
        Ok(())
    }

    fn restrict(&mut self, node: usize, expected: u8, offset: usize) -> Result<()> {
        let leader = self.leader(node, |variable| variable.element);
        let found = self.variables[leader].class;
        if found & expected == 0 {
            let help = match (expected, found) {
                (class::BOOLEAN, _) => "booleans are `true`, `false`, and the results of comparisons",
                (_, class::BOOLEAN) => "choose between numbers with `spv.Select`, or use the `spv.Logical…` operations",
                _ => "use the operation for that type, or convert the value",
            };
            let message =
                format!("the types do not fit: this is {}, and must be {}", describe(found), describe(expected));
            return Err(self.source.error(offset, message).with_help(help));
        }
        self.variables[leader].class &= expected;
        Ok(())
    }

    /// Says that the lane type of `node` is `element`.
    pub(super) fn annotate(&mut self, node: usize, element: Element, offset: usize) -> Result<()> {
        let is_integer =
            |other| self.variables[self.leader(other, |variable| variable.element)].class == class::INTEGER;
        let class = match element {
            Element::Int(Expression::Property(Property::Width, other)) if is_integer(other) => {
                return self.unify_elements(other, node, offset);
            }
            Element::Of(other) => return self.unify_elements(other, node, offset),
            Element::Boolean => class::BOOLEAN,
            Element::Int(_) => class::INTEGER,
            Element::Float(_) => class::FLOAT,
            Element::Pair(_) => class::OTHER,
        };
        self.restrict(node, class, offset)?;
        let leader = self.leader(node, |variable| variable.element);
        if *self.variables[leader].fixed.get_or_insert_with(|| element.clone()) != element {
            let error = self.source.error(offset, "the types do not fit: this value is given two different ones");
            return Err(error.with_help("convert it, or spell both types alike"));
        }
        Ok(())
    }

    /// The type of each node, given that those up to `left` are the left side's.
    pub(super) fn solve(mut self, left: usize) -> Result<Vec<Typing>> {
        let mut usual: Vec<Option<Element>> = vec![None; self.variables.len()];
        // Outer operations were read last, and their types decide those of their operands.
        for fallback in std::mem::take(&mut self.fallbacks).into_iter().rev() {
            match fallback {
                Fallback::Element(node, element) => {
                    let leader = self.leader(node, |variable| variable.element);
                    if leader <= left {
                        let is_circular = matches!(element, Element::Of(other) if {
                            let other = self.leader(other, |variable| variable.element);
                            other == leader || other > left || usual[other].is_some()
                        });
                        usual[leader] = Some(element).filter(|_| !is_circular);
                    } else if self.variables[leader].fixed.is_none() {
                        self.annotate(node, element, self.variables[node].offset)?;
                    }
                }
                Fallback::Lanes(node, like) => {
                    let leader = self.leader(node, |variable| variable.lanes);
                    if leader > left && !self.variables[leader].is_scalar {
                        self.unify_lanes(node, like);
                    }
                }
            }
        }
        let typing = |(node, usual): (usize, Option<Element>)| {
            let (leader, lanes) = (self.leader(node, |v| v.element), self.leader(node, |v| v.lanes));
            let Variable { class, ref fixed, .. } = self.variables[leader];
            let element = match fixed {
                Some(fixed) => fixed.clone(),
                None if class == class::BOOLEAN => Element::Boolean,
                None if leader <= left => Element::Of(leader),
                None => {
                    let error = self.source.error(self.variables[node].offset, "nothing tells the type of this value");
                    return Err(
                        error.with_help("write `(as TYPE …)` around it, with a type such as `i32` or `(type ?x)`")
                    );
                }
            };
            let lanes = (lanes <= left && !self.variables[lanes].is_scalar).then_some(lanes);
            Ok(Typing { element, class, lanes, usual })
        };
        usual.into_iter().enumerate().map(typing).collect()
    }
}

/// If `node` is an operation that gives a pair, a node with the type of the pair's members.
pub(crate) fn pair_member(nodes: &[Pattern], node: usize) -> Option<usize> {
    match &nodes[node] {
        Pattern::Op {
            kind: spv::IAddCarry | spv::ISubBorrow | spv::UMulExtended | spv::SMulExtended,
            operands,
            ..
        } => operands.first().copied(),
        _ => None,
    }
}

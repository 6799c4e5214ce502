//! A rule at one choice of scalar types, and perhaps of constants and known bits.

use num_bigint::{BigInt, BigUint};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Context, Flags, OpKind, Type, TypeKind, Value};
use spirula_spv as spv;

use crate::analysis::KnownBits;
use crate::rewrite::form::Step;
use crate::rewrite::language::condition::{Bindings, Expression, Feature, Operator, Property};
use crate::rewrite::language::instance::{is_conversion, widths_fit};
use crate::rewrite::language::typing::{Element, pair_member};
use crate::rewrite::language::{Given, Literal, Pattern, Rule};

/// What picks one case of a rule.
#[derive(Clone, Default)]
pub(super) struct Premises {
    /// The types of the nodes that may take any.
    pub(super) types: Vec<(usize, Type)>,
    /// The width of a limb, if not the usual one.
    pub(super) limb: Option<u32>,
    /// For an *instance*, all that is known of the values. Otherwise the case stands for whatever may be known.
    pub(super) givens: Option<Vec<(usize, Given)>>,
}

/// Two expressions over the same inputs: `right` must be defined, and equal to `left`, wherever that is defined.
#[derive(Clone)]
pub(super) struct Case<'a> {
    pub(super) cx: &'a Context,
    pub(super) label: String,
    /// For a rule, one for each of its nodes. A computed constant that the premises do not decide is an input.
    pub(super) steps: Vec<Step>,
    pub(super) types: Vec<Type>,
    pub(super) left: usize,
    pub(super) right: usize,
    pub(super) rule: Option<&'a Rule>,
    pub(super) premises: Premises,
    /// Those of the rule's conditions that the premises do not decide.
    pub(super) conditions: Vec<&'a Expression>,
    /// The variables that a proof has been split on, each with whether it is negative here.
    pub(super) signs: Vec<(usize, bool)>,
}

/// The bits of a scalar, or of a struct's or vector's members side by side, the first lowest.
pub(super) fn bit_width(cx: &Context, ty: Type) -> u32 {
    match cx.type_kind(ty) {
        TypeKind::Struct { fields, .. } => fields.iter().map(|&field| bit_width(cx, field)).sum(),
        _ => cx.scalar_width(ty).unwrap_or(0) * cx.lanes(ty).unwrap_or(1),
    }
}

/// Where member `index`, which must have type `member`, lies in the bits of the struct `ty`.
pub(super) fn member_offset(cx: &Context, ty: Type, index: Option<u64>, member: Type) -> Option<u32> {
    (cx.member_type(ty, index?)? == member).then_some(())?;
    (0..index?).map(|before| Some(bit_width(cx, cx.member_type(ty, before)?))).sum()
}

/// If `node` makes a struct, the nodes that have the types of its members.
pub(super) fn members(rule: &Rule, node: usize) -> Option<Vec<usize>> {
    match &rule.nodes[node] {
        Pattern::Op { kind: spv::CompositeConstruct, operands, .. } => Some(operands.to_vec()),
        _ => pair_member(&rule.nodes, node).map(|member| vec![member; 2]),
    }
}

/// Whether `property` depends on a value, and not only on its type.
pub(super) fn is_of_value(property: Property) -> bool {
    use Property::{IsBoolean, IsFloat, IsInteger, IsInvariant, Lanes, Mask, Width};
    !matches!(property, Width | Mask | IsInteger | IsFloat | IsBoolean | Lanes | IsInvariant)
}

impl Bindings for Case<'_> {
    fn cx(&self) -> &Context {
        self.cx
    }

    fn type_of(&self, node: usize) -> Type {
        self.types[node]
    }

    fn constant(&self, node: usize) -> Option<Value> {
        if let Pattern::Literal(literal) = &self.rule?.nodes[node] {
            return literal.constant(self.cx, self.types[node]);
        }
        if let (Some(&Step::Constant(fixed)), false) = (self.steps.get(node), self.is_instance()) {
            return Some(fixed);
        }
        self.givens(node).find_map(|given| match given {
            Given::Constant(number) => Literal::Integer(number.clone()).constant(self.cx, self.types[node]),
            _ => None,
        })
    }

    fn known(&self, node: usize) -> KnownBits {
        self.constant(node).map_or_else(|| self.given_bits(node), |value| KnownBits::of_constant(self.cx, value))
    }

    fn has(&self, _: Feature) -> bool {
        true
    }

    fn is_invariant(&self, _: usize) -> bool {
        true
    }

    fn limb_width(&self) -> u32 {
        self.premises.limb.unwrap_or(64)
    }
}

impl<'a> Case<'a> {
    /// `None` if the rule does not apply under `premises`.
    pub(super) fn of_rule(cx: &'a Context, rule: &'a Rule, premises: Premises) -> Option<Case<'a>> {
        let mut case = Case::with_left_types(cx, rule, premises)?;
        for condition in &rule.conditions {
            case.add_condition(condition)?;
        }
        for node in 0..rule.nodes.len() {
            case.types[node] = rule.type_of(node, &case).filter(|&ty| bit_width(cx, ty) > 0)?;
        }
        let flags = |node: &Pattern| if let Pattern::Op { flags, .. } = node { *flags } else { Flags::empty() };
        let inherited = rule.inherited_flags(&case, &rule.nodes.iter().map(flags).collect::<Vec<_>>());
        for (node, pattern) in rule.nodes.iter().enumerate() {
            let step = case.step(node, pattern, inherited)?;
            case.steps.push(step);
        }
        case.label = case.describe_premises(rule);
        Some(case)
    }

    /// The start of a case, which has only the types of the left side.
    pub(super) fn with_left_types(cx: &'a Context, rule: &'a Rule, premises: Premises) -> Option<Case<'a>> {
        let (types, left, right) = (vec![Type::VOID; rule.nodes.len()], rule.left, rule.right?);
        let (label, steps, conditions, signs) = Default::default();
        let mut case = Case { cx, label, steps, types, left, right, rule: Some(rule), premises, conditions, signs };
        // A type may depend on a later node's.
        for _ in 0..=left {
            let before = case.types.clone();
            (0..=left).for_each(|node| case.types[node] = case.left_type(rule, node).unwrap_or(Type::VOID));
            if case.types == before {
                break;
            }
        }
        Some(case)
    }

    fn left_type(&self, rule: &Rule, node: usize) -> Option<Type> {
        let typing = &rule.types[node];
        if let Some(&(_, ty)) = self.premises.types.iter().find(|(free, _)| *free == node) {
            return Some(ty);
        }
        match members(rule, node).filter(|_| typing.element == Element::Of(node)) {
            Some(members) => Some(self.cx.struct_type(&members.iter().map(|&of| self.types[of]).collect::<Vec<_>>())),
            None => rule.element_type(typing.usual.as_ref().unwrap_or(&typing.element), self),
        }
    }

    /// `None` if it is known to fail.
    fn add_condition(&mut self, condition: &'a Expression) -> Option<()> {
        match condition {
            _ if self.decides(condition) => condition.holds(self).then_some(())?,
            Expression::Apply(Operator::And, parts) => parts.iter().try_for_each(|part| self.add_condition(part))?,
            _ => self.conditions.push(condition),
        }
        Some(())
    }

    /// `None` if the rule does not apply with these types.
    fn step(&self, node: usize, pattern: &Pattern, inherited: Flags) -> Option<Step> {
        let (cx, ty) = (self.cx, self.types[node]);
        let is_given_constant = self.givens(node).any(|given| matches!(given, Given::Constant(_)));
        Some(match pattern {
            Pattern::Literal(_) => Step::Constant(self.constant(node)?),
            Pattern::Variable(_) if is_given_constant => Step::Constant(self.constant(node)?),
            Pattern::Computed(number) if self.decides(number) => {
                Step::Constant(Literal::Integer(number.evaluate(self)?).constant(cx, ty)?)
            }
            Pattern::Variable(_) | Pattern::Computed(_) => Step::Input { index: node as u32, ty },
            &Pattern::Op { kind, flags, inherits, ref operands, .. } => {
                let source = operands.first().map_or(ty, |&operand| self.types[operand]);
                let converts_nothing = is_conversion(kind) && source == ty && node <= self.left;
                (widths_fit(cx, kind, source, ty) && !converts_nothing).then_some(())?;
                let flags = if inherits { flags | inherited } else { flags };
                Step::Op { kind, flags, ty, operands: operands.iter().map(|&node| node as u32).collect() }
            }
        })
    }

    /// As `i128`, or for an instance `i128 (?d = 10, ?x of 100 bits)`.
    fn describe_premises(&self, rule: &Rule) -> String {
        let types: Vec<String> = self.premises.types.iter().map(|&(_, ty)| self.cx.display_type(ty)).collect();
        let types = if types.is_empty() { self.cx.display_type(self.types[0]) } else { types.join("/") };
        let number = |number: &BigInt| if number.bits() > 32 { format!("{number:#x}") } else { number.to_string() };
        let mut facts = Vec::new();
        for (node, given) in self.premises.givens.iter().flatten() {
            let name = if let Pattern::Variable(name) = &rule.nodes[*node] { name } else { "an inner value" };
            facts.push(match given {
                Given::Width(_) => continue,
                Given::Constant(value) => format!("{name} = {}", number(value)),
                Given::Bits(bits) => format!("{name} of {bits} bits"),
                Given::SignedBits(bits) => format!("{name} of {bits} signed bits"),
                Given::Ones(ones) => format!("{name} with {} set", number(ones)),
            });
        }
        facts.extend(self.premises.limb.map(|limb| format!("limbs of {limb} bits")));
        if facts.is_empty() { types } else { format!("{types} ({})", facts.join(", ")) }
    }

    /// The case that the step `right` is the step `left`.
    pub(super) fn of_steps(cx: &'a Context, label: String, steps: Vec<Step>, left: usize, right: usize) -> Case<'a> {
        let (types, premises) = (steps.iter().map(|step| step.ty(cx)).collect(), Premises::default());
        Case { cx, label, steps, types, left, right, rule: None, premises, conditions: Vec::new(), signs: Vec::new() }
    }

    /// The case that two functions of straight-line code, with the same parameters, return the same.
    pub(super) fn of_bodies(cx: &'a Context, label: String, left: &Body, right: &Body) -> Case<'a> {
        let input = |(index, &parameter)| Step::Input { index, ty: left.type_of(cx, parameter) };
        let mut steps = (0..).zip(left.parameters()).map(input).collect();
        let (left, right) = (add_body(&mut steps, left), add_body(&mut steps, right));
        Case::of_steps(cx, label, steps, left, right)
    }

    /// The part of this case in which the variable `node` has these `bits`.
    pub(super) fn fixing(&self, node: usize, bits: &BigUint) -> Case<'a> {
        let mut case = self.clone();
        case.steps[node] = Step::Constant(self.cx.big_int(self.types[node], bits));
        case
    }

    pub(super) fn givens(&self, node: usize) -> impl Iterator<Item = &Given> {
        self.premises.givens.iter().flatten().filter(move |(about, _)| *about == node).map(|(_, given)| given)
    }

    /// What the case says of the bits of a step that is not constant.
    pub(super) fn given_bits(&self, node: usize) -> KnownBits {
        let width = self.width(node);
        let bits = |given: &Given| match given {
            Given::Bits(bits) if *bits < width => KnownBits::below(*bits, width),
            Given::SignedBits(bits) if (1..width).contains(bits) => KnownBits::sign_extended(*bits, width),
            Given::Ones(ones) if ones.bits() <= width.into() => KnownBits::new(BigUint::ZERO, ones.magnitude().clone()),
            _ => KnownBits::UNKNOWN,
        };
        let sign = match self.signs.iter().find(|(about, _)| *about == node) {
            Some((_, true)) => KnownBits::new(BigUint::ZERO, BigUint::from(1_u8) << (width - 1)),
            Some((_, false)) => KnownBits::below(width - 1, width),
            None => KnownBits::UNKNOWN,
        };
        self.givens(node).fold(sign, |known, given| known.and(&bits(given)))
    }

    /// `bits`, changed as far as the premises need them to be a value of the step `node`.
    pub(super) fn conformed(&self, node: usize, bits: BigUint) -> BigUint {
        if self.givens(node).next().is_none() {
            return bits;
        }
        let (known, width) = (self.given_bits(node), self.width(node));
        let (bits, length) = (bits & known.highest(width) | known.ones(), known.signed_bits(width));
        let sign_copies = (BigUint::from(1_u8) << width) - (BigUint::from(1_u8) << length);
        let extended = &bits | &sign_copies;
        if bits.bit(u64::from(length) - 1) && length <= known.significant_bits(width) {
            extended
        } else {
            extended ^ sign_copies
        }
    }

    pub(super) fn is_instance(&self) -> bool {
        self.premises.givens.is_some()
    }

    /// Whether the premises give `expression` one value. They say nothing of the target, the lanes or the loops.
    pub(super) fn decides(&self, expression: &Expression) -> bool {
        !expression.contains(&|part| match *part {
            Expression::Property(Property::Lanes | Property::IsInvariant, _) => true,
            Expression::Property(Property::Unsigned | Property::Signed, node) if self.constant(node).is_some() => false,
            Expression::Property(property, _) => is_of_value(property) && !self.is_instance(),
            Expression::Target(_) | Expression::Apply(Operator::HasInt, _) => true,
            _ => false,
        })
    }

    pub(super) fn width(&self, node: usize) -> u32 {
        bit_width(self.cx, self.types[node])
    }

    pub(super) fn widest(&self) -> u32 {
        (0..self.types.len()).map(|node| self.width(node)).max().unwrap_or(1)
    }

    /// What gives the value of `node`, if it is a computed constant that the premises do not decide.
    pub(super) fn computed(&self, node: usize) -> Option<&'a Expression> {
        match (&self.rule?.nodes[node], &self.steps[node]) {
            (Pattern::Computed(expression), Step::Input { .. }) => Some(expression),
            _ => None,
        }
    }

    /// The steps that may take any value.
    pub(super) fn variables(&self) -> impl Iterator<Item = usize> {
        let is_variable =
            |&node: &usize| matches!(self.steps[node], Step::Input { .. }) && self.computed(node).is_none();
        (0..self.steps.len()).filter(is_variable)
    }

    /// Whether the input `node` may be poison. Splitting puts no value in the place of one that may not be.
    pub(super) fn may_be_poison(&self, node: usize) -> bool {
        self.rule.is_some() && self.computed(node).is_none()
    }

    /// Each operation: its step, its kind and its operands.
    pub(super) fn operations(&self) -> impl Iterator<Item = (usize, OpKind, &[u32])> {
        self.steps.iter().enumerate().filter_map(|(node, step)| match step {
            Step::Op { kind, operands, .. } => Some((node, *kind, &operands[..])),
            _ => None,
        })
    }

    /// For each step, whether `root` needs it.
    pub(super) fn cone(&self, root: usize) -> Vec<bool> {
        let mut is_needed = vec![false; self.steps.len()];
        is_needed[root] = true;
        for node in (0..=root).rev() {
            if is_needed[node] {
                self.steps[node].operands().iter().for_each(|&operand| is_needed[operand as usize] = true);
            }
        }
        is_needed
    }
}

/// Adds the operations of `body`, whose parameters are the first steps, and gives the step that it returns.
fn add_body(steps: &mut Vec<Step>, body: &Body) -> usize {
    let mut positions: FxHashMap<Value, u32> = body.parameters().iter().copied().zip(0..).collect();
    let mut push = |step: Step| {
        steps.push(step);
        steps.len() as u32 - 1
    };
    let mut returned = 0;
    for op in body.root_ops() {
        let position = |&operand: &Value| *positions.entry(operand).or_insert_with(|| push(Step::Constant(operand)));
        let operands: SmallVec<[u32; 3]> = body.operands(op).iter().map(position).collect();
        let (kind, flags, ty) = (body.kind(op), body.flags(op), body.result_type(op));
        match body.result(op) {
            Some(result) => drop(positions.insert(result, push(Step::Op { kind, flags, ty, operands }))),
            None => returned = operands.first().map_or(0, |&step| step as usize),
        }
    }
    returned
}

//! A rule at one choice of scalar types.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Context, Flags, Type, TypeKind, Value};
use spirula_spv::{self as spv, ocl};

use crate::analysis::KnownBits;
use crate::rewrite::form::Step;
use crate::rewrite::language::condition::{Bindings, Expression, Feature, Operator, Property};
use crate::rewrite::language::instance::{is_conversion, widths_fit};
use crate::rewrite::language::typing::{Element, class, pair_member};
use crate::rewrite::language::{Pattern, Rule};

/// The native widths, and one that is not: rules also apply to integers of any width.
const WIDTHS: [u32; 5] = [8, 16, 24, 32, 64];

/// The most choices of types that are looked at for one rule.
const CHOICES: usize = 1024;

/// Two expressions over the same inputs: `right` must be defined, and equal to `left`, wherever that is defined.
pub(super) struct Case<'a> {
    pub(super) cx: &'a Context,
    pub(super) label: String,
    /// For a rule, one for each of its nodes; a computed constant is an input here.
    pub(super) steps: Vec<Step>,
    pub(super) types: Vec<Type>,
    pub(super) left: usize,
    pub(super) right: usize,
    pub(super) rule: Option<&'a Rule>,
}

/// The bits of a scalar, or of a struct's or vector's members side by side, the first lowest.
pub(super) fn bit_width(cx: &Context, ty: Type) -> u32 {
    match cx.type_kind(ty) {
        TypeKind::Struct { fields, .. } => fields.iter().map(|&field| bit_width(cx, field)).sum(),
        _ => cx.scalar_width(ty).unwrap_or(0) * cx.lanes(ty).unwrap_or(1),
    }
}

/// Bindings of which only the types are known, and perhaps one node's value.
pub(super) struct Given<'a> {
    pub(super) case: &'a Case<'a>,
    pub(super) constant: Option<(usize, Value)>,
}

impl Bindings for Given<'_> {
    fn cx(&self) -> &Context {
        self.case.cx
    }

    fn type_of(&self, node: usize) -> Type {
        self.case.types[node]
    }

    fn constant(&self, node: usize) -> Option<Value> {
        self.constant.filter(|constant| constant.0 == node).map(|constant| constant.1)
    }

    fn known(&self, _: usize) -> KnownBits {
        KnownBits::UNKNOWN
    }

    fn has(&self, _: Feature) -> bool {
        true
    }
}

impl Expression {
    /// Whether types decide it, with the value of the node `constant`.
    pub(super) fn is_static(&self, constant: Option<usize>) -> bool {
        use Property::{IsBoolean, IsFloat, IsInteger, Mask, Width};
        !self.contains(&|part| match part {
            Expression::Property(Property::Unsigned | Property::Signed, node) => Some(*node) != constant,
            Expression::Property(property, _) => !matches!(property, Width | Mask | IsInteger | IsFloat | IsBoolean),
            Expression::Target(_) | Expression::Apply(Operator::HasInt, _) => true,
            _ => false,
        })
    }
}

impl<'a> Case<'a> {
    /// The cases of `rule`, narrowest first.
    pub(super) fn of_rule(cx: &'a Context, rule: &'a Rule) -> Vec<Case<'a>> {
        let is_free = |&node: &usize| {
            let typing = &rule.types[node];
            typing.element == Element::Of(node) && typing.usual.is_none() && members(rule, node).is_none()
        };
        let choices = |node: usize| {
            let integers = WIDTHS.map(|width| (class::INTEGER, cx.int_type(width)));
            let others = [Type::F16, Type::F32, Type::F64].map(|ty| (class::FLOAT, ty));
            let all = [(class::BOOLEAN, Type::BOOL)].into_iter().chain(integers).chain(others);
            (node, all.filter(|(class, _)| class & rule.types[node].class != 0).map(|(_, ty)| ty).collect())
        };
        let free: Vec<(usize, Vec<Type>)> = (0..=rule.left).filter(is_free).map(choices).collect();
        let count = free.iter().fold(1_usize, |count, (_, types)| count.saturating_mul(types.len()));
        let mut random = fastrand::Rng::with_seed(0);
        let case = |mut number: usize| {
            let mut types = vec![Type::VOID; rule.nodes.len()];
            for (node, choices) in &free {
                let choice = if count > CHOICES { random.usize(..choices.len()) } else { number % choices.len() };
                (types[*node], number) = (choices[choice], number / choices.len());
            }
            let mut names: Vec<String> = free.iter().map(|&(node, _)| cx.display_type(types[node])).collect();
            let right = rule.right?;
            let mut case =
                Case { cx, label: String::new(), steps: Vec::new(), types, left: rule.left, right, rule: Some(rule) };
            case.complete(rule)?;
            if names.is_empty() {
                names.push(cx.display_type(case.types[0]));
            }
            case.label = names.join("/");
            Some(case)
        };
        let mut cases: Vec<Case<'a>> = (0..count.min(CHOICES)).filter_map(case).collect();
        cases.sort_by_key(|case| case.types.iter().map(|&ty| bit_width(cx, ty)).max());
        cases
    }

    /// Derives the other types from the free ones, and makes the steps; `None` if the rule does not apply at them.
    fn complete(&mut self, rule: &Rule) -> Option<()> {
        let cx = self.cx;
        // A type may depend on a later node's.
        for _ in 0..=rule.left {
            for (node, typing) in rule.types[..=rule.left].iter().enumerate() {
                let ty = match members(rule, node).filter(|_| typing.element == Element::Of(node)) {
                    Some(members) => {
                        Some(cx.struct_type(&members.iter().map(|&member| self.types[member]).collect::<Vec<_>>()))
                    }
                    None => rule.element_type(typing.usual.as_ref().unwrap_or(&typing.element), &self.types_only()),
                };
                self.types[node] = ty.unwrap_or(Type::VOID);
            }
        }
        for node in 0..rule.nodes.len() {
            self.types[node] = rule.type_of(node, &self.types_only()).filter(|&ty| bit_width(cx, ty) > 0)?;
        }
        let mut conditions = rule.conditions.iter().filter(|condition| condition.is_static(None));
        conditions.all(|condition| condition.holds(&self.types_only())).then_some(())?;
        let flags = |node: &Pattern| if let Pattern::Op { flags, .. } = node { *flags } else { Flags::empty() };
        let inherited = rule.inherited_flags(&self.types_only(), &rule.nodes.iter().map(flags).collect::<Vec<_>>());
        for (node, pattern) in rule.nodes.iter().enumerate() {
            let ty = self.types[node];
            self.steps.push(match *pattern {
                Pattern::Variable(_) | Pattern::Computed(_) => Step::Input { index: node as u32, ty },
                Pattern::Literal(ref literal) => Step::Constant(literal.constant(cx, ty)?),
                Pattern::Op { kind, flags, inherits, ref operands, .. } => {
                    let source = operands.first().map_or(ty, |&operand| self.types[operand]);
                    let fits =
                        widths_fit(cx, kind, source, ty) && !(is_conversion(kind) && source == ty && node <= rule.left);
                    let flags = if inherits { flags | inherited } else { flags };
                    fits.then(|| Step::Op {
                        kind,
                        flags,
                        ty,
                        operands: operands.iter().map(|&node| node as u32).collect(),
                    })?
                }
            });
        }
        Some(())
    }

    /// The case that two functions of straight-line code, with the same parameters, return the same.
    pub(super) fn of_bodies(cx: &'a Context, label: String, left: &Body, right: &Body) -> Case<'a> {
        let types: Vec<Type> = left.parameters().iter().map(|&parameter| left.type_of(cx, parameter)).collect();
        let steps = (0..).zip(&types).map(|(index, &ty)| Step::Input { index, ty }).collect();
        let mut case = Case { cx, label, steps, types, left: 0, right: 0, rule: None };
        (case.left, case.right) = (case.add_body(left), case.add_body(right));
        case
    }

    /// Gives the step of the value that `body` returns.
    fn add_body(&mut self, body: &Body) -> usize {
        let mut positions: FxHashMap<Value, u32> = body.parameters().iter().copied().zip(0..).collect();
        let mut returned = 0;
        for op in body.root_ops() {
            let mut position = |&operand: &Value| {
                *positions
                    .entry(operand)
                    .or_insert_with(|| self.push(Step::Constant(operand), body.type_of(self.cx, operand)))
            };
            let operands: SmallVec<[u32; 3]> = body.operands(op).iter().map(&mut position).collect();
            let (kind, flags, ty) = (body.kind(op), body.flags(op), body.result_type(op));
            match body.result(op) {
                Some(result) => drop(positions.insert(result, self.push(Step::Op { kind, flags, ty, operands }, ty))),
                None => returned = operands.first().map_or(0, |&step| step as usize),
            }
        }
        returned
    }

    fn push(&mut self, step: Step, ty: Type) -> u32 {
        self.steps.push(step);
        self.types.push(ty);
        self.steps.len() as u32 - 1
    }

    pub(super) fn types_only(&self) -> Given<'_> {
        Given { case: self, constant: None }
    }

    /// Whether it multiplies or divides limbs, which no solver proves and each is slow to give up on.
    pub(super) fn is_hopeless(&self) -> bool {
        let is_hard = |step: &Step| {
            matches!(
                step,
                Step::Op {
                    kind: spv::IMul
                        | spv::UDiv
                        | spv::UMod
                        | spv::SDiv
                        | spv::SRem
                        | spv::UMulExtended
                        | spv::SMulExtended
                        | ocl::u_mul_hi
                        | ocl::s_mul_hi,
                    ..
                }
            )
        };
        self.rule.is_none() && self.variables().next().is_some() && self.steps.iter().any(is_hard)
    }

    /// What gives the value of `node`, if it is a computed constant.
    pub(super) fn computed(&self, node: usize) -> Option<&'a Expression> {
        match &self.rule?.nodes[node] {
            Pattern::Computed(expression) => Some(expression),
            _ => None,
        }
    }

    /// The steps that may take any value.
    pub(super) fn variables(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len())
            .filter(|&node| matches!(self.steps[node], Step::Input { .. }) && self.computed(node).is_none())
    }

    pub(super) fn conditions(&self) -> &'a [Expression] {
        self.rule.map_or(&[], |rule| &rule.conditions)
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

/// If `node` makes a struct, the nodes that have the types of its members.
fn members(rule: &Rule, node: usize) -> Option<Vec<usize>> {
    match &rule.nodes[node] {
        Pattern::Op { kind: spv::CompositeConstruct, operands, .. } => Some(operands.to_vec()),
        _ => pair_member(&rule.nodes, node).map(|member| vec![member; 2]),
    }
}

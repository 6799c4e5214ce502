//! Examples of the rules that loop over limbs, for the rule checker: what the pass makes of one operation at a small width.

use spirula_core::{Builder, Context, Function, Module, OpKind, Type, Value};
use spirula_spv::{self as spv, Target, pseudo, signature};

use super::rules::roots;
use crate::lower::integers;
use crate::manager::Session;
use crate::rewrite::{Example, Rewriting};

/// How often the rules that win are turned off, to give the one under test its turn.
const RIVALS: usize = 4;

/// What is known of the operands, which some rules need.
#[derive(Clone, Copy)]
enum Operands {
    Any,
    Short,
    SignExtended,
    PowerOfTwo,
}

#[derive(Clone, Copy)]
struct Probe {
    width: u32,
    has_int64: bool,
    operands: Operands,
}

/// A rule is checked on the first of these to which it applies.
const PROBES: [Probe; 8] = [
    Probe { width: 40, has_int64: false, operands: Operands::Any },
    Probe { width: 72, has_int64: true, operands: Operands::Any },
    Probe { width: 32, has_int64: true, operands: Operands::Any },
    Probe { width: 64, has_int64: false, operands: Operands::Any },
    Probe { width: 64, has_int64: false, operands: Operands::SignExtended },
    Probe { width: 128, has_int64: true, operands: Operands::SignExtended },
    Probe { width: 72, has_int64: true, operands: Operands::PowerOfTwo },
    Probe { width: 72, has_int64: true, operands: Operands::Short },
];

/// One example for each operation that `rule` expands in straight-line code.
pub(crate) fn examples(cx: &Context, rule: &str) -> Vec<Example> {
    let roots = roots(rule);
    let at = |probe: &Probe| {
        // A rule without roots chooses the size of the limbs, which any operation shows.
        let kinds = if roots.is_empty() { &[spv::IAdd] } else { roots };
        Some(kinds.iter().filter_map(|&kind| probe.example(cx, rule, kind)).collect::<Vec<_>>())
            .filter(|examples| !examples.is_empty())
    };
    PROBES.iter().find_map(at).unwrap_or_default()
}

impl Probe {
    fn example(self, cx: &Context, rule: &str, kind: OpKind) -> Option<Example> {
        let function = self.function(cx, kind)?;
        let mut target = Target::default();
        target.missing_capabilities.extend((!self.has_int64).then(|| "Int64".to_owned()));
        target.avoid.extend(spv::ocl::DIALECT.info(kind).map(|info| info.name().to_owned()));
        let (mut rewriting, is_storage) = (Rewriting::default(), |rule: &str| roots(rule).is_empty());
        if is_storage(rule) {
            let others = integers::rules().map(|(name, _)| name).filter(|&name| name != rule && is_storage(name));
            others.into_iter().try_for_each(|name| rewriting.disable(name)).ok()?;
        }
        for _ in 0..RIVALS {
            let mut module = Module::new(cx.clone());
            module.add_function(function.clone()).ok()?;
            let mut session = Session::new(&target, &rewriting);
            session.explain = true;
            integers::run(&mut module, &session).ok()?;
            // The last note counts the rules that were used, one a line.
            let counts = session.take_notes().pop()?.message;
            let used: Vec<&str> = counts.lines().skip(1).filter_map(|line| line.split_whitespace().last()).collect();
            if is_storage(rule) || used.contains(&rule) {
                let (before, after) = (function.body.clone()?, module.function(function.name)?.body.clone()?);
                let label = format!("{} on i{}", cx.info(kind).name(), self.width);
                return (module.functions().len() == 1).then_some(Example { label, before, after });
            }
            let rivals = used.into_iter().filter(|&name| name != "regroup-bits");
            rivals.into_iter().try_for_each(|name| rewriting.disable(name)).ok()?;
        }
        None
    }

    /// A function that applies `kind` to integers made of its parameters, and returns the result in words.
    fn function(self, cx: &Context, kind: OpKind) -> Option<Function> {
        let (info, int) = (cx.info(kind), cx.int_type(self.width));
        let (letters, arity) = (signature(kind, info.name(), true)?.as_bytes(), info.arity()?);
        let ty = |index: usize| match letters[(index + letters.len()).saturating_sub(arity + 1)] {
            b'I' | b'S' | b'T' | b'N' => Some(int),
            b'J' => Some(cx.int_type(self.width + 24)),
            b'B' | b'C' => Some(Type::BOOL),
            b'F' => Some(Type::F32),
            b'M' => (self.width == 64).then_some(Type::F64),
            b'p' => Some(cx.struct_type(&[int; 2])),
            _ => None,
        };
        let (operand_types, result_type) = ((0..arity).map(ty).collect::<Option<Vec<_>>>()?, ty(arity)?);
        let words = |ty: Type| match cx.int_width(ty) {
            Some(width @ 2..) => vec![Type::I32; width.div_ceil(32) as usize],
            _ => vec![ty],
        };
        let parameters: Vec<Type> = operand_types.iter().flat_map(|&ty| words(ty)).collect();
        let members = if cx.scalar_width(result_type).is_some() { vec![result_type] } else { vec![int; 2] };
        let returned = cx.struct_type(&members.iter().flat_map(|&ty| words(ty)).collect::<Vec<_>>());
        let mut function = Function::new(cx.name("probe"), cx.function_type(returned, &parameters));
        let mut builder = Builder::define(cx, &mut function);
        let mut arguments = builder.arguments().to_vec().into_iter();
        let mut operands = Vec::new();
        for &ty in &operand_types {
            let pieces: Vec<Value> = arguments.by_ref().take(words(ty).len()).collect();
            let is_last = operands.len() + 1 == arity;
            operands.push(if ty == int { self.operand(&mut builder, &pieces, is_last) } else { pieces[0] });
        }
        let result = builder.op(kind, result_type, &operands);
        let mut pieces = Vec::new();
        for (index, &ty) in (0..).zip(&members) {
            let member = if ty == result_type {
                result
            } else {
                builder.op(spv::CompositeExtract, ty, &[result, cx.literal(index)])
            };
            for (word, word_type) in (0..).zip(words(ty)) {
                let offset = cx.literal(32 * word);
                pieces.push(if word_type == ty {
                    member
                } else {
                    builder.op(pseudo::ExtractBits, word_type, &[member, offset])
                });
            }
        }
        let whole = builder.op(spv::CompositeConstruct, returned, &pieces);
        builder.effect(spv::ReturnValue, &[whole]);
        Some(function)
    }

    fn operand(self, builder: &mut Builder<'_>, words: &[Value], is_last: bool) -> Value {
        let (cx, int) = (builder.cx, builder.cx.int_type(self.width));
        match (self.operands, words) {
            (_, &[word]) => word,
            (Operands::SignExtended, _) => builder.op(spv::SConvert, int, &words[..1]),
            (Operands::PowerOfTwo, _) if is_last => cx.int(int, 1 << 35),
            (Operands::Short, _) => builder.op(spv::UConvert, int, &words[..1]),
            _ => builder.op(pseudo::JoinBits, int, words),
        }
    }
}

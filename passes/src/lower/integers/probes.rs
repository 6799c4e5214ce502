//! Examples of the rules that are not text, for the rule checker: what the pass makes of one operation at a small width.

use spirula_core::{Builder, Context, Function, Module, OpKind, Type, Value};
use spirula_spv::{self as spv, Target, pseudo};

use crate::manager::Session;
use crate::rewrite::{Example, Rewriting};

/// The type of an operand or a result.
#[derive(Clone, Copy)]
enum Lane {
    Int(u32),
    Other(Type),
}

use Lane::{Int, Other};

/// A rule, whether the target has 64-bit integers, and an operation that takes that rule, with its operands' and result's
/// types. The rules that call a function have none: the checker follows no calls.
const PROBES: &[(&str, bool, OpKind, Lane, Lane)] = &[
    ("hold-in-64-bit-limbs", true, spv::IAdd, Int(128), Int(128)),
    ("hold-in-32-bit-limbs", false, spv::IAdd, Int(64), Int(64)),
    ("compute-in-64-bit-limbs", true, spv::ISub, Int(128), Int(128)),
    ("compute-in-32-bit-limbs", false, spv::ISub, Int(96), Int(96)),
    ("regroup-bits", true, spv::UConvert, Int(72), Int(136)),
    ("regroup-bits", true, spv::UConvert, Int(136), Int(24)),
    ("regroup-bits", false, spv::UConvert, Int(40), Int(72)),
    ("ignore-spare-bits", true, spv::IAdd, Int(72), Int(72)),
    ("ignore-spare-bits", true, spv::BitwiseXor, Int(24), Int(24)),
    ("multiply-used-bits", true, spv::IMul, Int(136), Int(8)),
    ("reverse-by-swaps", true, spv::BitReverse, Int(32), Int(32)),
    ("reverse-by-swaps", true, pseudo::ByteSwap, Int(64), Int(64)),
    ("bitcast-through-vector", false, spv::Bitcast, Int(64), Other(Type::F64)),
    ("bitcast-through-vector", false, spv::Bitcast, Other(Type::F64), Int(64)),
    ("round-leading-bits", false, spv::ConvertUToF, Int(40), Other(Type::F32)),
    ("round-leading-bits", true, spv::ConvertSToF, Int(72), Other(Type::F32)),
    ("shift-significand", false, spv::ConvertFToU, Other(Type::F32), Int(40)),
    ("shift-significand", true, spv::ConvertFToS, Other(Type::F32), Int(72)),
];

/// The examples of `rule`.
pub(crate) fn examples(cx: &Context, rule: &str) -> Vec<Example> {
    let example = |&(_, has_int64, kind, operand, result): &(&str, bool, OpKind, Lane, Lane)| {
        let [operand, result] = [operand, result].map(|lane| match lane {
            Int(width) => cx.int_type(width),
            Other(ty) => ty,
        });
        let (function, mut module) = (function(cx, kind, operand, result)?, Module::new(cx.clone()));
        module.add_function(function.clone()).ok()?;
        let mut target = Target::default();
        target.missing_capabilities.extend((!has_int64).then(|| "Int64".to_owned()));
        super::run(&mut module, &Session::new(&target, &Rewriting::default())).ok()?;
        let label = format!("{} on {}", cx.info(kind).name(), cx.display_type(operand));
        Some(Example { label, after: module.function(function.name)?.body.clone()?, before: function.body? })
    };
    PROBES.iter().filter(|probe| probe.0 == rule).filter_map(example).collect()
}

/// A function that applies `kind` to operands made of its parameters, and returns the result. Integers come and go in
/// 32-bit words. A product is cut to the result's type.
fn function(cx: &Context, kind: OpKind, operand: Type, result: Type) -> Option<Function> {
    let words = |ty: Type| cx.int_width(ty).map_or(vec![ty], |width| vec![Type::I32; width.div_ceil(32) as usize]);
    let (parameters, returned) = (words(operand).repeat(cx.info(kind).arity()?), cx.struct_type(&words(result)));
    let mut function = Function::new(cx.name("probe"), cx.function_type(returned, &parameters));
    let mut builder = Builder::define(cx, &mut function);
    let arguments = builder.arguments().to_vec();
    let join = |pieces: &[Value]| match cx.int_width(operand) {
        Some(_) => builder.op(pseudo::JoinBits, operand, pieces),
        None => pieces[0],
    };
    let operands: Vec<Value> = arguments.chunks(words(operand).len()).map(join).collect();
    let mut value = builder.op(kind, if kind == spv::IMul { operand } else { result }, &operands);
    if builder.type_of(value) != result {
        value = builder.op(spv::UConvert, result, &[value]);
    }
    let cut = |(index, ty): (u32, Type)| match cx.int_width(ty) {
        Some(_) => builder.op(pseudo::ExtractBits, ty, &[value, cx.literal(32 * index)]),
        None => value,
    };
    let pieces: Vec<Value> = (0..).zip(words(result)).map(cut).collect();
    let whole = builder.op(spv::CompositeConstruct, returned, &pieces);
    builder.effect(spv::ReturnValue, &[whole]);
    Some(function)
}

//! Runs a function of pure operations, calls and branches with the dialects' evaluators.

use rustc_hash::FxHashMap;
use spirula::ir::{BigUint, Context, Function, Module, OpKind, Outcome, Region, Scalar, Type, Value};
use spirula::spv::{self, ocl};

/// A value at run time.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Scalar(Scalar),
    Composite(Vec<Datum>),
    Poison,
}

impl Datum {
    pub fn number(ty: Type, bits: impl Into<BigUint>) -> Datum {
        Datum::Scalar(Scalar { ty, bits: bits.into() })
    }

    /// Whether `self` may stand for `wanted`.
    pub fn refines(&self, wanted: &Datum) -> bool {
        match (self, wanted) {
            (Datum::Composite(got), Datum::Composite(wanted)) => got.iter().zip(wanted).all(|(a, b)| a.refines(b)),
            _ => *wanted == Datum::Poison || self == wanted,
        }
    }

    fn member(&self, index: usize) -> Datum {
        if let Datum::Composite(members) = self { members[index].clone() } else { self.clone() }
    }

    fn bits(&self) -> Option<&BigUint> {
        if let Datum::Scalar(scalar) = self { Some(&scalar.bits) } else { None }
    }

    fn index(&self) -> usize {
        self.bits().and_then(|bits| bits.try_into().ok()).expect("a small number")
    }
}

fn constant(cx: &Context, value: Value) -> Datum {
    let ty = cx.constant(value).expect("a value that is defined").ty;
    match cx.member_count(ty) {
        Some(count) => {
            Datum::Composite((0..count).map(|index| constant(cx, cx.member(value, index).unwrap())).collect())
        }
        None => cx.big_bits(value).map_or(Datum::Poison, |bits| Datum::number(ty, bits)),
    }
}

/// What `function` returns for `arguments`.
pub fn call(module: &Module, function: &Function, mut arguments: Vec<Datum>) -> Datum {
    let (cx, body) = (module.context(), function.body.as_ref().unwrap());
    let (mut values, mut block) = (FxHashMap::default(), body.blocks(Region::ROOT)[0]);
    loop {
        values.extend(body.arguments(block).iter().copied().zip(std::mem::take(&mut arguments)));
        for &op in body.ops(block) {
            let datum = |&value: &Value| values.get(&value).cloned().unwrap_or_else(|| constant(cx, value));
            let mut operands: Vec<Datum> = body.operands(op).iter().map(datum).collect();
            let edge = match body.kind(op) {
                spv::ReturnValue => return operands.remove(0),
                spv::Branch => 0,
                spv::BranchConditional => 1 - operands[0].index(),
                spv::Switch => operands[1..].iter().position(|case| *case == operands[0]).map_or(0, |case| case + 1),
                spv::FunctionCall => {
                    let callee = module.function(cx.symbol(body.operands(op)[0]).unwrap()).unwrap();
                    values.insert(body.first_result(op), call(module, callee, operands.split_off(1)));
                    continue;
                }
                kind => {
                    values.insert(body.first_result(op), compute(cx, kind, body.result_type(op), operands));
                    continue;
                }
            };
            (block, arguments) =
                (body.edges(op)[edge].target, body.edges(op)[edge].arguments.iter().map(datum).collect());
        }
    }
}

fn compute(cx: &Context, kind: OpKind, ty: Type, operands: Vec<Datum>) -> Datum {
    let pair = |low, high: &dyn Fn(Type) -> Datum| {
        let member = cx.member_type(ty, 0).unwrap();
        Datum::Composite(vec![compute(cx, low, member, operands.clone()), high(member)])
    };
    let flag = |kind, ty| {
        let overflows = compute(cx, kind, cx.shaped_like(ty, Type::BOOL), operands.clone());
        compute(cx, spv::Select, ty, vec![overflows, constant(cx, cx.int(ty, 1)), constant(cx, cx.zero(ty))])
    };
    match kind {
        spv::CompositeConstruct => Datum::Composite(operands),
        spv::CompositeExtract => operands[1..].iter().fold(operands[0].clone(), |datum, at| datum.member(at.index())),
        spv::IAddCarry => pair(spv::IAdd, &|ty| flag(spv::pseudo::UAddOverflows, ty)),
        spv::ISubBorrow => pair(spv::ISub, &|ty| flag(spv::pseudo::USubOverflows, ty)),
        spv::UMulExtended => pair(spv::IMul, &|ty| compute(cx, ocl::u_mul_hi, ty, operands.clone())),
        spv::SMulExtended => pair(spv::IMul, &|ty| compute(cx, ocl::s_mul_hi, ty, operands.clone())),
        spv::Bitcast => bitcast(cx, &operands[0], ty),
        _ => match cx.lanes(ty) {
            Some(lanes) => {
                let lane =
                    |index| compute(cx, kind, cx.scalar_type(ty), operands.iter().map(|v| v.member(index)).collect());
                Datum::Composite((0..lanes as usize).map(lane).collect())
            }
            None if kind == spv::Select && operands[0] != Datum::Poison => operands[2 - operands[0].index()].clone(),
            None => evaluate(cx, kind, ty, operands),
        },
    }
}

fn evaluate(cx: &Context, kind: OpKind, ty: Type, operands: Vec<Datum>) -> Datum {
    let scalar = |datum| if let Datum::Scalar(scalar) = datum { Some(scalar) } else { None };
    let Some(scalars) = operands.into_iter().map(scalar).collect::<Option<Vec<_>>>() else { return Datum::Poison };
    match cx.evaluate(kind, Default::default(), ty, &scalars) {
        Some(Outcome::Bits(bits)) => Datum::number(ty, bits),
        Some(_) => Datum::Poison,
        None => panic!("`{}` has no evaluator", cx.info(kind).name()),
    }
}

fn bitcast(cx: &Context, source: &Datum, ty: Type) -> Datum {
    let lanes = if let Datum::Composite(lanes) = source { &lanes[..] } else { std::slice::from_ref(source) };
    let mut bits = BigUint::ZERO;
    for lane in lanes.iter().rev() {
        let Datum::Scalar(lane) = lane else { return Datum::Poison };
        bits = bits << cx.scalar_width(lane.ty).unwrap() | &lane.bits;
    }
    let width = cx.scalar_width(ty).unwrap();
    let lane =
        |index: u32| Datum::number(cx.scalar_type(ty), (&bits >> (index * width)) % (BigUint::from(1u8) << width));
    cx.lanes(ty).map_or_else(|| lane(0), |lanes| Datum::Composite((0..lanes).map(lane).collect()))
}

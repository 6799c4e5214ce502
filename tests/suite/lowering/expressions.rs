//! The expression builder.

use spirula::ir::{Builder, Context, Flags, Function, Outcome, Scalar, Traits, Type};
use spirula::passes::expression::{Code, Term, with_code};
use spirula::spv;

/// The names of the operations that `write` builds from an `i32`.
fn built(write: impl for<'c> FnOnce(Code<'c>, Term<'c>)) -> Vec<&'static str> {
    let cx = Context::new(&spv::DIALECTS).unwrap();
    let mut function = Function::new(cx.name("f"), cx.function_type(Type::VOID, &[Type::I32]));
    let mut builder = Builder::define(&cx, &mut function);
    let parameter = builder.arguments()[0];
    with_code(&mut builder, |code| write(code, code.term(parameter)));
    builder.body.all_ops().map(|op| cx.info(builder.body.kind(op)).name()).collect()
}

#[test]
fn constants_fold_lane_by_lane_and_at_any_width() {
    let names = built(|code, x| {
        let pair = code.vector([x.like(6), x.like(-9)]);
        let halved = pair.shift_signed(1).convert(spv::ConvertSToF, Type::F32) * 0.5;
        assert_eq!(halved.member(1).value, code.cx.float(Type::F32, -2.5));
        let wide = x.like(3).resize(128) << 100;
        assert_eq!(((wide * 5) >> 99).resize(32).known(), Some(30));
    });
    assert_eq!(names, [""; 0]);
}

#[test]
fn what_is_undefined_is_not_folded() {
    let names = built(|code, x| {
        let (undef, poison) = (code.term(code.cx.undef(x.ty)), code.term(code.cx.poison(x.ty)));
        let _ = (x.like(1) << 32, x.like(1) / 0, undef & x.like(0), poison | 1);
        let pair = code.vector([undef, poison]);
        assert_eq!([pair.member(0).value, pair.member(1).value], [undef.value, poison.value]);
    });
    assert_eq!(names, ["spv.ShiftLeftLogical", "spv.UDiv", "spv.BitwiseAnd", "spv.BitwiseOr"]);
}

#[test]
fn only_the_same_pure_operation_of_the_same_block_is_shared() {
    let names = built(|code, x| {
        assert_eq!((x + 0).value, (x + 0).value);
        code.op_with_flags(spv::IAdd, Flags::NSW, x.ty, &[x.value, x.like(0).value]);
        let clock = || code.op(spv::ReadClockKHR, Type::I64, &[x.value]).value;
        assert_ne!(clock(), clock());
        let [inside] = code.when(x.eq(1), [x], || Ok([x * x])).unwrap();
        assert_ne!((x * x).value, inside.value);
    });
    let count = |name| names.iter().filter(|&&built| built == name).count();
    assert_eq!([count("spv.IAdd"), count("spv.IMul")], [2, 2]);
}

/// The evaluators take `i1` for an integer like any other, so they say what the logic must give.
#[test]
fn logic_on_booleans_agrees_with_the_evaluators() {
    built(|code, _| {
        let (cx, mut checked) = (code.cx, 0);
        let operations = spv::DIALECTS.iter().flat_map(|dialect| dialect.ops());
        for (kind, info) in operations.filter(|(_, info)| info.traits().contains(Traits::ELEMENTWISE)) {
            let Some(arity @ 1..=3) = info.arity() else { continue };
            for assignment in 0..1_u64 << arity {
                let bits = (0..arity).map(|index| assignment >> index & 1);
                let scalars: Vec<_> = bits.clone().map(|bit| Scalar { ty: Type::BOOL, bits: bit.into() }).collect();
                if let Some(Outcome::Bits(expected)) = cx.evaluate(kind, Flags::empty(), Type::BOOL, &scalars) {
                    let operands: Vec<_> = bits.map(|bit| cx.int(Type::BOOL, bit)).collect();
                    let result = code.op(kind, Type::BOOL, &operands);
                    assert_eq!(cx.big_bits(result.value), Some(expected), "{} of {assignment:b}", info.name());
                    checked += 1;
                }
            }
        }
        assert!(checked > 200, "{checked}");
    });
}

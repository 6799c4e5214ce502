//! What the compact forms of constants and bodies must not change.

use spirula_core::{Body, Constant, ConstantKind, Context, Location, Type, Value};

mod toy {
    spirula_core::dialect! {
        pub dialect DIALECT = "toy";
        op Common = "common";
        op Rare = "rare";
    }
}

#[test]
fn numbers_keep_their_type_and_bits_in_a_handle_or_out_of_it() {
    let cx = Context::new(&[]).unwrap();
    let mut seen = Vec::new();
    for ty in [Type::I32, Type::I64, Type::F32] {
        for bits in [0, 1, (1 << 29) - 1, 1 << 29, (1 << 30) - 1, 1 << 30, u32::MAX.into()] {
            let value = cx.int(ty, bits);
            assert_eq!(cx.constant(value), Some(Constant { ty, kind: ConstantKind::Bits(bits) }));
            assert_eq!((cx.bits(value), Body::default().type_of(&cx, value)), (Some(bits), ty));
            assert!(value == cx.int(ty, bits) && !value.is_compound() && !seen.contains(&value));
            seen.push(value);
        }
    }
    assert_eq!(cx.int(Type::I32, 7), Value::literal(7));
}

#[test]
fn operations_with_and_without_locations_mix() {
    let (cx, mut body) = (Context::new(&[&toy::DIALECT]).unwrap(), Body::default());
    let (known, unknown) = (cx.location(cx.name("a.cl"), 3, 1), Location::UNKNOWN);
    let ops = [unknown, known, unknown, unknown].map(|location| body.create_op(toy::Common, &[], &[], location));
    assert_eq!(ops.map(|op| body.location(op)), [unknown, known, unknown, unknown]);
    body.set_location(ops[3], known);
    body.set_location(ops[1], unknown);
    assert_eq!(ops.map(|op| body.location(op)), [unknown, unknown, unknown, known]);
}

#[test]
fn a_kind_is_found_at_any_position() {
    let mut body = Body::default();
    let ops: Vec<_> = (0..150).map(|_| body.create_op(toy::Common, &[], &[], Location::UNKNOWN)).collect();
    for op in ops {
        body.set_kind(op, toy::Rare);
        assert!(body.may_contain(|kind| kind == toy::Rare));
        body.set_kind(op, toy::Common);
        assert!(!body.may_contain(|kind| kind == toy::Rare));
    }
}

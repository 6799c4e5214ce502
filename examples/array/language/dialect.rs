//! The `array` dialect. Its arithmetic works on whole arrays, and after the first lowering on their elements.

use spirula::Result;
use spirula::ir::{
    Attribute, AttributeKind, BigUint, Context, Effects, Evaluation, Inspection, Interface, Outcome, Type, TypeKind,
    Verification, dialect,
};

dialect! {
    /// Element-wise arithmetic and counted loops.
    pub dialect DIALECT = "array";

    /// The array in a buffer.
    op Read = "read" (buffer) -> result,
        effects = Effects::LOAD, interface = Interface::Load, verify = verify_transfer;
    /// Stores an array in a buffer.
    op Write = "write" (buffer, array),
        effects = Effects::STORE, interface = Interface::Store, verify = verify_transfer;
    /// The array that has `scalar` everywhere.
    op Splat = "splat" (scalar) -> result: PURE, effects = Effects::NONE, verify = verify_splat;
    /// Addition, which wraps.
    op Add = "add" (left, right) -> result: PURE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE, evaluate = evaluate;
    /// Subtraction, which wraps.
    op Sub = "sub" (left, right) -> result: PURE | SAME_TYPE, effects = Effects::NONE, evaluate = evaluate;
    /// Multiplication, which wraps.
    op Mul = "mul" (left, right) -> result: PURE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE, evaluate = evaluate;
    /// Applies its region to `first`, then to what that yields, and so on, `count` times.
    op Repeat = "repeat" (first) [count] -> result: SAME_TYPE, regions = 1,
        effects = Effects::NONE, interface = Interface::Loop(rounds), verify = verify_repeat;
    /// Ends one round of a `repeat`.
    op Yield = "yield" (next): TERMINATOR, successors = 0;
}

/// The type `!array.of<i32>`.
pub fn array_type(cx: &Context) -> Type {
    cx.intern_type(TypeKind::Dialect("array.of", &[cx.type_attribute(Type::I32)]))
}

/// The attribute `#array.times<count>`.
pub fn times(cx: &Context, count: u32) -> Attribute {
    cx.intern_attribute(AttributeKind::Dialect("array.times", &[cx.int_attribute(count)]))
}

/// The number in an `#array.times`, which is at least 1.
pub fn as_times(cx: &Context, attribute: Attribute) -> Option<u32> {
    let AttributeKind::Dialect("array.times", &[count]) = cx.attribute_kind(attribute) else { return None };
    u32::try_from(cx.as_int(count)?).ok().filter(|&count| count > 0)
}

fn rounds(repeat: &Inspection<'_>) -> Option<u64> {
    as_times(repeat.cx, Repeat::view(repeat.cx, repeat.body, repeat.op)?.count).map(u64::from)
}

fn verify_transfer(v: &Verification<'_>) -> Result<()> {
    let array = if v.body.kind(v.op) == Read { v.result_type() } else { v.operand_type(1) };
    v.require(v.cx.is_pointer(v.operand_type(0)) && array == array_type(v.cx), "a buffer and an array")
}

fn verify_splat(v: &Verification<'_>) -> Result<()> {
    v.require(v.operand_type(0) == Type::I32 && v.result_type() == array_type(v.cx), "an `i32` and an array result")
}

fn verify_repeat(v: &Verification<'_>) -> Result<()> {
    let (cx, body) = (v.cx, v.body);
    let count = Repeat::view(cx, body, v.op).and_then(|repeat| as_times(cx, repeat.count));
    v.require(count.is_some(), "a count of at least 1")?;
    let &[block] = body.blocks(body.regions(v.op)[0]) else { return v.require(false, "one block") };
    let is_carried = |value| body.type_of(cx, value) == v.result_type();
    let yielded = body.terminator(block).and_then(|op| Yield::view(cx, body, op));
    v.require(matches!(body.arguments(block), &[argument] if is_carried(argument)), "one argument of its type")?;
    v.require(yielded.is_some_and(|yielded| is_carried(yielded.next)), "to yield its type")
}

/// Lets the compiler fold constants and check rules. It cuts the result to its width.
fn evaluate(e: &Evaluation<'_>) -> Option<Outcome> {
    let (left, right) = (&e.operands[0].bits, &e.operands[1].bits);
    let modulus = BigUint::from(1u8) << e.cx.int_width(e.result)?;
    Some(Outcome::Bits(match e.kind {
        self::Add => left + right,
        self::Sub => modulus + left - right,
        _ => left * right,
    }))
}

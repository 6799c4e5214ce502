//! Operations that no target has. They are well-typed but never legal, so the rewrite stage must choose a real form.

use spirula_core::{Effects, dialect};

dialect! {
    /// The `pseudo` dialect.
    pub dialect DIALECT = "pseudo", verify = crate::typing::verify, evaluate = crate::evaluate::evaluate;

    /// `a * b + c`, rounded once.
    op Fma = "Fma" (a, b, c) -> result: PURE | ELEMENTWISE | SAME_TYPE;
    /// `a * b + c`, rounded once or twice.
    op MulAdd = "MulAdd" (a, b, c) -> result: PURE | ELEMENTWISE | SAME_TYPE;

    /// The integer made of `pieces`, integers of any widths, lowest first. Bits past the result's width are dropped.
    op JoinBits = "JoinBits" (; pieces) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// The bits of an integer from the `i32` constant `offset` up. Bits past its width are zero.
    op ExtractBits = "ExtractBits" (value, offset) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;

    /// `left + right + carry`, all unsigned, cut or zero-extended to the result's width. The carry has any width.
    op WideAdd = "WideAdd" (left, right, carry) -> result: PURE | ELEMENTWISE;
    /// `left - right - borrow` at the width of `left`, and above it a 1 if that wrapped, cut or zero-extended to the
    /// result's width. The borrow is unsigned and has any width.
    op WideSub = "WideSub" (left, right, borrow) -> result: PURE | ELEMENTWISE;
    /// `a * b + c + d`, all unsigned, cut or zero-extended to the result's width. `c` has the type of `a` and `d` that of
    /// `b`, so the whole fits in their two widths.
    op WideMulAdd = "WideMulAdd" (a, b, c, d) -> result: PURE | ELEMENTWISE;
    /// The quotient of `high:low` by `divisor` at the width of `low`, and above it the remainder, cut or zero-extended
    /// to the result's width. `high` has the divisor's type. Like a division by zero unless it is less than the divisor,
    /// or is poison, which gives poison as any dividend does.
    op WideDivide = "WideDivide" (high, low, divisor) -> result: PURE | ELEMENTWISE;
    /// `(value + m * modulus) >> N`, without overflow, where `N` is the width of `factor` and `m` is the lowest `N` bits
    /// of `value * factor`. With the negated inverse of the modulus for a factor, that is Montgomery's reduction.
    op MontgomeryReduce = "MontgomeryReduce" (value, modulus, factor) -> result: PURE | ELEMENTWISE;

    /// Whether the unsigned sum does not fit.
    op UAddOverflows = "UAddOverflows" (left, right) -> result: PURE | ELEMENTWISE | COMMUTATIVE;
    /// Whether the signed sum does not fit.
    op SAddOverflows = "SAddOverflows" (left, right) -> result: PURE | ELEMENTWISE | COMMUTATIVE;
    /// Whether the unsigned difference does not fit.
    op USubOverflows = "USubOverflows" (left, right) -> result: PURE | ELEMENTWISE;
    /// Whether the signed difference does not fit.
    op SSubOverflows = "SSubOverflows" (left, right) -> result: PURE | ELEMENTWISE;
    /// Whether the unsigned product does not fit.
    op UMulOverflows = "UMulOverflows" (left, right) -> result: PURE | ELEMENTWISE | COMMUTATIVE;
    /// Whether the signed product does not fit.
    op SMulOverflows = "SMulOverflows" (left, right) -> result: PURE | ELEMENTWISE | COMMUTATIVE;

    /// The upper half of `high:low` shifted left by `amount` modulo the width.
    op FunnelShiftLeft = "FunnelShiftLeft" (high, low, amount) -> result: PURE | ELEMENTWISE | SAME_TYPE;
    /// The lower half of `high:low` shifted right by `amount` modulo the width.
    op FunnelShiftRight = "FunnelShiftRight" (high, low, amount) -> result: PURE | ELEMENTWISE | SAME_TYPE;
    /// The bytes of an integer in reverse order.
    op ByteSwap = "ByteSwap" (value) -> result: PURE | ELEMENTWISE | SAME_TYPE;
}

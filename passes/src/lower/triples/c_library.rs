//! The functions of C's library and of compiler-rt that have a meaning on a device.

use spirula_core::Type;
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::maths;
use crate::expression::Term;
use crate::lower::device::names::Lowering::{Checked, Formula, Intrinsic, Nothing, Op, Refused, Trap};
use crate::lower::device::names::{self, Choices, Row};
use crate::lower::device::site::Site;

pub(super) fn find(name: &str) -> Option<(&'static Row, Choices)> {
    names::find(NAMES, name).or_else(|| maths::find(name))
}

#[rustfmt::skip]
static NAMES: &[Row] = &[
    Row("{memcpy|memmove|memset}", "p?w>?", Checked(|site| Ok(move_bytes(site)))),
    Row("{memcmp|bcmp}", "ppw>i", Formula(|site| compare(site, Some(site.arguments[2]), false))),
    Row("strncmp", "ppw>i", Formula(|site| compare(site, Some(site.arguments[2]), true))),
    Row("strcmp", "pp>i", Formula(|site| compare(site, None, true))),
    Row("strlen", "p>w", Formula(|site| search(site, None, site.word(0)).0)),
    Row("strnlen", "pw>w", Formula(|site| search(site, Some(site.arguments[1]), site.word(0)).0)),
    Row("memchr", "piw>p", Formula(find_byte)),
    Row("{|l|ll}abs", "n>n", Op(ocl::s_abs)),
    Row("ffs{ll|l|}", "w>i", Formula(first_set)),
    Row("printf", "p*>?", Checked(|site| site.printf())),
    Row("puts", "p>?", Checked(|site| site.print_arguments(b"%s\n", site.arguments).map(Some))),
    Row("putchar", "i>?", Checked(|site| site.print_arguments(b"%c", site.arguments).map(|_| Some(site.arguments[0])))),
    Row("{abort|exit|_exit|_Exit|__assert_fail|__assertfail|__cxa_pure_virtual}", "*>?", Trap),

    // Nothing can have been allocated.
    Row("{free|_ZdlPv|_ZdlPvm|_ZdaPv|_ZdaPvm}", "*>v", Nothing),
    Row("{malloc|calloc|realloc|aligned_alloc|_Znwm|_Znam}", "*", Refused("memory from a heap is", "pass a buffer, or use an array of a fixed size")),
    Row("{__cxa_allocate_exception|__cxa_throw|__cxa_rethrow}", "*", Refused("exceptions are", "compile with `-fno-exceptions`")),
    Row("{|_|sig}{setjmp|longjmp}", "*", Refused("jumps between functions are", "return a status")),
    Row("llvm.{va_start|va_copy}", "*", Refused("variadic arguments are", "pass a struct or an array")),

    // compiler-rt. `si`, `di` and `ti` are integers of 32, 64 and 128 bits, and `hf`, `sf` and `df` floats of 16 to 64.
    Row("__mul{si|di|ti}3", "nn>n", Op(llvm::Mul)),
    Row("__div{si|di|ti}3", "nn>n", Op(llvm::SDiv)),
    Row("__udiv{si|di|ti}3", "nn>n", Op(llvm::UDiv)),
    Row("__mod{si|di|ti}3", "nn>n", Op(llvm::SRem)),
    Row("__umod{si|di|ti}3", "nn>n", Op(llvm::URem)),
    Row("__ashl{di|ti}3", "ni>n", Formula(|site| shift(site, spv::ShiftLeftLogical))),
    Row("__lshr{di|ti}3", "ni>n", Formula(|site| shift(site, spv::ShiftRightLogical))),
    Row("__ashr{di|ti}3", "ni>n", Formula(|site| shift(site, spv::ShiftRightArithmetic))),
    Row("__mulo{si|di|ti}4", "nnp>n", Formula(multiply_with_overflow)),
    Row("__popcount{si|di|ti}2", "w>i", Formula(|site| site.arguments[0].apply(ocl::popcount))),
    Row("__parity{si|di|ti}2", "w>i", Formula(|site| site.arguments[0].apply(ocl::popcount) & 1)),
    Row("__clz{si|di|ti}2", "w>i", Formula(|site| site.arguments[0].apply(ocl::clz))),
    Row("__ctz{si|di|ti}2", "w>i", Formula(|site| site.arguments[0].apply(ocl::ctz))),
    Row("__bswap{si|di}2", "n>n", Intrinsic("bswap")),
    Row("__float{si|di|ti}{sf|df}", "w>f", Op(llvm::SIToFP)),
    Row("__floatun{si|di|ti}{sf|df}", "w>f", Op(llvm::UIToFP)),
    Row("__fix{sf|df}{si|di|ti}", "f>w", Intrinsic("fptosi.sat")),
    Row("__fixuns{sf|df}{si|di|ti}", "f>w", Intrinsic("fptoui.sat")),
    Row("__powi{sf|df}2", "fi>f", Intrinsic("powi")),
    Row("__mul{sc|dc}3", "ffff>?", Checked(|site| maths::complex(site, maths::complex_product))),
    Row("__div{sc|dc}3", "ffff>?", Checked(|site| maths::complex(site, maths::complex_quotient))),
];

fn move_bytes(site: Site<'_>) -> Option<Term<'_>> {
    let [target, source, count] = site.first();
    let source = if site.code.cx.is_pointer(source.ty) { source } else { source.resize(8) };
    site.intrinsic(site.choice(0), Type::VOID, &[target, source, count, site.code.int(Type::BOOL, 0)]);
    Some(target)
}

/// Runs `visit` with each index below `limit`, until it says to stop. Gives that index and what it gave besides, or else
/// the limit and zero.
fn scan<'c>(
    site: Site<'c>,
    limit: Option<Term<'c>>,
    visit: impl FnOnce(Term<'c>) -> (Term<'c>, Term<'c>),
) -> (Term<'c>, Term<'c>) {
    let (code, start) = (site.code, site.code.int(Type::I64, 0));
    let (header, turn, exit) = (code.new_block(&[start]), code.new_block(&[]), code.new_block(&[start, site.word(0)]));
    code.jump(header, &[start]);
    let index = code.enter(header)[0];
    match limit {
        Some(limit) => code.fork(index.eq(limit.resize(64)), (exit, &[index, site.word(0)]), (turn, &[])),
        None => code.jump(turn, &[]),
    }
    code.enter(turn);
    let (stops, found) = visit(index);
    code.fork(stops, (exit, &[index, found]), (header, &[index + 1]));
    let last = code.enter(exit);
    (last[0], last[1])
}

fn byte<'c>(site: Site<'c>, argument: usize, index: Term<'c>) -> Term<'c> {
    site.load(Type::I8, site.arguments[argument].element_address(Type::I8, index)).resize(32)
}

fn compare<'c>(site: Site<'c>, limit: Option<Term<'c>>, stops_at_zero: bool) -> Term<'c> {
    let visit = |index| {
        let (left, right) = (byte(site, 0, index), byte(site, 1, index));
        (if stops_at_zero { left.ne(right) | left.eq(0) } else { left.ne(right) }, left - right)
    };
    scan(site, limit, visit).1
}

/// The index of the byte `wanted`, and one if it is there.
fn search<'c>(site: Site<'c>, limit: Option<Term<'c>>, wanted: Term<'c>) -> (Term<'c>, Term<'c>) {
    scan(site, limit, |index| (byte(site, 0, index).eq(wanted), site.word(1)))
}

fn find_byte(site: Site<'_>) -> Term<'_> {
    let [start, wanted, count] = site.first();
    let (index, is_found) = search(site, Some(count), wanted & 0xff);
    let null = site.code.term(site.code.cx.zero(start.ty));
    site.op(llvm::Select, start.ty, &[is_found.ne(0), start.element_address(Type::I8, index), null])
}

pub(super) fn first_set(site: Site<'_>) -> Term<'_> {
    let [bits] = site.first();
    (bits.apply(ocl::ctz) + 1).unless(bits.eq(0), 0)
}

fn shift(site: Site<'_>, kind: spirula_core::OpKind) -> Term<'_> {
    let [value, amount] = site.first();
    value.combine(kind, amount.resize(value.width()))
}

fn multiply_with_overflow(site: Site<'_>) -> Term<'_> {
    let [left, right, flag] = site.first();
    site.store(flag, left.compare(spv::pseudo::SMulOverflows, right).resize(32));
    left * right
}

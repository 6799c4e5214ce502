//! States a case exactly, over bit-vectors: step `n` is `vn`.

use std::fmt::Write;

use num_bigint::BigUint;
use spirula_core::{Flags, OpKind};
use spirula_spv::{self as spv, glsl, ocl, pseudo};

use super::super::case::{Case, member_offset};
use super::bit_vector_conditions::Conditions;
use super::{Hazards, Obligation, Script};
use crate::rewrite::form::Step;

/// Operations that are one term of their operands `$a`, `$b` and `$c`. `$A`, `$B`, `$C` are those sign-extended to twice
/// the width, and `$X`, `$Y`, `$Z` zero-extended; `$w` is the width; `$0` and `$1` are zero
/// and one; `$min` is the least signed number. `low`, `high` and `bit` take halves and turn truths into bits.
const TERMS: &[(&[OpKind], &str)] = &[
    (&[spv::IAdd], "(bvadd $a $b)"),
    (&[spv::ISub], "(bvsub $a $b)"),
    (&[spv::IMul, ocl::u_mul24, ocl::s_mul24], "(bvmul $a $b)"),
    (&[spv::SNegate], "(bvneg $a)"),
    (&[spv::UDiv], "(bvudiv $a $b)"),
    (&[spv::SDiv], "(bvsdiv $a $b)"),
    (&[spv::UMod], "(bvurem $a $b)"),
    (&[spv::SRem], "(bvsrem $a $b)"),
    (&[spv::SMod], "(bvsmod $a $b)"),
    (&[spv::BitwiseAnd, spv::LogicalAnd], "(bvand $a $b)"),
    (&[spv::BitwiseOr, spv::LogicalOr], "(bvor $a $b)"),
    (&[spv::BitwiseXor], "(bvxor $a $b)"),
    (&[spv::Not, spv::LogicalNot], "(bvnot $a)"),
    (&[spv::ShiftLeftLogical], "(bvshl $a $b)"),
    (&[spv::ShiftRightLogical], "(bvlshr $a $b)"),
    (&[spv::ShiftRightArithmetic], "(bvashr $a $b)"),
    (&[spv::IEqual, spv::LogicalEqual], "(bit (= $a $b))"),
    (&[spv::INotEqual, spv::LogicalNotEqual], "(bit (distinct $a $b))"),
    (&[spv::ULessThan, pseudo::USubOverflows], "(bit (bvult $a $b))"),
    (&[spv::ULessThanEqual], "(bit (bvule $a $b))"),
    (&[spv::UGreaterThan], "(bit (bvugt $a $b))"),
    (&[spv::UGreaterThanEqual], "(bit (bvuge $a $b))"),
    (&[spv::SLessThan], "(bit (bvslt $a $b))"),
    (&[spv::SLessThanEqual], "(bit (bvsle $a $b))"),
    (&[spv::SGreaterThan], "(bit (bvsgt $a $b))"),
    (&[spv::SGreaterThanEqual], "(bit (bvsge $a $b))"),
    (&[spv::Bitcast, spv::CopyObject, ocl::u_abs], "$a"),
    (&[pseudo::UAddOverflows], "(bit (distinct $0 (high (bvadd $X $Y))))"),
    (&[pseudo::UMulOverflows], "(bit (distinct $0 (high (bvmul $X $Y))))"),
    (&[pseudo::SAddOverflows], "(bit (distinct (bvadd $A $B) (signed (bvadd $a $b))))"),
    (&[pseudo::SSubOverflows], "(bit (distinct (bvsub $A $B) (signed (bvsub $a $b))))"),
    (&[pseudo::SMulOverflows], "(bit (distinct (high (bvmul $A $B)) (high (signed (bvmul $a $b)))))"),
    (&[pseudo::FunnelShiftLeft], "(high (bvshl (concat $a $b) (concat $0 (bvurem $c $w))))"),
    (&[pseudo::FunnelShiftRight], "(low (bvlshr (concat $a $b) (concat $0 (bvurem $c $w))))"),
    (&[ocl::rotate], "(high (bvshl (concat $a $a) (concat $0 (bvurem $b $w))))"),
    (&[spv::IAddCarry], "(bvadd $X $Y)"),
    (&[spv::ISubBorrow], "(concat (ite (bvult $a $b) $1 $0) (bvsub $a $b))"),
    (&[spv::UMulExtended], "(concat (high (bvmul $X $Y)) (bvmul $a $b))"),
    (&[spv::SMulExtended], "(concat (high (bvmul $A $B)) (bvmul $a $b))"),
    (&[ocl::u_mul_hi], "(high (bvmul $X $Y))"),
    (&[ocl::s_mul_hi], "(high (bvmul $A $B))"),
    (&[ocl::u_mad_hi], "(bvadd (high (bvmul $X $Y)) $c)"),
    (&[ocl::s_mad_hi], "(bvadd (high (bvmul $A $B)) $c)"),
    (&[ocl::u_mad24, ocl::s_mad24], "(bvadd (bvmul $a $b) $c)"),
    (&[ocl::u_min, glsl::UMin], "(ite (bvult $a $b) $a $b)"),
    (&[ocl::u_max, glsl::UMax], "(ite (bvult $a $b) $b $a)"),
    (&[ocl::s_min, glsl::SMin], "(ite (bvslt $a $b) $a $b)"),
    (&[ocl::s_max, glsl::SMax], "(ite (bvslt $a $b) $b $a)"),
    (&[ocl::u_clamp, glsl::UClamp], "(ite (bvult $a $b) $b (ite (bvugt $a $c) $c $a))"),
    (&[ocl::s_clamp, glsl::SClamp], "(ite (bvslt $a $b) $b (ite (bvsgt $a $c) $c $a))"),
    (&[ocl::s_abs, glsl::SAbs], "(ite (bvslt $a $0) (bvneg $a) $a)"),
    (&[glsl::SSign], "(ite (bvslt $a $0) (bvneg $1) (ite (= $a $0) $0 $1))"),
    (&[ocl::u_abs_diff], "(ite (bvult $a $b) (bvsub $b $a) (bvsub $a $b))"),
    (&[ocl::s_abs_diff], "(ite (bvslt $a $b) (bvsub $b $a) (bvsub $a $b))"),
    (&[ocl::u_add_sat], "(limit-unsigned (bvadd $X $Y))"),
    (&[ocl::u_mad_sat], "(limit-unsigned (bvadd (bvmul $X $Y) $Z))"),
    (&[ocl::u_sub_sat], "(ite (bvult $a $b) $0 (bvsub $a $b))"),
    (&[ocl::s_add_sat], "(limit-signed (bvadd $A $B))"),
    (&[ocl::s_sub_sat], "(limit-signed (bvsub $A $B))"),
    (&[ocl::s_mad_sat], "(limit-signed (bvadd (bvmul $A $B) $C))"),
    (&[ocl::u_hadd], "(low (bvlshr (bvadd $X $Y) (concat $0 $1)))"),
    (&[ocl::s_hadd], "(low (bvlshr (bvadd $A $B) (concat $0 $1)))"),
    (&[ocl::u_rhadd], "(low (bvlshr (bvadd $X $Y (concat $0 $1)) (concat $0 $1)))"),
    (&[ocl::s_rhadd], "(low (bvlshr (bvadd $A $B (concat $0 $1)) (concat $0 $1)))"),
    (&[ocl::u_upsample, ocl::s_upsample], "(concat $a $b)"),
    (&[ocl::bitselect], "(bvor (bvand $a (bvnot $c)) (bvand $b $c))"),
];

/// When an operation that has a flag is poison; `$r` is its result.
const POISON: &[(&[OpKind], Flags, &str)] = &[
    (&[spv::IAdd], Flags::NUW, "(bvult $r $a)"),
    (&[spv::ISub], Flags::NUW, "(bvult $a $b)"),
    (&[spv::IMul], Flags::NUW, "(distinct $0 (high (bvmul $X $Y)))"),
    (&[spv::SNegate], Flags::NUW, "(distinct $a $0)"),
    (&[spv::IAdd], Flags::NSW, "(distinct (signed $r) (bvadd $A $B))"),
    (&[spv::ISub], Flags::NSW, "(distinct (signed $r) (bvsub $A $B))"),
    (&[spv::IMul], Flags::NSW, "(distinct (signed $r) (bvmul $A $B))"),
    (&[spv::SNegate], Flags::NSW, "(= $a $min)"),
    (&[spv::ShiftLeftLogical], Flags::NUW, "(distinct $a (bvlshr $r $b))"),
    (&[spv::ShiftLeftLogical], Flags::NSW, "(distinct $a (bvashr $r $b))"),
    (&[spv::ShiftRightLogical, spv::ShiftRightArithmetic], Flags::EXACT, "(distinct $a (bvshl $r $b))"),
    (&[spv::UDiv], Flags::EXACT, "(distinct $0 (bvurem $a $b))"),
    (&[spv::SDiv], Flags::EXACT, "(distinct $0 (bvsrem $a $b))"),
    (&[spv::BitwiseOr], Flags::DISJOINT, "(distinct $0 (bvand $a $b))"),
    (&[spv::UConvert], Flags::NNEG, "(bvslt $a $0)"),
    (&[ocl::u_clamp, glsl::UClamp], Flags::empty(), "(bvugt $b $c)"),
    (&[ocl::s_clamp, glsl::SClamp], Flags::empty(), "(bvsgt $b $c)"),
];

pub(in super::super) fn number(value: impl std::fmt::Display, width: u32) -> String {
    format!("(_ bv{value} {width})")
}

/// `term`, of `from` bits, cut or extended to `to`.
pub(super) fn resize(term: &str, from: u32, to: u32, is_signed: bool) -> String {
    match (to.checked_sub(from), is_signed) {
        (None, _) => format!("((_ extract {} 0) {term})", to - 1),
        (Some(more), true) => format!("((_ sign_extend {more}) {term})"),
        (Some(more), false) => format!("((_ zero_extend {more}) {term})"),
    }
}

/// One operation of a case.
struct Operation {
    kind: OpKind,
    node: usize,
    width: u32,
    /// The name and width of each.
    operands: Vec<(String, u32)>,
}

impl Operation {
    /// Fills in a row of [`TERMS`] or [`POISON`]. The width is the first operand's, and the others are resized to it.
    fn expand(&self, template: &str) -> String {
        let width = self.operands[0].1;
        let top = BigUint::from(1_u8) << (width - 1);
        let mut text = template
            .replace("(limit-unsigned ", &format!("(limit-unsigned{width} "))
            .replace("(limit-signed ", &format!("(limit-signed{width} "))
            .replace("(low ", &format!("((_ extract {} 0) ", width - 1))
            .replace("(high ", &format!("((_ extract {} {width}) ", 2 * width - 1))
            .replace("(signed ", &format!("((_ sign_extend {width}) "))
            .replace("$min", &number(top, width))
            .replace("$w", &number(width, width))
            .replace("$0", &number(0, width))
            .replace("$1", &number(1, width))
            .replace("$r", &format!("v{}", self.node));
        for ((name, own), [plain, signed, unsigned]) in
            self.operands.iter().zip([["$a", "$A", "$X"], ["$b", "$B", "$Y"], ["$c", "$C", "$Z"]])
        {
            text = text
                .replace(plain, &resize(name, *own, width, false))
                .replace(signed, &resize(name, *own, 2 * width, true))
                .replace(unsigned, &resize(name, *own, 2 * width, false));
        }
        text
    }

    /// Its value; `None` if it is not an operation on bits that is known here.
    fn value(&self, case: &Case<'_>, operands: &[u32]) -> Option<String> {
        let (a, from) = self.operands.first().map(|(name, width)| (name, *width))?;
        let constant = |index: usize| match case.steps[*operands.get(index)? as usize] {
            Step::Constant(value) => case.cx.bits(value),
            _ => None,
        };
        let bits = |high: u32, low: u32| format!("((_ extract {high} {low}) {a})");
        let concat = |pieces: Vec<String>| pieces.into_iter().reduce(|high, low| format!("(concat {high} {low})"));
        // The value that belongs to the first of `positions` whose bit in `$a` differs from `skipped`.
        let find = |positions: Vec<u32>, skipped: &str, value: &dyn Fn(u32) -> u32, otherwise: String| {
            positions.into_iter().rev().fold(otherwise, |rest, bit| {
                format!("(ite (= {} {skipped}) {rest} {})", bits(bit, bit), number(value(bit), self.width))
            })
        };
        let (upward, downward) = ((0..from).collect::<Vec<_>>(), (0..from).rev().collect::<Vec<_>>());
        let none = format!("(bvneg {})", number(1, self.width));
        Some(match self.kind {
            spv::UConvert | spv::SConvert => resize(a, from, self.width, self.kind == spv::SConvert),
            spv::Select => format!("(ite (= {a} #b1) {} {})", self.operands[1].0, self.operands[2].0),
            pseudo::JoinBits | spv::CompositeConstruct => {
                let whole = concat(self.operands.iter().rev().map(|operand| operand.0.clone()).collect())?;
                resize(&whole, self.operands.iter().map(|operand| operand.1).sum(), self.width, false)
            }
            pseudo::ExtractBits => match u32::try_from(constant(1)?).ok().filter(|&offset| offset < from) {
                Some(offset) => resize(&bits(from - 1, offset), from - offset, self.width, false),
                None => number(0, self.width),
            },
            spv::CompositeExtract => {
                let offset =
                    member_offset(case.cx, case.types[operands[0] as usize], constant(1), case.types[self.node])?;
                bits(offset + self.width - 1, offset)
            }
            pseudo::WideAdd | pseudo::WideSub | pseudo::WideMulAdd | pseudo::WideDivide => self.wide_value(),
            pseudo::MontgomeryReduce => self.wide_value(),
            spv::BitReverse => concat((0..from).map(|bit| bits(bit, bit)).collect())?,
            pseudo::ByteSwap if from % 8 == 0 => {
                concat((0..from / 8).map(|byte| bits(8 * byte + 7, 8 * byte)).collect())?
            }
            spv::BitCount | ocl::popcount => {
                let each: Vec<String> = (0..from).map(|bit| resize(&bits(bit, bit), 1, self.width, false)).collect();
                format!("(bvadd {} {})", number(0, self.width), each.join(" "))
            }
            ocl::ctz => find(upward, "#b0", &|bit| bit, number(from, self.width)),
            ocl::clz => find(downward, "#b0", &|bit| from - 1 - bit, number(from, self.width)),
            glsl::FindILsb => find(upward, "#b0", &|bit| bit, none),
            glsl::FindUMsb => find(downward, "#b0", &|bit| bit, none),
            glsl::FindSMsb => find(downward, &bits(from - 1, from - 1), &|bit| bit, none),
            kind => self.expand(TERMS.iter().find(|row| row.0.contains(&kind))?.1),
        })
    }

    /// The value of an operation whose operands and result all have widths of their own.
    fn wide_value(&self) -> String {
        let widths: Vec<u32> = self.operands.iter().map(|operand| operand.1).collect();
        let whole = widths[0] + widths[1].max(widths[2]) + 1;
        let extended: Vec<String> = self.operands.iter().map(|(name, own)| resize(name, *own, whole, false)).collect();
        let (a, b, c) = (&extended[0], &extended[1], &extended[2]);
        let low = |term: String, width: u32| resize(&term, whole, width, false);
        let (value, width) = match self.kind {
            pseudo::WideAdd => (format!("(bvadd {a} {b} {c})"), whole),
            pseudo::WideMulAdd => (format!("(bvadd (bvmul {a} {b}) {c} {})", extended[3]), whole),
            pseudo::MontgomeryReduce => {
                let multiple = resize(&low(format!("(bvmul {a} {c})"), widths[2]), widths[2], whole, false);
                (format!("(bvlshr (bvadd {a} (bvmul {multiple} {b})) {})", number(widths[2], whole)), whole)
            }
            pseudo::WideSub => {
                let difference = low(format!("(bvsub {a} (bvadd {b} {c}))"), widths[0]);
                (format!("(concat (bit (bvult {a} (bvadd {b} {c}))) {difference})"), widths[0] + 1)
            }
            _ => {
                let dividend = format!("(bvor (bvshl {a} {}) {b})", number(widths[1], whole));
                let remainder = low(format!("(bvurem {dividend} {c})"), widths[0]);
                let quotient = low(format!("(bvudiv {dividend} {c})"), widths[1]);
                (format!("(concat {remainder} {quotient})"), widths[0] + widths[1])
            }
        };
        resize(&value, width, self.width, false)
    }

    fn hazards(&self, flags: Flags) -> Hazards {
        let mut hazards = Hazards { poison: self.poison(flags), ..Hazards::default() };
        match self.kind {
            spv::Select => hazards.selects_first = Some(self.expand("(= $a #b1)")),
            spv::UDiv | spv::UMod => hazards.trap = Some(self.expand("(= $b $0)")),
            spv::SDiv | spv::SRem | spv::SMod => {
                hazards.trap = Some(self.expand("(= $b $0)"));
                hazards.overflow = Some(["(= $a $min)", "(= $b (bvneg $1))"].map(|template| self.expand(template)));
            }
            pseudo::WideDivide => {
                hazards.trap = Some(format!("(= {} {})", self.operands[2].0, number(0_u32, self.operands[2].1)));
                hazards.too_long = Some(self.expand("(bvuge $a $c)"));
            }
            _ => {}
        }
        hazards
    }

    /// Each way in which it is poison although its operands are not.
    fn poison(&self, flags: Flags) -> Vec<String> {
        let from = self.operands[0].1;
        let rows = POISON.iter().filter(|row| row.0.contains(&self.kind) && flags.contains(row.1));
        let mut reasons: Vec<String> = rows.map(|row| self.expand(row.2)).collect();
        let changes = |(name, own): &(String, u32), width: u32, is_signed: bool| {
            format!("(distinct {name} {})", resize(&resize(name, *own, width, is_signed), width, *own, is_signed))
        };
        match self.kind {
            spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic => {
                let (amount, own) = &self.operands[1];
                reasons.push(format!("(bvuge {} {})", resize(amount, *own, own + 20, false), number(from, own + 20)));
            }
            spv::UConvert => {
                let kept = [(Flags::NUW, false), (Flags::NSW, true)].into_iter().filter(|row| flags.contains(row.0));
                reasons.extend(kept.map(|(_, is_signed)| changes(&self.operands[0], self.width, is_signed)));
            }
            ocl::u_mul24 | ocl::u_mad24 | ocl::s_mul24 | ocl::s_mad24 => {
                let is_signed = matches!(self.kind, ocl::s_mul24 | ocl::s_mad24);
                reasons.extend(self.operands[..2].iter().map(|operand| changes(operand, 24, is_signed)));
            }
            _ => {}
        }
        reasons
    }
}

/// The steps of a case, with its conditions assumed.
pub(super) struct Steps<'a> {
    pub(super) definitions: String,
    pub(super) obligation: Obligation<'a>,
    pub(super) inputs: Vec<String>,
    is_exact: bool,
}

/// `None` if `case` has an operation that is not known here.
pub(in super::super) fn script(case: &Case<'_>) -> Option<Script> {
    let Steps { definitions, obligation, inputs, is_exact } = define_steps(case)?;
    let differs = format!("(distinct v{} v{})", case.left, case.right);
    Some(obligation.into_script(definitions, &differs, inputs, is_exact))
}

pub(super) fn define_steps<'a>(case: &'a Case<'a>) -> Option<Steps<'a>> {
    let mut text = String::from("(define-fun bit ((x Bool)) (_ BitVec 1) (ite x #b1 #b0))\n");
    let (mut conditions, mut obligation) = (Conditions::new(case), Obligation::new(case));
    let mut limited_widths = Vec::new();
    for (node, step) in case.steps.iter().enumerate() {
        let (width, mut hazards) = (case.width(node), Hazards::default());
        let value = match (step, case.computed(node)) {
            (_, Some(expression)) => conditions.constant(expression, case.cx.int_width(case.types[node])?),
            (&Step::Constant(value), _) => number(case.cx.big_bits(value)?, width),
            (&Step::Op { kind, flags, ref operands, .. }, _) => {
                let named = operands.iter().map(|&operand| (format!("v{operand}"), case.width(operand as usize)));
                let operation = Operation { kind, node, width, operands: named.collect() };
                let value = operation.value(case, operands).filter(|_| !flags.intersects(Flags::FAST))?;
                if value.contains("(limit-") && !limited_widths.contains(&width) {
                    limited_widths.push(width);
                    text += &limit_functions(width);
                }
                hazards = operation.hazards(flags);
                value
            }
            _ => {
                let _ = writeln!(text, "(declare-const x{node} (_ BitVec {width}))");
                format!("x{node}")
            }
        };
        text += &conditions.take_declarations();
        let _ = writeln!(text, "(define-fun v{node} () (_ BitVec {width}) {value})");
        text.extend(given_bits(case, node));
        obligation.add_step(node, hazards);
    }
    case.conditions.iter().for_each(|condition| conditions.require(condition));
    let inputs = case.variables().map(|node| format!("v{node}")).collect();
    Some(Steps {
        definitions: text + &conditions.take_declarations(),
        obligation,
        inputs,
        is_exact: conditions.is_exact,
    })
}

/// Assumes what the case says of the bits of the step `node`.
fn given_bits(case: &Case<'_>, node: usize) -> Option<String> {
    let (known, width) = (case.given_bits(node), case.width(node));
    let (ones, signed_bits) = (known.ones(), known.signed_bits(width));
    let fixed = Some(known.zeros() | &ones).filter(|fixed| fixed.bits() > 0 || signed_bits < width)?;
    let extension = resize(&resize(&format!("v{node}"), width, signed_bits, true), signed_bits, width, true);
    let (fixed, ones) = (number(fixed, width), number(ones, width));
    Some(format!("(assert (or p{node} (and (= (bvand v{node} {fixed}) {ones}) (= v{node} {extension}))))\n"))
}

/// The functions that saturate a number of twice `width` bits to `width`.
fn limit_functions(width: u32) -> String {
    let (low, top) = (resize("x", 2 * width, width, false), BigUint::from(1_u8) << (width - 1));
    let (least, greatest) = (number(&top, width), number(&top - 1_u8, width));
    let fits = |is_signed| format!("(= x {})", resize(&low, width, 2 * width, is_signed));
    let signature = format!("((x (_ BitVec {}))) (_ BitVec {width})", 2 * width);
    format!(
        "(define-fun limit-unsigned{width} {signature} (ite {} {low} (bvnot {})))\n\
         (define-fun limit-signed{width} {signature} (ite {} {low} (ite (bvslt x {}) {least} {greatest})))\n",
        fits(false),
        number(0, width),
        fits(true),
        number(0, 2 * width),
    )
}

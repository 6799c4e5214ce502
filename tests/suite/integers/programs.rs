//! Random programs at random widths, run on the OpenCL runtime against big-integer arithmetic.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use spirula::Target;

use super::{interesting, signed, with_32_bit_limbs, without, wrap};
use crate::support::{HEADER, Launch, compile_for, run};

/// How many sets of operands each program runs on.
const ROWS: usize = 24;
const STEPS: usize = 10;

/// A value of a program, and what it is for each row.
#[derive(Clone)]
struct Term {
    name: String,
    width: u32,
    rows: Vec<BigInt>,
}

type Unary = fn(&BigInt, u32) -> BigInt;
type Binary = fn(&BigInt, &BigInt, u32) -> BigInt;

fn saturate(number: BigInt, width: u32) -> BigInt {
    let limit = BigInt::from(1) << (width - 1);
    number.clamp(-&limit, limit - 1)
}

const INSTRUCTIONS: &[(&str, Binary)] = &[
    ("add", |a, b, _| a + b),
    ("sub", |a, b, _| a - b),
    ("mul", |a, b, _| a * b),
    ("and", |a, b, _| a & b),
    ("or", |a, b, _| a | b),
    ("xor", |a, b, _| a ^ b),
];
const DIVISIONS: &[(&str, Binary)] = &[
    ("udiv", |a, b, _| a / b),
    ("urem", |a, b, _| a % b),
    ("sdiv", |a, b, w| signed(a, w) / signed(b, w)),
    ("srem", |a, b, w| signed(a, w) % signed(b, w)),
];
const SHIFTS: &[(&str, Binary)] = &[
    ("shl", |a, b, _| a << b.to_u32().unwrap()),
    ("lshr", |a, b, _| a >> b.to_u32().unwrap()),
    ("ashr", |a, b, w| signed(a, w) >> b.to_u32().unwrap()),
];
const COMPARISONS: &[(&str, Binary)] = &[
    ("icmp ne", |a, b, _| (a != b).into()),
    ("icmp ule", |a, b, _| (a <= b).into()),
    ("icmp sgt", |a, b, w| (signed(a, w) > signed(b, w)).into()),
];
const INTRINSICS: &[(&str, Binary)] = &[
    ("umin", |a, b, _| a.min(b).clone()),
    ("smax", |a, b, w| signed(a, w).max(signed(b, w))),
    ("usub.sat", |a, b, _| (a - b).max(BigInt::ZERO)),
    ("sadd.sat", |a, b, w| saturate(signed(a, w) + signed(b, w), w)),
];
/// With whether they take a flag.
const UNARY_INTRINSICS: &[(&str, bool, Unary)] = &[
    ("ctpop", false, |a, _| a.magnitude().count_ones().into()),
    ("ctlz", true, |a, w| (u64::from(w) - a.bits()).into()),
    ("cttz", true, |a, w| a.trailing_zeros().unwrap_or(w.into()).into()),
    ("abs", true, |a, w| signed(a, w).abs()),
    ("bitreverse", false, |a, w| (0..w).fold(BigInt::ZERO, |all, bit| all * 2 + u8::from(a.bit(bit.into())))),
];

/// One kernel that runs many programs on each row, with its input and the output that it must give.
struct Programs {
    dice: fastrand::Rng,
    widest: u32,
    functions: String,
    lines: Vec<String>,
    /// For each row, the bytes that are read and those that are written, with the instruction behind each of those.
    inputs: Vec<Vec<u8>>,
    outputs: Vec<Vec<u8>>,
    writers: Vec<String>,
}

fn append(rows: &mut [Vec<u8>], term: &Term) {
    for (bytes, number) in rows.iter_mut().zip(&term.rows) {
        let end = bytes.len() + term.width.div_ceil(64) as usize * 8;
        bytes.extend(number.magnitude().to_bytes_le());
        bytes.resize(end, 0);
    }
}

impl Programs {
    fn new(seed: u64, count: usize, widest: u32) -> Programs {
        let (dice, rows) = (fastrand::Rng::with_seed(seed), vec![Vec::new(); ROWS]);
        let (functions, lines, writers) = Default::default();
        let mut programs = Programs { dice, widest, functions, lines, inputs: rows.clone(), outputs: rows, writers };
        (0..count).for_each(|_| programs.add_program());
        programs
    }

    fn text(&self) -> String {
        let (input, output, lines) = (self.inputs[0].len(), self.outputs[0].len(), self.lines.join("\n"));
        format!(
            "{HEADER}{}
            define internal spir_func void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) noinline {{
              {lines}
              ret void
            }}
            define spir_kernel void @k(ptr addrspace(1) %inputs, ptr addrspace(1) %outputs) {{
            entry:
              br label %loop
            loop:
              %row = phi i32 [0, %entry], [%next, %loop]
              %in = getelementptr [{input} x i8], ptr addrspace(1) %inputs, i32 %row
              %out = getelementptr [{output} x i8], ptr addrspace(1) %outputs, i32 %row
              call spir_func void @run(ptr addrspace(1) %in, ptr addrspace(1) %out)
              %next = add i32 %row, 1
              %more = icmp ult i32 %next, {ROWS}
              br i1 %more, label %loop, label %done
            done:
              ret void
            }}",
            self.functions
        )
    }

    fn check(&self, target: &Target) {
        let output = compile_for(target, self.text());
        let launch = Launch::new("k").buffer(&self.inputs.concat()).buffer(&vec![0xaa_u8; ROWS * self.writers.len()]);
        let written = run(&output, launch).get::<u8>(1);
        for (row, (got, wanted)) in written.chunks(self.writers.len()).zip(&self.outputs).enumerate() {
            let wrong = got.iter().zip(wanted).position(|(got, wanted)| got != wanted);
            assert_eq!(wrong.map(|at| &self.writers[at]), None, "row {row} is wrong");
        }
    }

    fn define(&mut self, text: String, width: u32, row: impl Fn(usize) -> BigInt) -> Term {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {text}"));
        Term { name, width, rows: (0..ROWS).map(|index| wrap(row(index), width)).collect() }
    }

    fn constant(width: u32, number: impl Into<BigInt>) -> Term {
        let number = wrap(number.into(), width);
        Term { name: number.to_string(), width, rows: vec![number; ROWS] }
    }

    fn number(&mut self, width: u32) -> BigInt {
        interesting(&mut self.dice, width).into()
    }

    fn width(&mut self) -> u32 {
        let limit = [40, 140, self.widest][self.dice.usize(..3)];
        if self.dice.u8(..4) == 0 { 32 * self.dice.u32(1..=limit / 32) } else { self.dice.u32(2..=limit) }
    }

    fn resize(&mut self, term: &Term, width: u32, is_signed: bool) -> Term {
        let cast = match width.cmp(&term.width) {
            std::cmp::Ordering::Equal => return term.clone(),
            std::cmp::Ordering::Less => "trunc",
            _ => ["zext", "sext"][usize::from(is_signed)],
        };
        let row = |row: usize| if is_signed { signed(&term.rows[row], term.width) } else { term.rows[row].clone() };
        self.define(format!("{cast} i{} {} to i{width}", term.width, term.name), width, row)
    }

    fn binary(&mut self, (name, compute): (&str, Binary), a: &Term, b: &Term) -> Term {
        let (text, width) = (format!("{name} i{} {}, {}", a.width, a.name, b.name), a.width);
        self.define(text, if name.starts_with("icmp") { 1 } else { width }, |r| compute(&a.rows[r], &b.rows[r], width))
    }

    fn any<T: Copy>(&mut self, table: &[T]) -> T {
        table[self.dice.usize(..table.len())]
    }

    fn load(&mut self, width: u32) -> Term {
        let stored = width.next_multiple_of(64);
        let rows: Vec<BigInt> = (0..ROWS).map(|_| self.number(width) | self.number(stored) << width).collect();
        let address = format!("getelementptr i8, ptr addrspace(1) %in, i32 {}", self.inputs[0].len());
        let address = self.define(address, 1, |_| BigInt::ZERO).name;
        let loaded =
            self.define(format!("load i{stored}, ptr addrspace(1) {address}, align 8"), stored, |r| rows[r].clone());
        append(&mut self.inputs, &loaded);
        self.resize(&loaded, width, false)
    }

    fn store(&mut self, term: &Term) {
        let writer = self.lines[self.lines.len() - 1].clone();
        let Term { name, width, .. } = self.resize(term, term.width.next_multiple_of(64), false);
        let address = format!("getelementptr i8, ptr addrspace(1) %out, i32 {}", self.outputs[0].len());
        let address = self.define(address, 1, |_| BigInt::ZERO).name;
        self.lines.push(format!("store i{width} {name}, ptr addrspace(1) {address}, align 8"));
        append(&mut self.outputs, term);
        self.writers.resize(self.outputs[0].len(), writer);
    }

    fn add_program(&mut self) {
        let (width, other) = (self.width(), self.width());
        let mut pool = vec![self.load(width), self.load(width), self.load(other)];
        for _ in 0..STEPS {
            let [a, b, c] = [(); 3].map(|()| {
                let (term, is_signed) = (pool[self.dice.usize(..pool.len())].clone(), self.dice.bool());
                self.resize(&term, width, is_signed)
            });
            let b = if self.dice.u8(..4) == 0 { Self::constant(width, self.number(width)) } else { b };
            let result = self.step(&a, &b, &c);
            self.store(&result);
            pool.push(result);
        }
    }

    fn step(&mut self, a: &Term, b: &Term, c: &Term) -> Term {
        let (width, one) = (a.width, Self::constant(a.width, 1));
        let (ty, [x, y, z]) = (format!("i{width}"), [&a.name, &b.name, &c.name]);
        let (instruction, division, shift) = (self.any(INSTRUCTIONS), self.any(DIVISIONS), self.any(SHIFTS));
        match self.dice.u8(..14) {
            0..3 => self.binary(instruction, a, b),
            3 => {
                // The divisor is not zero, nor the dividend the least number.
                let (a, b) = (self.binary(SHIFTS[2], a, &one), self.binary(INSTRUCTIONS[4], b, &one));
                self.binary(division, &a, &b)
            }
            4 => {
                let amount = self.binary(DIVISIONS[1], b, &Self::constant(width, width));
                self.binary(shift, a, &amount)
            }
            5 => {
                let comparison = self.any(COMPARISONS);
                let holds = self.binary(comparison, a, b);
                let text = format!("select i1 {}, {ty} {z}, {ty} {x}", holds.name);
                self.define(text, width, |r| if holds.rows[r].is_zero() { a } else { c }.rows[r].clone())
            }
            6 => {
                let (name, compute) = self.any(INTRINSICS);
                self.define(format!("call {ty} @llvm.{name}({ty} {x}, {ty} {y})"), width, |r| {
                    compute(&a.rows[r], &b.rows[r], width)
                })
            }
            7 => {
                let (name, has_flag, compute) = self.any(UNARY_INTRINSICS);
                let flag = if has_flag { ", i1 false" } else { "" };
                self.define(format!("call {ty} @llvm.{name}({ty} {x}{flag})"), width, |r| compute(&a.rows[r], width))
            }
            8 => {
                let amount = |r: usize| (&b.rows[r] % width).to_u32().unwrap();
                let text = format!("call {ty} @llvm.fshr({ty} {x}, {ty} {z}, {ty} {y})");
                self.define(text, width, |r| (&a.rows[r] << width | &c.rows[r]) >> amount(r))
            }
            9 => {
                let pair =
                    self.define(format!("call {{{ty}, i1}} @llvm.smul.with.overflow({ty} {x}, {ty} {y})"), 1, |_| {
                        BigInt::ZERO
                    });
                let product = |r: usize| signed(&a.rows[r], width) * signed(&b.rows[r], width);
                let text = format!("extractvalue {{{ty}, i1}} {}, 1", pair.name);
                self.define(text, 1, |r| (saturate(product(r), width) != product(r)).into())
            }
            10 => self.through_double(a),
            11 => self.in_vector(instruction, [a, b, c]),
            12 => self.through_switch([a, b, c]),
            _ => {
                let other = self.width();
                self.resize(a, other, true)
            }
        }
    }

    /// Rounds to a double, and converts back three eighths of it.
    fn through_double(&mut self, a: &Term) -> Term {
        let real = |r: usize| signed(&a.rows[r], a.width).to_f64().unwrap();
        let rounded =
            self.define(format!("sitofp i{} {} to double", a.width, a.name), 64, |r| real(r).to_bits().into());
        let bits = self.define(format!("bitcast double {} to i64", rounded.name), 64, |r| rounded.rows[r].clone());
        self.store(&bits);
        let part = self.define(format!("fmul double {}, 0.375", rounded.name), 1, |_| BigInt::ZERO).name;
        self.define(format!("fptosi double {part} to i{}", a.width), a.width, |r| {
            BigInt::from_f64(real(r) * 0.375).unwrap()
        })
    }

    /// Applies an instruction to `<a, b>` and `<c, a>` in a function, and gives the two lanes as one integer.
    fn in_vector(&mut self, (name, compute): (&str, Binary), [a, b, c]: [&Term; 3]) -> Term {
        let (width, function) = (a.width, format!("@lanes{}", self.lines.len()));
        let (ty, vector) = (format!("i{width}"), format!("<2 x i{width}>"));
        let _ = writeln!(
            self.functions,
            "define internal spir_func {vector} {function}({ty} %a, {ty} %b, {ty} %c) noinline {{
              %half = insertelement {vector} poison, {ty} %a, i32 0
              %x = insertelement {vector} %half, {ty} %b, i32 1
              %swapped = shufflevector {vector} %x, {vector} poison, <2 x i32> <i32 1, i32 0>
              %y = insertelement {vector} %swapped, {ty} %c, i32 0
              %result = {name} {vector} %x, %y
              ret {vector} %result
            }}"
        );
        let call = format!("call spir_func {vector} {function}({ty} {}, {ty} {}, {ty} {})", a.name, b.name, c.name);
        let lanes = self.define(call, 1, |_| BigInt::ZERO).name;
        let lane = |left: &Term, right: &Term, r: usize| wrap(compute(&left.rows[r], &right.rows[r], width), width);
        self.define(format!("bitcast {vector} {lanes} to i{}", 2 * width), 2 * width, |r| {
            lane(b, a, r) << width | lane(a, c, r)
        })
    }

    /// Gives `b` where `a` is one of a few of its values, and otherwise `c`, through a struct in a block argument.
    fn through_switch(&mut self, [a, b, c]: [&Term; 3]) -> Term {
        let cases: std::collections::BTreeSet<&BigInt> = a.rows.iter().step_by(3).collect();
        let (width, function) = (a.width, format!("@choose{}", self.lines.len()));
        let (ty, record) = (format!("i{width}"), format!("{{i8, i{width}}}"));
        let arms: Vec<String> = cases.iter().map(|case| format!("{ty} {case}, label %found")).collect();
        let _ = writeln!(
            self.functions,
            "define internal spir_func {ty} {function}({ty} %a, {ty} %b, {ty} %c) noinline {{
            entry:
              %other = insertvalue {record} zeroinitializer, {ty} %c, 1
              switch {ty} %a, label %join [{}]
            found:
              %listed = insertvalue {record} {{i8 1, {ty} -1}}, {ty} %b, 1
              br label %join
            join:
              %chosen = phi {record} [%other, %entry], [%listed, %found]
              %result = extractvalue {record} %chosen, 1
              ret {ty} %result
            }}",
            arms.join(" ")
        );
        let call = format!("call spir_func {ty} {function}({ty} {}, {ty} {}, {ty} {})", a.name, b.name, c.name);
        self.define(call, width, |r| if cases.contains(&a.rows[r]) { b } else { c }.rows[r].clone())
    }
}

#[test]
fn random_programs_are_exact_in_64_bit_limbs() {
    Programs::new(1, 14, 600).check(&Target::default());
}

#[test]
fn random_programs_are_exact_in_32_bit_limbs() {
    Programs::new(2, 8, 300).check(&with_32_bit_limbs());
}

#[test]
fn random_programs_are_exact_with_only_32_bit_integers() {
    Programs::new(3, 8, 200).check(&without(&["Int8", "Int16", "Int64"]));
}

#[test]
fn random_programs_are_exact_at_native_widths() {
    // Vectors stay whole: the runtime garbles the second lane of a `<2 x i269>` that a call returns lane by lane.
    let mut target = Target::profile("intel").unwrap();
    target.allow_extensions("+SPV_INTEL_arbitrary_precision_integers").unwrap();
    target.odd_vectors = true;
    Programs::new(4, 10, 300).check(&target);
}

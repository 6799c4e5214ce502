//! Which algorithm an operation gets, and that it computes what big integers do.

use spirula::ir::{BigUint, OpKind};
use spirula::passes::expression::Term;
use spirula::passes::rewrite::{Expansion, Procedure, Rewriting};
use spirula::run::{Device, Program};
use spirula::{Compiler, Target, spv};

use super::interesting;
use crate::support::{Assembly, HEADER, Launch};

/// A kernel that loads `%a` and `%b` of `width` bits, and thrice runs `lines`, which make `%r` of `%x`. That is `%a` at
/// first, and then the last `%r`.
struct Recurrence {
    width: u32,
    source: String,
}

impl Recurrence {
    /// The operands have only their lowest `bits`.
    fn new(width: u32, bits: u32, lines: &str) -> Recurrence {
        let (ty, spare) = (format!("i{width}"), width - bits);
        let source = format!(
            "{HEADER}define spir_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {{
            entry:
              %first = load {ty}, ptr addrspace(1) %p, align 8
              %second = load {ty}, ptr addrspace(1) %q, align 8
              %a = lshr {ty} %first, {spare}
              %b = lshr {ty} %second, {spare}
              br label %loop
            loop:
              %turn = phi i32 [0, %entry], [%next, %latch]
              %x = phi {ty} [%a, %entry], [%r, %latch]
              {}
              br label %latch
            latch:
              %next = add i32 %turn, 1
              %more = icmp ult i32 %next, 3
              br i1 %more, label %loop, label %done
            done:
              store {ty} %r, ptr addrspace(1) %p, align 8
              ret void
            }}",
            lines.replace(';', "\n")
        );
        Recurrence { width, source }
    }

    fn compile(&self, compiler: &Compiler) -> (Assembly, String) {
        let output = compiler.clone().with_explanations(true).compile("k.ll", self.source.as_bytes()).unwrap();
        (Assembly::of(&output), output.notes().iter().map(|note| format!("{note}\n")).collect())
    }

    /// The result for what is in memory.
    fn run(&self, compiler: &Compiler, rows: &[[BigUint; 2]]) -> Vec<BigUint> {
        let program = Program::compile(Device::Interpreter, compiler, "k.ll", self.source.as_bytes()).unwrap();
        let bytes = |number: &BigUint| {
            let mut bytes = number.to_bytes_le();
            bytes.resize(self.width as usize / 8, 0);
            bytes
        };
        let run = |[a, b]: &[BigUint; 2]| program.run(&Launch::new("k").buffer(&bytes(a)).buffer(&bytes(b))).unwrap();
        rows.iter().map(|row| BigUint::from_bytes_le(&run(row).get::<u8>(0))).collect()
    }

    /// Checks it against `step`, which takes `%x` and `%b`.
    fn check(&self, compiler: &Compiler, bits: u32, step: impl Fn(BigUint, &BigUint) -> BigUint) {
        let dice = &mut fastrand::Rng::with_seed(self.width.into());
        let rows: Vec<[BigUint; 2]> = (0..12).map(|_| [(); 2].map(|()| interesting(dice, self.width))).collect();
        let wanted = |row: &[BigUint; 2]| {
            let [a, b] = row.each_ref().map(|number| number >> (self.width - bits));
            (0..3).fold(a, |x, _| step(x, &b) % power(self.width))
        };
        assert_eq!(self.run(compiler, &rows), rows.iter().map(wanted).collect::<Vec<_>>());
    }
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

#[test]
fn a_square_modulo_a_prime_near_a_power_of_two_knows_its_bits_around_the_loop() {
    let prime = power(255) - 19u8;
    let lines = format!(
        "%y = zext i256 %x to i512; %s = mul i512 %y, %y; %m = urem i512 %s, {prime}; %r = trunc i512 %m to i256"
    );
    let (kernel, compiler) = (Recurrence::new(256, 254, &lines), Compiler::default());
    let (assembly, notes) = kernel.compile(&compiler);
    // Ten for the square, and four for the fold.
    assert_eq!(assembly.count("OpExtInst u_mul_hi"), 14);
    assert!(notes.contains("square.first-limb") && notes.contains("remainder.last-fold"), "{notes}");
    kernel.check(&compiler, 254, |x, _| &x * &x % &prime);
}

#[test]
fn a_montgomery_reduction_goes_limb_by_limb() {
    let modulus = power(190) - power(77) - 1234567u32;
    let factor = power(192) - modulus.modinv(&power(192)).unwrap();
    // With any other factor the sum's low half is not zero, and the rule must not apply.
    for (factor, products) in [(&factor + 2u8, 21), (factor, 18)] {
        let lines = format!(
            "%y = zext i192 %x to i384; %z = zext i192 %b to i384; %t = mul i384 %y, %z; %low = trunc i384 %t to i192;
             %m = mul i192 %low, {factor}; %n = zext i192 %m to i384; %u = mul i384 %n, {modulus}; %s = add i384 %u, %t;
             %high = lshr i384 %s, 192; %r = trunc i384 %high to i192"
        );
        let (kernel, compiler) = (Recurrence::new(192, 192, &lines), Compiler::default());
        let (assembly, notes) = kernel.compile(&compiler);
        assert!(
            assembly.count("OpExtInst u_mul_hi") <= products && notes.contains("montgomery.fuse") == (products == 18),
            "{notes}"
        );
        kernel.check(&compiler, 192, |x, b| ((&x * b + &x * b * &factor % power(192) * &modulus) % power(384)) >> 192);
    }
}

#[test]
fn a_reciprocal_is_computed_before_the_loop_even_of_a_zero_that_is_never_divided_by() {
    for (width, bits) in [(128, 64), (256, 128)] {
        let lines = format!(
            "%none = icmp eq i{width} %b, 0; br i1 %none, label %join, label %divide;
             divide:; %square = mul i{width} %x, %x; %rest = urem i{width} %square, %b; br label %join;
             join:; %r = phi i{width} [%x, %loop], [%rest, %divide]"
        );
        let (kernel, compiler) = (Recurrence::new(width, bits, &lines), Compiler::default());
        let (assembly, notes) = kernel.compile(&compiler);
        let opcodes = assembly.body_opcodes();
        let kernel_code = opcodes.split(|&name| name == "OpReturn").find(|code| code.contains(&"OpStore")).unwrap();
        let header = kernel_code.iter().position(|&name| name == "OpPhi").unwrap();
        assert!(!kernel_code[header..].iter().any(|&name| name == "OpUDiv" || name == "OpFunctionCall"), "{notes}");
        kernel.check(&compiler, bits, |x, b| if b.bits() == 0 { x } else { &x * &x % b });
        assert_eq!(kernel.run(&compiler, &[[power(width - 1), BigUint::ZERO]]), [power(bits - 1)]);
    }
}

#[test]
fn costs_choose_between_the_schoolbook_product_and_karatsuba() {
    let kernel = Recurrence::new(512, 256, &format!("%y = and i512 %x, {}; %r = mul i512 %y, %b", power(256) - 1u8));
    for (cost, products) in [(3, 16), (100, 12)] {
        let mut target = Target::default();
        target.costs.insert("ocl.u_mul_hi".into(), cost);
        target.avoid.push("spv.UMulExtended".into());
        let mut rewriting = Rewriting::default();
        rewriting.disable("product-by-halves").unwrap();
        rewriting.disable("compute-in-32-bit-limbs").unwrap();
        let compiler = Compiler::new(target).with_rewriting(rewriting);
        assert_eq!(kernel.compile(&compiler).0.count("OpExtInst u_mul_hi"), products);
        kernel.check(&compiler, 256, |x, b| x % power(256) * b);
    }
}

#[test]
fn a_very_large_product_calls_functions_and_one_of_which_little_is_used_does_not() {
    let (kernel, compiler) = (Recurrence::new(2560, 2560, "%r = mul i2560 %x, %b"), Compiler::default());
    assert!(kernel.compile(&compiler).0.has("OpFunctionCall"));
    kernel.check(&compiler, 2560, |x, b| x * b);
    let kernel =
        Recurrence::new(2560, 2560, "%m = mul i2560 %x, %b; %t = trunc i2560 %m to i100; %r = zext i100 %t to i2560");
    let (assembly, _) = kernel.compile(&compiler);
    assert_eq!([assembly.count("OpFunctionCall"), assembly.count("OpExtInst u_mul_hi")], [0, 1]);
    kernel.check(&compiler, 2560, |x, b| x * b % power(100));
}

/// Multiplies with a loop of shifts and sums, in a helper function.
struct ByDoubling;

impl Procedure for ByDoubling {
    fn name(&self) -> &'static str {
        "multiply-by-doubling"
    }

    fn summary(&self) -> &'static str {
        "adds the first factor once for each bit of the second"
    }

    fn roots(&self) -> &[OpKind] {
        &[spv::IMul]
    }

    fn expand<'c>(&self, operation: &Expansion<'c>) -> Option<Term<'c>> {
        let (operands, width) = (operation.operands(), operation.operands()[0].width());
        (width > operation.limb_width()).then(|| {
            operation.call("double", operation.result(), operands, width, |code, factors| {
                let (turns, first) =
                    (code.int(spirula::ir::Type::I32, width.into()), [factors[0].like(0), factors[0], factors[1]]);
                code.repeat(turns, first, |_, [sum, x, bits]| [sum + (bits & 1).ne(0).select(x, 0), x << 1, bits >> 1])
                    [0]
            })
        })
    }
}

#[test]
fn a_rule_in_rust_is_listed_priced_and_explained() {
    let mut rewriting = Rewriting::default();
    rewriting.add_procedure(ByDoubling).unwrap();
    assert!(rewriting.add_procedure(ByDoubling).unwrap_err().message().contains("already a rule"));
    assert!(rewriting.list().iter().any(|rule| rule.name == "multiply-by-doubling" && !rule.is_built_in));
    let kernel = Recurrence::new(128, 128, "%r = mul i128 %x, %b");
    for (cost, is_chosen) in [(3, false), (100_000, true)] {
        let mut target = Target::default();
        target.costs.insert("spv.IMul".into(), cost);
        let compiler = Compiler::new(target).with_rewriting(rewriting.clone());
        let (assembly, notes) = kernel.compile(&compiler);
        assert_eq!([notes.contains("multiply-by-doubling"), !assembly.has("OpIMul")], [is_chosen; 2], "{notes}");
        kernel.check(&compiler, 128, |x, b| x * b);
    }
}

#[test]
fn a_users_rule_computes_with_numbers_of_any_size() {
    let rule = "(rule exact-third (spv.UDiv :exact ?x ?d) (spv.IMul ?x ?inverse)
                  :let ?inverse (inverse ?d (pow 2 (width ?x))) :when (> ?d 0x100000000000000000000000000000000))";
    let mut rewriting = Rewriting::default();
    rewriting.add_rules("exact.rules", rule, &[]).unwrap();
    let (compiler, divisor) = (Compiler::default().with_rewriting(rewriting), BigUint::from(3u8).pow(90));
    let lines = format!("%m = mul nuw i256 %b, {divisor}; %e = udiv exact i256 %m, {divisor}; %r = xor i256 %e, %x");
    let kernel = Recurrence::new(256, 100, &lines);
    assert!(kernel.compile(&compiler).1.contains("by exact-third"));
    kernel.check(&compiler, 100, |x, b| x ^ b);
}

#[test]
fn the_names_of_released_rules_still_turn_them_off() {
    let names = "carry-by-compare product-by-mul-hi product-by-widening product-by-halves reverse-by-swaps regroup-bits
        compute-in-64-bit-limbs compute-in-32-bit-limbs multiply-extended-limbs mul-hi-by-product bitcast-through-vector
        mul-hi-by-widening pair-by-members multiply-in-loop divide-by-shift divide-words short-division long-division
        round-leading-bits shift-significand hold-in-64-bit-limbs hold-in-32-bit-limbs";
    names.split_whitespace().for_each(|name| Rewriting::default().disable(name).unwrap());
    let mut rewriting = Rewriting::default();
    rewriting.disable("product-by-mul-hi").unwrap();
    let lines =
        "%s = trunc i128 %x to i64; %t = trunc i128 %b to i64; %y = sext i64 %s to i128; %z = sext i64 %t to i128;
                 %m = mul i128 %y, %z; %r = mul i128 %m, %b";
    assert!(
        !Recurrence::new(128, 128, lines).compile(&Compiler::default().with_rewriting(rewriting)).0.has("OpExtInst")
    );
}

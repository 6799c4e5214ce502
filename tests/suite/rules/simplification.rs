use fastrand::Rng;
use spirula::{Compiler, Target};

use super::kernels::{build, kernel};
use crate::support::{Launch, run};

/// The instructions that `body` takes, beyond those of an empty kernel.
fn opcodes(ty: &str, body: &str) -> String {
    let compile = |body: &str, result: &str| build(Compiler::new(Target::default()), &kernel(ty, body, &[result])).1;
    let (whole, empty) = (compile(body, "r"), compile("", "a"));
    let is_arithmetic = |opcode: &&str| !empty.body_opcodes().contains(opcode);
    whole.body_opcodes().into_iter().filter(is_arithmetic).collect::<Vec<_>>().join(" ")
}

#[test]
fn idioms_become_their_instruction() {
    let cases = [
        ("i32", "%p = mul i32 6, 7\n%q = sub i32 %p, 42\n%r = add i32 %a, %q", ""),
        ("i32", "%r = mul i32 %a, 16", "OpShiftLeftLogical"),
        ("i32", "%r = urem i32 %a, 16", "OpBitwiseAnd"),
        ("i32", "%r = sdiv i32 %a, 16", "OpSDiv"),
        ("i32", "%p = lshr i32 %a, 1\n%r = sdiv i32 %p, 16", "OpShiftRightLogical"),
        ("i32", "%p = lshr i32 %a, 24\n%r = and i32 %p, 255", "OpShiftRightLogical"),
        ("i32", "%p = shl i32 %a, 5\n%q = lshr i32 %a, 27\n%r = or i32 %q, %p", "OpExtInst"),
        (
            "i32",
            "%p = shl i32 %a, 5\n%q = lshr i32 %a, 26\n%r = or i32 %q, %p",
            "OpShiftLeftLogical OpShiftRightLogical OpBitwiseOr",
        ),
        ("i32", "%p = icmp slt i32 %a, %b\n%r = select i1 %p, i32 %a, i32 %b", "OpExtInst"),
        ("i8", "%p = zext i8 %a to i64\n%r = trunc i64 %p to i8", ""),
        ("float", "%p = fmul float 2.0, 0.5\n%r = fmul float %a, %p", ""),
        ("float", "%r = fadd float %a, 0.0", "OpFAdd"),
        ("float", "%r = fadd nsz float %a, 0.0", ""),
        ("float", "%r = fdiv float %a, 3.0", "OpFDiv"),
        ("float", "%r = fdiv arcp float %a, 3.0", "OpFMul"),
    ];
    for (ty, body, expected) in cases {
        assert_eq!(opcodes(ty, body), expected, "{body}");
    }
}

/// Random code on `i32` that is never poison, with the constants that rules look for, and its values on `rows`.
fn random_program(random: &mut Rng, length: usize, rows: &[[u32; 3]]) -> (String, Vec<(String, Vec<u32>)>) {
    let input = |(index, name)| (format!("%{name}"), rows.iter().map(|row: &[u32; 3]| row[index]).collect());
    let mut values: Vec<(String, Vec<u32>)> = ["a", "b", "c"].into_iter().enumerate().map(input).collect();
    let mut body = String::new();
    for index in 0..length {
        let mut pick = |is_constant: bool| match random.u8(..8) {
            _ if is_constant => {
                let power = 1_u32 << random.u32(..32);
                let number = [0, 1, 8, 24, u32::MAX, power, power - 1, random.u32(..)][random.usize(..8)];
                ((number as i32).to_string(), vec![number; rows.len()])
            }
            0..3 => values[random.usize(..3)].clone(),
            _ => values[values.len() - random.usize(1..=3)].clone(),
        };
        let ((x, xs), (y, ys), (_, ks)) = (pick(false), pick(index % 3 != 0), pick(true));
        let (shift, divisor, r) = (ks[0] % 32, (ks[0] & i32::MAX as u32).max(1), format!("%v{index}"));
        let (text, compute): (String, &dyn Fn(u32, u32) -> u32) = match random.u8(..18) {
            0 => (format!("{r} = add i32 {x}, {y}"), &u32::wrapping_add),
            1 => (format!("{r} = sub i32 {x}, {y}"), &u32::wrapping_sub),
            2 => (format!("{r} = mul i32 {y}, {x}"), &u32::wrapping_mul),
            3 => (format!("{r} = and i32 {x}, {y}"), &|x, y| x & y),
            4 => (format!("{r} = or i32 {x}, {y}"), &|x, y| x | y),
            5 => (format!("{r} = xor i32 {x}, {y}"), &|x, y| x ^ y),
            6 => (format!("{r} = shl i32 {x}, {shift}"), &|x, _| x << shift),
            7 => (format!("{r} = lshr i32 {x}, {shift}"), &|x, _| x >> shift),
            8 => (format!("{r} = ashr i32 {x}, {shift}"), &|x, _| (x as i32 >> shift) as u32),
            9 => (format!("{r} = udiv i32 {x}, {divisor}"), &|x, _| x / divisor),
            10 => (format!("{r} = urem i32 {x}, {divisor}"), &|x, _| x % divisor),
            11 => (format!("{r} = sdiv i32 {x}, {divisor}"), &|x, _| (x as i32 / divisor as i32) as u32),
            12 => (format!("{r} = srem i32 {x}, {divisor}"), &|x, _| (x as i32 % divisor as i32) as u32),
            13 => (format!("{r}t = trunc i32 {x} to i8\n{r} = zext i8 {r}t to i32"), &|x, _| x & 255),
            14 => (format!("{r}t = trunc i32 {x} to i16\n{r} = sext i16 {r}t to i32"), &|x, _| x as i16 as u32),
            15 => (format!("{r}c = icmp ult i32 {x}, {y}\n{r} = select i1 {r}c, i32 {y}, i32 {x}"), &u32::max),
            16 => (format!("{r}c = icmp ne i32 {x}, {y}\n{r} = zext i1 {r}c to i32"), &|x, y| (x != y).into()),
            _ => (format!("{r} = call i32 @llvm.fshr.i32(i32 {x}, i32 {x}, i32 {y})"), &|x, y| x.rotate_right(y % 32)),
        };
        body += &(text + "\n");
        values.push((r, xs.iter().zip(&ys).map(|(&x, &y)| compute(x, y)).collect()));
    }
    (body, values)
}

#[test]
fn random_programs_get_shorter_and_keep_their_results() {
    let mut random = Rng::with_seed(2);
    let mut rows = vec![[0; 3], [u32::MAX; 3], [1 << 31, 1, i32::MAX as u32]];
    rows.extend((0..13).map(|_| [0; 3].map(|_| random.u32(..) >> random.u32(..2))));
    let (body, values) = random_program(&mut random, 1200, &rows);
    let kept: Vec<&(String, Vec<u32>)> = values.iter().step_by(3).collect();
    let source = kernel("i32", &body, &kept.iter().map(|(name, _)| &name[1..]).collect::<Vec<_>>());
    let [(output, short), (_, long)] =
        [true, false].map(|optimize| build(Compiler::new(Target::default()).with_optimization(optimize), &source));
    assert!(short.body_opcodes().len() < long.body_opcodes().len());
    let launch =
        Launch::new("k")
            .global_size(&[rows.len()])
            .buffer(rows.as_flattened())
            .buffer(&vec![0_u32; rows.len() * kept.len()]);
    for (row, got) in run(&output, launch).get::<u32>(1).chunks(kept.len()).enumerate() {
        for ((name, expected), &got) in kept.iter().zip(got) {
            assert_eq!(got, expected[row], "{name} on {:?}", rows[row]);
        }
    }
}

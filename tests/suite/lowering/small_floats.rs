//! Floats of 16 bits and fewer on devices that lack them, against the nearest entry in a table of all their numbers.

use super::on_every_device;
use crate::support::{HEADER, Launch};

/// The finite magnitudes of a format in the order of their bits, and then the one that overflows.
fn magnitudes(fraction_bits: u32, bias: i32, finite_count: u32) -> Vec<f64> {
    let value = |bits: u32| {
        let fraction = f64::from(bits % (1 << fraction_bits)) / f64::from(1 << fraction_bits);
        match (bits >> fraction_bits) as i32 {
            0 => fraction * 2f64.powi(1 - bias),
            exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
        }
    };
    (0..=finite_count).map(value).collect()
}

/// The position of the entry nearest to `x`, the even one in a tie.
fn nearest(table: &[f64], x: f64) -> u32 {
    let above = table.partition_point(|&entry| entry < x.abs()).clamp(1, table.len() - 1);
    let middle = (table[above - 1] + table[above]) / 2.0;
    (if x.abs() < middle || (x.abs() == middle && above % 2 == 1) { above - 1 } else { above }) as u32
}

/// `a * b + c`, moved off a tie to the side that the exact sum is on.
fn fused(a: f64, b: f64, c: f64) -> f64 {
    let sum = a * b + c;
    let part = sum - a * b;
    match (a * b - (sum - part)) + (c - part) {
        error if error > 0.0 && sum.to_bits().is_multiple_of(2) => sum.next_up(),
        error if error < 0.0 && sum.to_bits().is_multiple_of(2) => sum.next_down(),
        _ => sum,
    }
}

const BFLOAT_KERNEL: &str = "@table = internal addrspace(2) constant [2 x bfloat] [bfloat 1.0, bfloat 3.0]
    %Case = type { bfloat, bfloat, bfloat, i32, double }
    declare spir_func i64 @_Z13get_global_idj(i32)
    define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, bfloat %factor) {
      %id = call spir_func i64 @_Z13get_global_idj(i32 0)
      %at = getelementptr %Case, ptr addrspace(1) %in, i64 %id
      %case = load %Case, ptr addrspace(1) %at
      %a = extractvalue %Case %case, 0\n%b = extractvalue %Case %case, 1\n%c = extractvalue %Case %case, 2
      %n = extractvalue %Case %case, 3\n%d = extractvalue %Case %case, 4
      %odd = and i64 %id, 1\n%entry = getelementptr bfloat, ptr addrspace(2) @table, i64 %odd
      %t = load bfloat, ptr addrspace(2) %entry
      %r0 = fadd bfloat %a, %b\n%r1 = fmul bfloat %a, %b\n%r2 = fdiv bfloat %t, %factor
      %r3 = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)
      %r4 = sitofp i32 %n to bfloat\n%r5 = fptrunc double %d to bfloat
      %r6 = call bfloat @llvm.minimum.bf16(bfloat %a, bfloat %b)\n%r7 = fsub bfloat 0.0, %c
      %v0 = insertelement <8 x bfloat> poison, bfloat %r0, i32 0\n%v1 = insertelement <8 x bfloat> %v0, bfloat %r1, i32 1
      %v2 = insertelement <8 x bfloat> %v1, bfloat %r2, i32 2\n%v3 = insertelement <8 x bfloat> %v2, bfloat %r3, i32 3
      %v4 = insertelement <8 x bfloat> %v3, bfloat %r4, i32 4\n%v5 = insertelement <8 x bfloat> %v4, bfloat %r5, i32 5
      %v6 = insertelement <8 x bfloat> %v5, bfloat %r6, i32 6\n%v7 = insertelement <8 x bfloat> %v6, bfloat %r7, i32 7
      %all = fmul <8 x bfloat> %v7, splat (bfloat -1.0)
      %to = getelementptr <8 x bfloat>, ptr addrspace(1) %out, i64 %id
      store <8 x bfloat> %all, ptr addrspace(1) %to
      ret void
    }";

#[test]
fn bfloat_is_correctly_rounded_without_its_extension() {
    let (table, mut random) = (magnitudes(7, 127, 0x7f80), fastrand::Rng::with_seed(1));
    let value = |bits: u16| f64::from(f32::from_bits(u32::from(bits) << 16));
    // A product in a tie that a tiny addend breaks, one beyond `float` that the addend brings back, and specials.
    let mut triples = vec![
        [0x3f81, 0x3fc0, 0x8d80],
        [0x7f00, 0x4020, 0xff00],
        [0x7f80, 0xff80, 0],
        [0x8000, 0, 0x8000],
        [0x7fc1, 0x3f80, 0],
    ];
    triples.resize_with(512, || [0; 3].map(|_| random.u16(0x3000..0x5000) | random.u16(..) & 0x8000));
    let (mut input, mut expected) = (Vec::<u64>::new(), Vec::new());
    for (id, &[a, b, c]) in triples.iter().enumerate() {
        // Both lie just off a tie, by less than a `float` keeps.
        let integer = (random.i32(-500..500) << 22) + random.i32(-1..=1);
        let tie = random.usize(0x100..0x7f7f);
        let double = (table[tie] + table[tie + 1]) / 2.0 * (1.0 + f64::from(random.i32(-1..=1)) * 2f64.powi(-45));
        input.extend([
            u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32,
            (integer as u32).into(),
            double.to_bits(),
        ]);
        let [a, b, c] = [a, b, c].map(value);
        let least = if a.is_nan() || a.total_cmp(&b).is_lt() { a } else { b };
        expected.extend([
            a + b,
            a * b,
            [1.0, 3.0][id % 2] / 7.0,
            fused(a, b, c),
            integer.into(),
            double,
            least,
            0.0 - c,
        ]);
    }
    let launch =
        Launch::new("k").global_size(&[512]).buffer(&input).buffer(&vec![0_u16; expected.len()]).value(0x40e0_u16);
    for results in on_every_device(&format!("{HEADER}{BFLOAT_KERNEL}"), &launch) {
        for (index, (&x, found)) in expected.iter().zip(results.get::<u16>(1)).enumerate() {
            let wanted = nearest(&table, x) | u32::from(x.is_sign_positive()) << 15;
            let is_right = if x.is_nan() { value(found).is_nan() } else { u32::from(found) == wanted };
            assert!(is_right, "result {} of {:x?}: {found:#x} for {wanted:#x}", index % 8, triples[index / 8]);
        }
    }
}

#[test]
fn packed_numbers_of_4_bits_convert() {
    let text = format!(
        "{HEADER}declare <8 x half> @__builtin_spirv_ConvertE2M1ToFP16EXT(i32)
        declare i32 @__builtin_spirv_ClampConvertFP16ToInt4INTEL(<8 x half>)
        declare <8 x i8> @__builtin_spirv_ConvertInt4ToE4M3INTEL(i32)
        define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
          %packed = load i32, ptr addrspace(1) %in
          %halves = call <8 x half> @__builtin_spirv_ConvertE2M1ToFP16EXT(i32 %packed)
          %twice = fadd <8 x half> %halves, %halves
          %integers = call i32 @__builtin_spirv_ClampConvertFP16ToInt4INTEL(<8 x half> %twice)
          %bytes = call <8 x i8> @__builtin_spirv_ConvertInt4ToE4M3INTEL(i32 %integers)
          store <8 x i8> %bytes, ptr addrspace(1) %out
          ret void
        }}"
    );
    // Twice 0, 0.5, 1, 1.5, 3, 6, -0.5 and -6, clamped to -8..=7.
    for results in on_every_device(&text, &Launch::new("k").buffer(&[0xf975_3210_u32]).buffer(&[0_u8; 8])) {
        assert_eq!(results.get::<u8>(1), [0, 0x38, 0x40, 0x44, 0x4c, 0x4e, 0xb8, 0xd0]);
    }
}

/// A name, the width, the bits of the fraction, the bias, and how many magnitudes are finite.
#[cfg(feature = "mlir")]
const FORMATS: &[(&str, u32, u32, i32, u32)] = &[
    ("f8E5M2", 8, 2, 15, 0x7c),
    ("f8E4M3FN", 8, 3, 7, 0x7f),
    ("f8E4M3", 8, 3, 7, 0x78),
    ("f8E3M4", 8, 4, 3, 0x70),
    ("f8E5M2FNUZ", 8, 2, 16, 0x80),
    ("f8E4M3FNUZ", 8, 3, 8, 0x80),
    ("f6E3M2FN", 6, 2, 3, 0x20),
    ("f6E2M3FN", 6, 3, 1, 0x20),
    ("f4E2M1FN", 4, 1, 1, 8),
];

#[test]
#[cfg(feature = "mlir")]
fn each_of_mlirs_formats_rounds_and_computes() {
    let tables: Vec<Vec<f64>> = FORMATS.iter().map(|row| magnitudes(row.2, row.3, row.4)).collect();
    let ties = tables.iter().flat_map(|table| table.windows(2)).map(|pair| ((pair[0] + pair[1]) / 2.0) as f32);
    let inputs: Vec<f32> =
        ties.flat_map(|tie| [tie.next_down(), -tie, tie.next_up()]).chain([0.0, -0.0, 1e-40, 1e30]).collect();
    let mut text = "llvm.func spir_funccc @_Z13get_global_idj(i32) -> i64
        llvm.func spir_kernelcc @k(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) {
          %zero = llvm.mlir.constant(0 : i32) : i32
          %id = llvm.call spir_funccc @_Z13get_global_idj(%zero) : (i32) -> i64
          %at = llvm.getelementptr %in[%id] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
          %x = llvm.load %at : !llvm.ptr<1> -> f32\n"
        .to_owned();
    for (index, (name, ..)) in FORMATS.iter().enumerate() {
        text += &format!(
            "%narrow{index} = arith.truncf %x : f32 to {name}\n%factor{index} = arith.constant 1.5 : {name}
            %product{index} = arith.mulf %narrow{index}, %factor{index} : {name}\n"
        );
        for (column, stem) in (2 * index..).zip(["narrow", "product"]) {
            text += &format!(
                "%wide{column} = arith.extf %{stem}{index} : {name} to f32
                %to{column} = llvm.getelementptr %out[%id, {column}] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, !llvm.array<18 x f32>
                llvm.store %wide{column}, %to{column} : f32, !llvm.ptr<1>\n"
            );
        }
    }
    let launch = Launch::new("k").global_size(&[inputs.len()]).buffer(&inputs).buffer(&vec![0_f32; 18 * inputs.len()]);
    for results in on_every_device(&(text + "llvm.return\n}"), &launch) {
        for (&x, row) in inputs.iter().zip(results.get::<f32>(1).chunks(18)) {
            for ((&(name, width, ..), table), found) in FORMATS.iter().zip(&tables).zip(row.chunks(2)) {
                let round = |x: f64| match nearest(table, x) as usize {
                    _ if x.is_nan() => x,
                    0 if name.ends_with("UZ") => 0.0,
                    position if position + 1 < table.len() => table[position].copysign(x),
                    position if width < 8 => table[position - 1].copysign(x),
                    _ if name.contains("FN") => f64::NAN,
                    _ => f64::INFINITY.copysign(x),
                };
                let wanted = [round(x.into()), round(round(x.into()) * 1.5)].map(|x| x as f32);
                assert_eq!(format!("{found:?}"), format!("{wanted:?}"), "{x} as {name}");
            }
        }
    }
}

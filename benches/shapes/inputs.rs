//! LLVM text in the shapes that front ends make. Each kernel is a chain of stages from one loaded value to a store.

const HEADER: &str =
    "target datalayout = \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024\"
target triple = \"spirv64-unknown-unknown\"
declare spir_func i64 @_Z13get_global_idj(i32)
";

/// Builds a module of `kernels` kernels over numbers of type `ty`.
///
/// `stage` gives the instructions that make `%v{n}` from `%v{n - 1}` and the loaded `%x{n}`.
fn chains(
    prelude: &str,
    ty: &str,
    kernels: usize,
    stages: usize,
    mut stage: impl FnMut(usize, usize) -> String,
) -> String {
    let mut text = format!("{HEADER}{prelude}");
    for kernel in 0..kernels {
        text += &format!(
            "define spir_kernel void @kernel{kernel}(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %row = getelementptr inbounds {ty}, ptr addrspace(1) %in, i64 %id
  %v0 = load {ty}, ptr addrspace(1) %row
"
        );
        for n in 1..=stages {
            text += &format!(
                "  %at{n} = getelementptr inbounds {ty}, ptr addrspace(1) %row, i64 {n}
  %x{n} = load {ty}, ptr addrspace(1) %at{n}
{}
",
                stage(n, n - 1)
            );
        }
        text += &format!(
            "  %result = getelementptr inbounds {ty}, ptr addrspace(1) %out, i64 %id
  store {ty} %v{stages}, ptr addrspace(1) %result
  ret void
}}
"
        );
    }
    text
}

/// Optimised float code, with each of the three ways to ask for a fused operation.
pub fn fused_floats() -> String {
    let prelude =
        "declare float @llvm.fmuladd.f32(float, float, float)\ndeclare float @llvm.fma.f32(float, float, float)\n";
    let mut random = fastrand::Rng::with_seed(2);
    chains(prelude, "float", 100, 30, |n, last| {
        let [first, second] = [(); 2].map(|()| random.u8(2..));
        format!(
            "  %a{n} = call float @llvm.fmuladd.f32(float %v{last}, float %x{n}, float {first}.5)
  %b{n} = fmul contract float %a{n}, %x{n}
  %c{n} = fsub contract float %b{n}, %v{last}
  %d{n} = fneg float %c{n}
  %v{n} = call float @llvm.fma.f32(float %d{n}, float {second}.25, float %a{n})"
        )
    })
}

/// Products, sums, shifts and conditional subtractions of 256 bits, as modular arithmetic has them.
pub fn wide_integers() -> String {
    let mut random = fastrand::Rng::with_seed(3);
    chains("", "i256", 20, 10, |n, last| {
        let shift = random.u8(1..);
        format!(
            "  %a{n} = mul i256 %v{last}, %x{n}
  %b{n} = lshr i256 %a{n}, {shift}
  %c{n} = add i256 %a{n}, %b{n}
  %is{n} = icmp ult i256 %c{n}, %x{n}
  %d{n} = sub i256 %c{n}, %x{n}
  %v{n} = select i1 %is{n}, i256 %c{n}, i256 %d{n}"
        )
    })
}

/// Hashing, in which every stage has a match for the rules of `examples/experiments.rules`.
pub fn hashes() -> String {
    let mut random = fastrand::Rng::with_seed(4);
    chains("", "i32", 100, 30, |n, last| {
        let (factor, shift) = ((1_u32 << random.u32(2..20)) - 1, random.u32(1..32));
        format!(
            "  %a{n} = mul i32 %v{last}, {factor}
  %b{n} = shl i32 %a{n}, 8
  %c{n} = and i32 %x{n}, 255
  %d{n} = add i32 %b{n}, %c{n}
  %e{n} = lshr i32 %d{n}, {shift}
  %v{n} = xor i32 %d{n}, %e{n}"
        )
    })
}

/// What a simple front end makes: every variable in memory, and a small function with a counted loop.
pub fn naive() -> String {
    let prelude = "define internal spir_func i32 @mix(i32 %seed, i32 %factor) {
entry:
  %hash = alloca i32
  %turn = alloca i32
  store i32 %seed, ptr %hash
  store i32 0, ptr %turn
  br label %test
test:
  %count = load i32, ptr %turn
  %goes_on = icmp slt i32 %count, 3
  br i1 %goes_on, label %body, label %done
body:
  %old = load i32, ptr %hash
  %odd = or i32 %factor, 1
  %product = mul i32 %old, %odd
  %new = xor i32 %product, %count
  store i32 %new, ptr %hash
  %next = add nsw i32 %count, 1
  store i32 %next, ptr %turn
  br label %test
done:
  %mixed = load i32, ptr %hash
  ret i32 %mixed
}
";
    chains(prelude, "i32", 100, 15, |n, last| {
        format!(
            "  %pair{n} = alloca [2 x i32]
  %second{n} = getelementptr inbounds [2 x i32], ptr %pair{n}, i64 0, i64 1
  store i32 %v{last}, ptr %pair{n}
  store i32 %x{n}, ptr %second{n}
  %a{n} = load i32, ptr %pair{n}
  %b{n} = load i32, ptr %second{n}
  %c{n} = call spir_func i32 @mix(i32 %a{n}, i32 %b{n})
  %again{n} = load i32, ptr %second{n}
  %v{n} = add i32 %c{n}, %again{n}"
        )
    })
}

/// Calls of transcendental functions, without fast-math flags.
pub fn maths() -> String {
    const FUNCTIONS: [&str; 6] = ["_Z3sinf", "_Z3cosf", "_Z3expf", "_Z3logf", "_Z4atanf", "_Z4tanhf"];
    let declarations = FUNCTIONS.map(|name| format!("declare spir_func float @{name}(float)\n")).concat();
    let mut random = fastrand::Rng::with_seed(5);
    chains(&(declarations + "declare spir_func float @_Z3powff(float, float)\n"), "float", 100, 15, |n, last| {
        let function = FUNCTIONS[random.usize(..FUNCTIONS.len())];
        format!(
            "  %a{n} = call spir_func float @{function}(float %v{last})
  %b{n} = call spir_func float @_Z3powff(float %x{n}, float %a{n})
  %c{n} = fmul float %a{n}, %x{n}
  %v{n} = fadd float %b{n}, %c{n}"
        )
    })
}

//! Runs snippets of LLVM IR on the OpenCL runtime, and compares the bytes that they write with those that they write
//! when LLVM compiles them for this computer.

use std::fmt::Write;
use std::process::Command;

use spirula::Target;

use crate::support::{HEADER, Launch, compile_for, output_of, run};

/// The bytes of each operand, and of each case's output.
const SLOT: usize = 256;
const OPERANDS: [&str; 3] = ["a", "b", "c"];
const ROW: usize = SLOT * OPERANDS.len();
const ROWS: usize = 96;

/// Stops the driver from vectorising across work-items, of which there is one, and so saves most of its time.
const UNVECTORIZED: &str = "!vec_type_hint !{<4 x float> poison, i32 0}";

const HOST_MAIN: &str = "
    #include <stdio.h>
    _Alignas(256) static char input[INPUT], output[OUTPUT];
    void k(char *, char *);
    int main(int count, char **arguments) {
        FILE *file = fopen(arguments[1], \"rb\");
        if (!fread(input, INPUT, 1, file) || !fread(output, OUTPUT, 1, file)) return 1;
        k(input, output);
        return !fwrite(output, OUTPUT, 1, stdout);
    }";

#[derive(Default)]
pub struct Cases {
    outside: String,
    bodies: Vec<String>,
}

/// The lanes and the element of a type as LLVM spells it.
pub fn shape(ty: &str) -> (Option<usize>, &str) {
    match ty.trim_matches(['<', '>']).split_once(" x ") {
        Some((lanes, element)) if ty.starts_with('<') => (lanes.parse().ok(), element),
        _ => (None, ty),
    }
}

/// `element` with the lanes of `ty`.
pub fn like(ty: &str, element: &str) -> String {
    shape(ty).0.map_or(element.into(), |lanes| format!("<{lanes} x {element}>"))
}

/// The constant `number` in each lane of `ty`.
pub fn splat(ty: &str, number: impl std::fmt::Display) -> String {
    match shape(ty) {
        (Some(_), element) => format!("splat ({element} {number})"),
        (None, _) => number.to_string(),
    }
}

/// The bits of integers that do not fill their last byte, whose other bits LLVM leaves open.
fn ragged_bits(ty: &str) -> Option<usize> {
    let (lanes, element) = shape(ty);
    Some(element.strip_prefix('i')?.parse::<usize>().ok()? * lanes.unwrap_or(1)).filter(|bits| bits % 8 != 0)
}

impl Cases {
    /// Adds globals, types or functions.
    pub fn declare(&mut self, text: &str) {
        self.outside += text;
    }

    /// Adds instructions, apart by `;`, that read `%in` and write `%out`. `ptr1` is a pointer to global memory.
    pub fn effect(&mut self, body: &str) {
        self.bodies.push(body.replace("ptr1", "ptr addrspace(1)").replace(';', "\n"));
    }

    /// Adds instructions that compute `%r`, a `result`, from `%a`, `%b` and `%c` of the types `operands`.
    pub fn value(&mut self, operands: &[&str], result: &str, body: &str) {
        let mut text = String::new();
        for ((slot, name), ty) in OPERANDS.iter().enumerate().zip(operands) {
            write!(text, "%{name}.at = getelementptr i8, ptr1 %in, i32 {};", slot * SLOT).unwrap();
            text += &match ragged_bits(ty) {
                None => format!("%{name} = load {ty}, ptr1 %{name}.at, align 16;"),
                Some(bits) => format!(
                    "%{name}.bytes = load i{0}, ptr1 %{name}.at, align 16; %{name}.bits = trunc i{0} %{name}.bytes to i{bits};
                     %{name} = bitcast i{bits} %{name}.bits to {ty};",
                    bits.next_multiple_of(8)
                ),
            };
        }
        let end = match ragged_bits(result) {
            Some(bits) => format!(
                "%r.bits = bitcast {result} %r to i{bits}; %r.bytes = zext i{bits} %r.bits to i{0}; store i{0} %r.bytes",
                bits.next_multiple_of(8)
            ),
            // Which NaN an operation gives is left open too.
            None if ["half", "float", "double"].contains(&shape(result).1) => format!(
                "%r.nan = fcmp uno {result} %r, %r; %r.plain = select {} %r.nan, {result} {}, {result} %r; store {result} %r.plain",
                like(result, "i1"),
                splat(result, "1234.0")
            ),
            None => format!("store {result} %r"),
        };
        self.effect(&format!("{text}{body}; {end}, ptr1 %out, align 16"));
    }

    /// Adds a call of the intrinsic `name` on `operands`, and then on the text `constants`.
    pub fn call(&mut self, name: &str, operands: &[&str], constants: &str, result: &str) {
        let arguments: Vec<String> = operands.iter().zip(OPERANDS).map(|(ty, name)| format!("{ty} %{name}")).collect();
        self.value(operands, result, &format!("%r = call {result} @llvm.{name}({}{constants})", arguments.join(", ")));
    }

    fn module(&self) -> String {
        let (mut text, mut calls) = (self.outside.clone(), String::new());
        let parameters = "ptr addrspace(1) %in, ptr addrspace(1) %out";
        for (index, body) in self.bodies.iter().enumerate() {
            write!(text, "\ndefine internal void @case{index}({parameters}) noinline {{\nentry:\n{body}\nret void\n}}")
                .unwrap();
            writeln!(calls, "%out{index} = getelementptr [{SLOT} x i8], ptr addrspace(1) %outputs, i32 {index}")
                .unwrap();
            writeln!(calls, "call void @case{index}(ptr addrspace(1) %inputs, ptr addrspace(1) %out{index})").unwrap();
        }
        format!(
            "{text}\ndefine spir_kernel void @k({parameters}) {UNVECTORIZED} {{\nentry:\nbr label %loop\nloop:
             %row = phi i32 [0, %entry], [%next, %loop]
             %inputs = getelementptr [{ROW} x i8], ptr addrspace(1) %in, i32 %row
             %outputs = getelementptr [{} x i8], ptr addrspace(1) %out, i32 %row
             {calls}%next = add i32 %row, 1\n%more = icmp ult i32 %next, {ROWS}
             br i1 %more, label %loop, label %end\nend:\nret void\n}}\n",
            SLOT * self.bodies.len()
        )
    }

    fn on_host(&self, input: &[u8], output: &[u8]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let module = (1..=4).fold(self.module(), |text, space| text.replace(&format!(" addrspace({space})"), ""));
        std::fs::write(
            folder.path().join("k.ll"),
            module.replace("spir_kernel", "").replace("addrspacecast", "bitcast"),
        )
        .unwrap();
        std::fs::write(folder.path().join("main.c"), HOST_MAIN).unwrap();
        std::fs::write(folder.path().join("data"), [input, output].concat()).unwrap();
        let sizes = [format!("-DINPUT={}", input.len()), format!("-DOUTPUT={}", output.len())];
        let flags = [
            "-w",
            "-fno-crash-diagnostics",
            "-fenable-matrix",
            "-O1",
            "-ffp-contract=off",
            "k.ll",
            "main.c",
            "-lm",
            "-o",
            "host",
        ];
        output_of(Command::new("clang-22").current_dir(&folder).args(sizes).args(flags));
        output_of(Command::new(folder.path().join("host")).arg(folder.path().join("data")))
    }

    /// Runs all cases for each target, on random numbers and on the edges of integers and floats.
    #[track_caller]
    pub fn check(&self, targets: &[Target]) {
        let mut dice = fastrand::Rng::with_seed(3);
        let input: Vec<u8> = (0..ROWS).flat_map(|row| draw(&mut dice, row, ROW)).collect();
        let width = SLOT * self.bodies.len();
        let output: Vec<u8> = (0..ROWS).flat_map(|row| draw(&mut dice, row, width)).collect();
        let expected = self.on_host(&input, &output);
        for target in targets {
            let module = compile_for(target, format!("{HEADER}{}", self.module()));
            let found = run(&module, Launch::new("k").buffer(&input).buffer(&output)).get::<u8>(1);
            let failure = |(case, body): (usize, &String)| {
                let slot = |row| row * width + case * SLOT;
                let at =
                    (0..ROWS).flat_map(|row| slot(row)..slot(row) + SLOT).find(|&at| found[at] != expected[at])? & !7;
                let [found, expected] = [&found, &expected].map(|bytes| &bytes[at..at + 8]);
                let operands: Vec<&[u8]> =
                    input[at / width * ROW..][..ROW].chunks(SLOT).map(|slot| &slot[..8]).collect();
                Some(format!(
                    "{body}\nat byte {}: {found:02x?}, not {expected:02x?}, for {operands:02x?}…\n",
                    at % SLOT
                ))
            };
            let failures: Vec<String> = self.bodies.iter().enumerate().filter_map(failure).collect();
            assert!(failures.is_empty(), "without {:?}:\n{}", target.missing_capabilities, failures.join("\n"));
        }
    }
}

/// Random bytes, or by turns edge values of 8, 16, 32 and 64 bits. Their NaNs are quiet, as LLVM may treat any as.
fn draw(dice: &mut fastrand::Rng, row: usize, length: usize) -> Vec<u8> {
    let floats = [0.0, 0.5, 1.0, 1.5, 2.5, 127.5, 128.0, 255.9, 3e9, 1e19, 1e-40, 1e-310, f64::INFINITY, f64::NAN];
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let float = floats[dice.usize(..floats.len())].copysign(dice.f64() - 0.5);
        let integer = [0, 0, 1, 2, 3, -1, -1, -2][dice.usize(..8)];
        match (row % 6, dice.bool()) {
            (0, _) => bytes.push(dice.u8(..)),
            (1, _) => bytes.push([0, 0, 0xff, 0xff, 0x80, 0x7f, 1][dice.usize(..7)]),
            (2, _) => bytes.extend(half::f16::from_f64(float).to_le_bytes()),
            (3, true) | (4, _) => bytes.extend((float as f32).to_le_bytes()),
            (3, false) => bytes.extend(i32::to_le_bytes(integer)),
            _ => bytes.extend(float.to_le_bytes()),
        }
    }
    bytes
}

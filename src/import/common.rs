//! What the two importers agree on: the limits, the refusals, and the spelling of attributes.

use num_bigint::BigInt;
use spirula_core::{Attribute, Context, Error, Module, Place, Result, Type, Value, limits};
use spirula_llvm::DataLayout;
use spirula_passes::Architecture;

/// These two are indexed by enumerations that LLVM's C API and MLIR number alike.
pub(super) const ORDERINGS: [&str; 8] = ["", "unordered", "monotonic", "", "acquire", "release", "acq_rel", "seq_cst"];
pub(super) const ATOMIC_OPERATIONS: [&str; 21] = [
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "fadd",
    "fsub",
    "fmax",
    "fmin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub_sat",
    "fmaximum",
    "fminimum",
];

/// An imported type, constant or attribute, and how many levels it has. Shared parts are imported once, so the depth
/// of the importer's own recursion does not bound that.
#[derive(Clone, Copy)]
pub(super) struct Nested<T> {
    pub(super) item: T,
    pub(super) height: usize,
}

impl<T> Nested<T> {
    pub(super) fn leaf(item: T) -> Nested<T> {
        Nested { item, height: 0 }
    }

    /// The item, as a part of something whose height is being found in `height`.
    pub(super) fn within(self, height: &mut usize) -> T {
        *height = (*height).max(self.height + 1);
        self.item
    }
}

/// `what` is a plural, such as "types".
pub(super) fn check_nesting(depth: usize, what: &str) -> Result<()> {
    if depth > limits::NESTING {
        return Err(Error::limit(format!("{what} are nested more than {} deep", limits::NESTING)));
    }
    Ok(())
}

pub(super) fn int_type(cx: &Context, width: u32) -> Result<Type> {
    match width {
        0 => Err(Error::unsupported("an integer type has no bits")),
        1..=limits::INTEGER_WIDTH => Ok(cx.int_type(width)),
        _ => Err(Error::limit(format!("`i{width}` is wider than the limit of {} bits", limits::INTEGER_WIDTH))),
    }
}

pub(super) fn vector_type(cx: &Context, element: Type, lanes: u64) -> Result<Type> {
    if lanes > limits::VECTOR_LENGTH.into() {
        let message = format!("a vector of {lanes} lanes is longer than the limit of {}", limits::VECTOR_LENGTH);
        return Err(Error::limit(message).with_help("use an array"));
    }
    Ok(cx.vector_type(element, lanes as u32))
}

pub(super) fn unsupported_type(text: &str) -> Error {
    Error::unsupported(format!("the type `{text}` has no form in SPIR-V"))
        .with_help("use integers, `half`, `bfloat`, `float`, `double`, and vectors of a fixed length")
}

pub(super) fn inline_assembly() -> Error {
    Error::unsupported("inline assembly has no form in SPIR-V").with_help("use a builtin function instead")
}

pub(super) fn exceptions() -> Error {
    Error::unsupported("exceptions have no form in SPIR-V").with_help("compile with `-fno-exceptions`")
}

pub(super) fn computed_goto() -> Error {
    Error::unsupported("a branch to a computed address has no form in SPIR-V").with_help("use a `switch`")
}

pub(super) fn variadic_arguments() -> Error {
    Error::unsupported("reading variadic arguments has no form in SPIR-V").with_help("pass a struct or an array")
}

pub(super) fn operand_bundle(tag: &str) -> Error {
    Error::unsupported(format!("the operand bundle `{tag}` has no form in SPIR-V"))
}

pub(super) fn thread_local() -> Error {
    Error::unsupported("a thread-local variable has no form in SPIR-V").with_help("use a variable of the kernel")
}

pub(super) fn indirect_function() -> Error {
    Error::unsupported("an `ifunc` has no form in SPIR-V").with_help("call the function that it resolves to")
}

#[cfg(feature = "llvm")]
pub(super) fn shader_stage() -> Error {
    Error::unsupported("the stages of a graphics pipeline are not supported").with_help("write a kernel")
}

/// Refuses code that was compiled for a machine whose calling convention and address spaces are not known.
pub(super) fn check_triple(triple: &str) -> Result<()> {
    let architecture = triple.split('-').next().unwrap_or_default();
    if triple.starts_with("spir") || matches!(architecture, "" | "unknown") || Architecture::of(triple).is_some() {
        return Ok(());
    } else if architecture.starts_with("dxil") {
        return Err(Error::unsupported("HLSL's shader stages are not supported, and the module is for DirectX")
            .with_help("write a kernel in OpenCL C, CUDA, HIP or C; DXC compiles HLSL to SPIR-V"));
    }
    Err(Error::unsupported(format!("the module is for the target `{triple}`, which is not supported"))
        .with_help("compile it for `spirv64`, `spir64`, `nvptx64`, `amdgcn`, `x86_64` or `aarch64`"))
}

/// The attributes of a declaration that stands for a symbol which cannot be imported. Code for another target holds much
/// that no kernel reaches, so the error waits until one does.
#[cfg(feature = "llvm")]
pub(super) fn deferred(cx: &Context, error: &Error) -> Attribute {
    let texts: Vec<_> = [error.message()].into_iter().chain(error.help()).map(|text| cx.str_attribute(text)).collect();
    cx.dictionary(&[(Architecture::REFUSAL, cx.array_attribute(&texts))])
}

/// An empty module with the triple and the data layout, each of which may be empty.
pub(super) fn new_module(cx: &Context, triple: &str, layout: &str) -> Result<Module> {
    check_triple(triple)?;
    // LLVM's bitcode reader adds the address space of globals to any layout, and so to none.
    let layout = if layout == "G1" { "" } else { layout };
    let mut module = Module::new(cx.clone());
    for (key, text) in [("llvm.triple", triple), ("llvm.datalayout", layout)] {
        if !text.is_empty() {
            module.attributes = cx.with(module.attributes, key, cx.str_attribute(text));
        }
    }
    DataLayout::of(&module)?;
    Ok(module)
}

/// `llvm.uadd.with.overflow.v2i32` without `llvm.` and the suffixes that spell scalars, pointers and vectors.
pub(super) fn intrinsic_stem(name: &str) -> &str {
    let is_type = |part: &str| {
        let scalar = part.strip_prefix('v').map_or(part, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let starts_with_digit = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        ["i", "f", "bf", "p"].iter().any(|letter| scalar.strip_prefix(letter).is_some_and(starts_with_digit))
    };
    let mut stem = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((shorter, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = shorter;
    }
    stem
}

/// Whether the intrinsic only serves debug info, aliasing or LLVM's optimiser, with operands or a result that the
/// `llvm` dialect has no type for.
pub(super) fn is_left_out_intrinsic(stem: &str) -> bool {
    ["dbg.", "experimental.convergence.", "experimental.noalias."].iter().any(|prefix| stem.starts_with(prefix))
}

/// Asks for `OpLine`. Locations that are not from debug info serve only diagnostics.
pub(super) fn keep_lines(module: &mut Module) {
    module.attributes = module.context().with(module.attributes, "spv.debug_lines", Attribute::UNIT);
}

pub(super) fn exported_name(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        Error::unsupported(format!("the name `@{}` is not UTF-8, as SPIR-V's names are", bytes.escape_ascii()))
    })
}

pub(super) fn struct_attributes(cx: &Context, name: &str) -> Attribute {
    if name.is_empty() { Attribute::EMPTY } else { cx.dictionary(&[("name", cx.str_attribute(name))]) }
}

/// `dictionary` with the dictionaries of the parameters or arguments, unless all are empty.
pub(super) fn with_parameters(cx: &Context, dictionary: Attribute, parameters: &[Attribute]) -> Attribute {
    if parameters.iter().all(|&parameter| parameter == Attribute::EMPTY) {
        return dictionary;
    }
    cx.with(dictionary, "parameters", cx.array_attribute(parameters))
}

/// The constant with the two's complement of `number`, which fits in `ty`.
pub(super) fn big_constant(cx: &Context, ty: Type, number: &BigInt) -> Value {
    cx.big_int(ty, (number + (BigInt::from(1) << cx.scalar_width(ty).unwrap_or(64))).magnitude())
}

/// Refuses text that nests deeper than anything within the limits can, before a parser spends stack and quadratic time
/// on it. `comment` starts a comment that ends with its line.
pub(super) fn check_brackets(file: &str, text: &[u8], comment: &[u8]) -> Result<()> {
    // Regions, attributes, constants and types may stand in each other, and a level may take two brackets.
    const DEEPEST: usize = 8 * limits::NESTING;
    let (mut at, mut depth) = (0, 0usize);
    let find = |from: usize, end: u8| {
        text[from..].iter().position(|&byte| byte == end).map_or(text.len(), |length| from + length)
    };
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => at = find(at + 1, b'"'),
            b';' | b'/' if text[at..].starts_with(comment) => at = find(at, b'\n'),
            // Neither `->` nor `<=` is a bracket.
            b'-' | b'<' if matches!(text[at..], [b'-', b'>', ..] | [b'<', b'=', ..]) => at += 1,
            b'(' | b'[' | b'{' | b'<' if depth == DEEPEST => {
                let before = String::from_utf8_lossy(&text[..at]);
                let error = Error::limit(format!("brackets are nested more than {DEEPEST} deep"));
                return Err(error.at(Place::at_offset(file, &before, before.len())));
            }
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    Ok(())
}

//! Tells which declarations are builtins. Each is read once, however often it is called.

use spirula_core::{Context, Error, Function, OpKind, Type};

use super::conversions::SmallFloatConversion;
use super::demangle::{Base, Signature, demangle};
use super::names::{self, Holes};
use super::row::{Builtin, Class, Recipe};
use super::table::{BUILTINS, UNSUPPORTED};
use super::variables::Variable;
use super::{handles, spirv};

/// A declared builtin.
pub(super) struct Callee<'a> {
    pub(super) signature: Signature<'a>,
    pub(super) meaning: Meaning,
    pub(super) holes: Holes,
    /// The variable that it reads.
    pub(super) variable: Option<Variable>,
}

pub(super) enum Meaning {
    /// An OpenCL C builtin.
    Row(&'static Builtin),
    /// `__spirv_X` or `__spirv_ocl_x`.
    Instruction(OpKind),
    /// `__spirv_BuiltInX`.
    Variable(u32),
    /// `__builtin_spirv_ConvertXToY`.
    SmallFloat(SmallFloatConversion),
    /// An error, if it is ever called.
    Refused(Error),
}

impl Meaning {
    pub(super) fn op(&self) -> Option<OpKind> {
        match self {
            Meaning::Row(row) => Some(row.op),
            Meaning::Instruction(kind) => Some(*kind),
            _ => None,
        }
    }

    pub(super) fn built_in(&self) -> Option<u32> {
        match *self {
            Meaning::Row(&Builtin { form: Recipe::Variable(built_in), .. }) | Meaning::Variable(built_in) => {
                Some(built_in)
            }
            _ => None,
        }
    }
}

/// The builtin that `function` declares. What the module defines is its own, whatever its name.
pub(super) fn recognize<'a>(cx: &'a Context, function: &Function) -> Option<Callee<'a>> {
    if function.body.is_some() {
        return None;
    }
    let signature = demangle(cx.text(function.name));
    let (meaning, holes) = if let Some(rest) = signature.name.strip_prefix("__spirv_") {
        spirv::recognize(signature.name, rest)?
    } else if let Some(rest) = signature.name.strip_prefix("__builtin_spirv_") {
        let conversion = SmallFloatConversion::named(rest);
        (conversion.map_or_else(|| unsupported(signature.name), Meaning::SmallFloat), Holes::default())
    } else {
        recognize_opencl(cx, function, &signature)?
    };
    Some(Callee { signature, meaning, holes, variable: None })
}

pub(super) fn unsupported(name: &str) -> Meaning {
    let error = Error::unsupported(format!("the builtin `{name}` is not supported"));
    Meaning::Refused(error.with_help("define it in the module, or link in a library that does before compiling"))
}

fn recognize_opencl(cx: &Context, function: &Function, signature: &Signature<'_>) -> Option<(Meaning, Holes)> {
    let name = signature.name;
    // OpenCL C overloads every builtin but `printf` and clang's helpers, so a plain `sqrt` is some library's.
    let is_users = |base| matches!(base, Base::Named(name) if !handles::is_opencl_type(name));
    if !(signature.is_mangled || name == "printf" || name.starts_with("__"))
        || signature.is_template
        || signature.parameters.iter().any(|parameter| is_users(parameter.base))
    {
        return None;
    }
    let class = class_of(cx, function, signature);
    let mut rows = BUILTINS.iter().filter_map(|row| Some((row, names::read(row.name, name)?))).peekable();
    if rows.peek().is_none() {
        let gives_value = cx.signature(function.ty).0 != Type::VOID;
        let is_known = gives_value && UNSUPPORTED.iter().any(|start| name.starts_with(start));
        return is_known.then(|| (unsupported(name), Holes::default()));
    }
    Some(match rows.find(|(row, _)| row.class.admits(class)) {
        Some((row, holes)) => (Meaning::Row(row), holes),
        None => {
            let error = Error::invalid(format!("the builtin `{name}` has no overload for these arguments"));
            (Meaning::Refused(error.with_help("define this overload in the module")), Holes::default())
        }
    })
}

fn class_of(cx: &Context, function: &Function, signature: &Signature<'_>) -> Class {
    let first = cx.signature(function.ty).1.first().copied().unwrap_or(Type::VOID);
    match signature.parameters.first().map(|parameter| parameter.base) {
        _ if cx.float_kind(first).is_some() => Class::Float,
        Some(Base::Signed(_)) => Class::Signed,
        Some(Base::Unsigned(_)) => Class::Unsigned,
        Some(Base::Float(_)) => Class::Float,
        Some(Base::Named(name)) if name.starts_with("ocl_image") || name.starts_with("__spirv_Image") => Class::Image,
        _ => Class::Any,
    }
}

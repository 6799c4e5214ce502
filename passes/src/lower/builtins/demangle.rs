//! Reads Itanium-mangled names, as far as builtins need: a global function's name and the outline of its types.

use spirula_core::{Context, FloatKind, Type, TypeKind};

/// Deeper types than this are no builtin's.
const MAX_DEPTH: u32 = 32;

/// What is left of a type without its pointers, lanes and qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base<'a> {
    Void,
    Signed(u32),
    Unsigned(u32),
    Float(FloatKind),
    /// A struct, an enumeration, or one of OpenCL's opaque types.
    Named(&'a str),
    Other,
}

/// A mangled type. References and arrays count as pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mangled<'a> {
    pub(super) base: Base<'a>,
    pub(super) lanes: Option<u32>,
    pub(super) indirections: u32,
}

impl<'a> Mangled<'a> {
    fn of(base: Base<'a>) -> Self {
        Mangled { base, lanes: None, indirections: 0 }
    }

    /// The scalar or vector that this type points to.
    pub(super) fn pointee(self, cx: &Context) -> Option<Type> {
        let scalar = match self.base {
            Base::Signed(width) | Base::Unsigned(width) => cx.int_type(width),
            Base::Float(format) => cx.intern_type(TypeKind::Float(format)),
            _ => return None,
        };
        (self.indirections == 1).then(|| self.lanes.map_or(scalar, |lanes| cx.vector_type(scalar, lanes)))
    }
}

/// A function's name, and those of its types that could be read.
#[derive(Debug)]
pub(super) struct Signature<'a> {
    pub(super) name: &'a str,
    pub(super) is_mangled: bool,
    pub(super) is_template: bool,
    /// Only a template's result is mangled.
    pub(super) result: Option<Mangled<'a>>,
    pub(super) parameters: Vec<Mangled<'a>>,
}

/// The signature in `symbol`. Whatever is not the mangled name of a global function is its own name.
pub(super) fn demangle(symbol: &str) -> Signature<'_> {
    let parameters = Vec::new();
    let mut signature = Signature { name: symbol, is_mangled: false, is_template: false, result: None, parameters };
    let rest = symbol.strip_prefix("_Z").unwrap_or_default();
    let mut parser = Parser { rest, substitutions: Vec::new(), template_arguments: Vec::new() };
    if let Some(name) = parser.source_name() {
        (signature.name, signature.is_mangled) = (name, true);
        parser.types(&mut signature);
    }
    signature
}

#[rustfmt::skip]
const BUILTIN_TYPES: &[(&str, Base<'static>)] = &[
    ("v", Base::Void), ("b", Base::Unsigned(8)), ("z", Base::Other),
    ("c", Base::Signed(8)), ("a", Base::Signed(8)), ("h", Base::Unsigned(8)),
    ("s", Base::Signed(16)), ("t", Base::Unsigned(16)), ("i", Base::Signed(32)), ("j", Base::Unsigned(32)),
    ("l", Base::Signed(64)), ("m", Base::Unsigned(64)), ("x", Base::Signed(64)), ("y", Base::Unsigned(64)),
    ("n", Base::Signed(128)), ("o", Base::Unsigned(128)),
    ("f", Base::Float(FloatKind::Single)), ("d", Base::Float(FloatKind::Double)),
    ("Dh", Base::Float(FloatKind::Half)), ("DF16_", Base::Float(FloatKind::Half)),
    ("DF16b", Base::Float(FloatKind::BFloat)), ("u6__bf16", Base::Float(FloatKind::BFloat)),
];

struct Parser<'a> {
    rest: &'a str,
    substitutions: Vec<Mangled<'a>>,
    template_arguments: Vec<Mangled<'a>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The text before the next `end`, which is skipped.
    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }

    fn source_name(&mut self) -> Option<&'a str> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let (name, rest) = rest.split_at_checked(digits.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    /// The position that `_`, `0_`, `1_`, … stand for.
    fn position(&mut self) -> Option<usize> {
        match self.until('_')? {
            "" => Some(0),
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1),
        }
    }

    fn types(&mut self, signature: &mut Signature<'a>) -> Option<()> {
        if self.eat("I") {
            signature.is_template = true;
            self.substitutions.push(Mangled::of(Base::Other));
            self.template_arguments = self.arguments(0)?;
            signature.result = Some(self.ty(0)?);
        }
        while !self.rest.is_empty() && self.rest != "v" {
            signature.parameters.push(self.ty(0)?);
        }
        Some(())
    }

    /// Template arguments, after their `I`.
    fn arguments(&mut self, depth: u32) -> Option<Vec<Mangled<'a>>> {
        let mut arguments = Vec::new();
        while !self.eat("E") {
            arguments.push(self.ty(depth + 1)?);
        }
        Some(arguments)
    }

    fn remember(&mut self, ty: Mangled<'a>) -> Mangled<'a> {
        self.substitutions.push(ty);
        ty
    }

    fn ty(&mut self, depth: u32) -> Option<Mangled<'a>> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some(&(_, base)) = BUILTIN_TYPES.iter().find(|(code, _)| self.eat(code)) {
            return Some(Mangled::of(base));
        }
        let ty = if self.eat("P") || self.eat("R") || self.eat("O") || self.eat("A") && self.until('_').is_some() {
            let pointee = self.ty(depth + 1)?;
            Mangled { indirections: pointee.indirections + 1, ..pointee }
        } else if self.eat("Dv") {
            Mangled { lanes: Some(self.until('_')?.parse().ok()?), ..self.ty(depth + 1)? }
        } else if self.eat("U7_Atomic") || self.qualifiers()? {
            self.ty(depth + 1)?
        } else if self.eat("T") {
            let position = self.position()?;
            *self.template_arguments.get(position)?
        } else if self.eat("L") {
            self.ty(depth + 1)?;
            return self.until('E').map(|_| Mangled::of(Base::Other));
        } else {
            return self.name(depth);
        };
        Some(self.remember(ty))
    }

    /// Skips qualifiers, which together make one substitution, and tells whether there were any.
    fn qualifiers(&mut self) -> Option<bool> {
        let length = self.rest.len();
        while !self.rest.starts_with("U7_Atomic") {
            if self.eat("U") {
                self.source_name()?;
            } else if !(self.eat("r") || self.eat("V") || self.eat("K")) {
                break;
            }
        }
        Some(self.rest.len() != length)
    }

    /// A name or a substitution, nested or not, with its template arguments.
    fn name(&mut self, depth: u32) -> Option<Mangled<'a>> {
        let is_nested = self.eat("N");
        loop {
            let ty = if !self.eat("St") && self.eat("S") {
                let position = self.position()?;
                *self.substitutions.get(position)?
            } else {
                let name = self.source_name()?;
                self.remember(Mangled::of(Base::Named(name)))
            };
            if self.eat("I") {
                self.arguments(depth)?;
                self.remember(ty);
            }
            if !is_nested || self.eat("E") {
                return Some(ty);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bases(symbol: &str) -> Vec<Base<'_>> {
        demangle(symbol).parameters.iter().map(|parameter| parameter.base).collect()
    }

    #[test]
    fn substitutions_are_numbered_as_clang_numbers_them() {
        let (signed, unsigned) = (Base::Signed(16), Base::Unsigned(16));
        assert_eq!(bases("_Z1fDv2_sDv2_tS_S0_"), [signed, unsigned, signed, unsigned]);
        assert_eq!(bases("_Z1fPU3AS4VU7_AtomicsDv2_tS2_S1_"), [signed, unsigned, unsigned, signed]);
        assert_eq!(bases("_Z1fN1a1bEDv2_tS1_S0_"), [Base::Named("b"), unsigned, unsigned, Base::Named("b")]);
    }

    #[test]
    fn a_template_has_a_result_and_its_parameters_stand_for_its_arguments() {
        let signature = demangle("_Z4readIDv2_j14ocl_image2d_roS0_ET_T0_T1_");
        assert_eq!(signature.result, Some(Mangled { base: Base::Unsigned(32), lanes: Some(2), indirections: 0 }));
        assert_eq!(bases("_Z4readIDv2_j14ocl_image2d_roS0_ET_T0_T1_")[0], Base::Named("ocl_image2d_ro"));
    }

    #[test]
    fn broken_names_give_what_could_be_read() {
        assert_eq!(demangle("_Z99sin").name, "_Z99sin");
        assert_eq!(demangle("_Z1é").name, "_Z1é");
        assert_eq!(bases("_Z1fiS7_"), [Base::Signed(32)]);
        assert_eq!(bases(&format!("_Z1f{}i", "P".repeat(100_000))), []);
    }
}

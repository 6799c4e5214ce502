//! Names, types and constants.

use spirula_core::{Constant, ConstantKind, Error, FloatKind, Name, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;

use super::instructions::{flag_keywords, mnemonic};
use super::{Writer, list};

/// A string literal.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(spell).collect::<String>())
}

/// A name after its `sigil`, quoted unless it is an identifier.
pub(super) fn identifier(sigil: char, name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "$._".contains(c));
    if is_plain { format!("{sigil}{name}") } else { format!("{sigil}{}", quoted(name.as_bytes())) }
}

fn float(format: FloatKind, bits: u64) -> String {
    let number = match format {
        FloatKind::Half => return format!("0xH{bits:04X}"),
        FloatKind::BFloat => return format!("0xR{bits:04X}"),
        // A `float` is written as the equal `double`. Converting a NaN could change its payload, so its bits are moved.
        FloatKind::Single if f32::from_bits(bits as u32).is_nan() => {
            f64::from_bits(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
        }
        FloatKind::Single => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    let decimal = format!("{number:?}");
    if decimal.contains('.') && decimal.len() <= 12 { decimal } else { format!("0x{:016X}", number.to_bits()) }
}

impl Writer<'_> {
    pub(super) fn symbol(&self, name: Name) -> String {
        identifier('@', self.cx.text(name))
    }

    pub(super) fn ty(&mut self, ty: Type) -> Result<String> {
        if let Some(known) = self.type_names.get(&ty) {
            return Ok(known.clone());
        }
        let cx = self.cx;
        let text = match cx.type_kind(ty) {
            TypeKind::Void => "void".into(),
            TypeKind::Int(width) => format!("i{width}"),
            TypeKind::Float(FloatKind::Half) => "half".into(),
            TypeKind::Float(FloatKind::BFloat) => "bfloat".into(),
            TypeKind::Float(FloatKind::Single) => "float".into(),
            TypeKind::Float(FloatKind::Double) => "double".into(),
            TypeKind::Pointer(0) => "ptr".into(),
            TypeKind::Pointer(space) => format!("ptr addrspace({space})"),
            TypeKind::Vector(element, lanes) => format!("<{lanes} x {}>", self.ty(element)?),
            TypeKind::Array(element, length) => format!("[{length} x {}]", self.ty(element)?),
            TypeKind::Struct { fields, packed, attributes } => {
                let members = braces(packed, &list(fields, |&field| self.ty(field))?);
                let name = self.struct_name(cx.get_str(attributes, "name"));
                self.structs += &format!("{name} = type {members}\n");
                name
            }
            TypeKind::Function { result, parameters, variadic } => {
                let parameters = list(parameters, |&parameter| self.ty(parameter))?;
                format!("{} ({parameters}{})", self.ty(result)?, if variadic { ", ..." } else { "" })
            }
            TypeKind::Dialect(name, parameters) => {
                let mut text = format!("target({}", quoted(name.as_bytes()));
                for &parameter in parameters {
                    let number = || Ok(cx.as_int(parameter).unwrap_or(0).to_string());
                    text = format!("{text}, {}", cx.as_type(parameter).map_or_else(number, |ty| self.ty(ty))?);
                }
                text + ")"
            }
            _ => return Err(Error::unsupported(format!("LLVM IR has no type `{}`", cx.display_type(ty)))),
        };
        self.type_names.insert(ty, text.clone());
        Ok(text)
    }

    /// Every struct is defined apart, so that its members are written once. One without a name of its own is numbered.
    fn struct_name(&mut self, wanted: Option<&str>) -> String {
        let named = wanted.map(|name| identifier('%', name)).filter(|name| !self.struct_names.contains(name));
        let name = named.unwrap_or_else(|| format!("%{}", self.struct_names.len()));
        self.struct_names.insert(name.clone());
        name
    }

    pub(super) fn typed_constant(&mut self, value: Value) -> Result<String> {
        let ty = self.cx.constant(value).map_or(Type::VOID, |constant| constant.ty);
        Ok(format!("{} {}", self.ty(ty)?, self.constant(value)?))
    }

    pub(super) fn constant(&mut self, value: Value) -> Result<String> {
        let cx = self.cx;
        let unknown = || Error::unsupported(format!("LLVM IR has no constant `{}`", cx.display_constant(value)));
        let Constant { ty, kind } = cx.constant(value).ok_or_else(unknown)?;
        Ok(match (kind, cx.type_kind(ty)) {
            (ConstantKind::Bits(bits), TypeKind::Int(1)) => (bits != 0).to_string(),
            (ConstantKind::Bits(bits), TypeKind::Float(format)) => float(format, bits),
            (ConstantKind::Bits(_) | ConstantKind::WideBits(_), _) => match cx.signed_bits(value) {
                Some(number) => number.to_string(),
                None => cx.big_bits(value).unwrap_or_default().to_string(),
            },
            (ConstantKind::Null, TypeKind::Pointer(_)) => "null".into(),
            (ConstantKind::Null, _) => "zeroinitializer".into(),
            (ConstantKind::Undef, _) => "undef".into(),
            (ConstantKind::Poison, _) => "poison".into(),
            (ConstantKind::Address(name), _) => self.symbol(name),
            (ConstantKind::Composite(members), TypeKind::Array(Type::I8, _))
                if members.iter().all(|&member| cx.bits(member).is_some()) =>
            {
                let bytes: Vec<u8> = members.iter().filter_map(|&member| Some(cx.bits(member)? as u8)).collect();
                format!("c{}", quoted(&bytes))
            }
            (ConstantKind::Composite(members), shape) => {
                let members = list(members, |&member| self.typed_constant(member))?;
                match shape {
                    TypeKind::Vector(..) => format!("<{members}>"),
                    TypeKind::Struct { packed, .. } => braces(packed, &members),
                    _ => format!("[{members}]"),
                }
            }
            (ConstantKind::Expression { kind, flags, attributes, operands }, _) if llvm::DIALECT.contains(kind) => {
                let listed = list(operands, |&operand| self.typed_constant(operand))?;
                let inside = match (cx.get_type(attributes, "element"), operands) {
                    (Some(element), _) => format!("{}, {listed}", self.ty(element)?),
                    (None, [_]) => format!("{listed} to {}", self.ty(ty)?),
                    (None, _) => listed,
                };
                format!("{}{} ({inside})", mnemonic(cx, kind), flag_keywords(cx, kind, flags, ty))
            }
            _ => return Err(unknown()),
        })
    }
}

fn braces(is_packed: bool, members: &str) -> String {
    if is_packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
}

//! Types.

use spirula_core::{Attribute, Error, FloatKind, Result, Type, TypeKind};

use super::handles::{self, TypeClass};
use super::{Importer, syntax};
use crate::import::common::{self, Nested, check_nesting};

impl<'s> Importer<'_, 's> {
    pub(super) fn ty(&mut self, ty: handles::Type<'s>) -> Result<Type> {
        Ok(self.nested_type(ty, 0)?.item)
    }

    pub(super) fn nested_type(&mut self, ty: handles::Type<'s>, depth: usize) -> Result<Nested<Type>> {
        if let Some(&known) = self.types.get(&ty) {
            return Ok(known);
        }
        check_nesting(depth, "types")?;
        let (cx, mut height) = (self.cx, 0);
        let mut part = |part| Ok::<_, Error>(self.nested_type(part, depth + 1)?.within(&mut height));
        let unsupported = || common::unsupported_type(&ty.printed());
        let item = match ty.class() {
            TypeClass::Void => Type::VOID,
            TypeClass::Integer(width) => common::int_type(cx, width)?,
            TypeClass::Index => Type::I64,
            TypeClass::Float => {
                let name = ty.printed();
                match FloatKind::ALL.iter().find(|format| format.keyword() == name) {
                    Some(&format) => cx.intern_type(TypeKind::Float(format)),
                    None => cx.int_type(super::small_floats::carried(ty).ok_or_else(unsupported)?.width()),
                }
            }
            TypeClass::Pointer(space) => cx.pointer_type(space),
            // As MLIR lowers it, a vector of several dimensions is an array of vectors.
            TypeClass::Vector(element, shape) => {
                let (&lanes, outer) = shape.split_last().unwrap_or((&1, &[]));
                let row = common::vector_type(cx, part(element)?, lanes)?;
                height += outer.len();
                outer.iter().rfold(row, |inner, &length| cx.array_type(inner, length))
            }
            TypeClass::Array(element) => {
                let element = part(element)?;
                let length = ty.printed().split(['<', ' ']).nth(1).and_then(|digits| digits.parse().ok());
                cx.array_type(element, length.ok_or_else(unsupported)?)
            }
            TypeClass::Struct { name, fields, packed } => {
                let fields = &fields.into_iter().map(part).collect::<Result<Vec<_>>>()?;
                cx.intern_type(TypeKind::Struct { fields, packed, attributes: common::struct_attributes(cx, &name) })
            }
            TypeClass::Function { result, parameters, variadic } => {
                let result = part(result)?;
                let parameters = &parameters.into_iter().map(part).collect::<Result<Vec<_>>>()?;
                cx.intern_type(TypeKind::Function { result, parameters, variadic })
            }
            TypeClass::MemRef => return Err(unsupported()),
            TypeClass::Other => {
                let text = ty.printed();
                let (name, parameters) = syntax::name_and_parameters(&text);
                if !text.starts_with('!') || !(name == "llvm.target" || self.is_users(name)) {
                    return Err(unsupported());
                }
                let parameters: Vec<Attribute> = self.parameters(&parameters, depth, &mut height)?;
                match parameters.split_first() {
                    Some((&own, rest)) if name == "llvm.target" => {
                        cx.intern_type(TypeKind::Dialect(cx.as_str(own).ok_or_else(unsupported)?, rest))
                    }
                    _ => cx.intern_type(TypeKind::Dialect(name, &parameters)),
                }
            }
        };
        check_nesting(height, "types")?;
        self.types.insert(ty, Nested { item, height });
        Ok(Nested { item, height })
    }

    /// Whether `name` starts with that of a registered dialect other than `llvm`.
    pub(super) fn is_users(&self, name: &str) -> bool {
        let prefix = name.split('.').next().unwrap_or_default();
        prefix != "llvm" && self.cx.dialects().iter().any(|dialect| dialect.name() == prefix)
    }
}

//! Declares each type when it is first used.

use spirula_core::{Attribute, Error, FloatKind, OpKind, Result, Type, TypeKind};
use spirula_passes::{Note, NoteKind};
use spirula_spv::grammar::{InstructionSet, OperandCursor};
use spirula_spv::{self as spv, capability, decoration, fp_encoding, storage_class};

use super::Emitter;
use super::operands::Words;
use super::validation::Subject;
use super::writer::{Id, Section};

/// What SPIR-V's universal limits promise.
const STRUCT_MEMBERS: usize = 16_383;
const PARAMETERS: usize = 255;

#[derive(Clone, Copy, Default)]
pub(super) struct WrittenType {
    /// 0 until it is declared.
    id: Id,
    has_values: bool,
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> Result<Id> {
        match self.types.get(ty.index()) {
            Some(written) if written.id != 0 => Ok(written.id),
            _ => self.declare_type(ty),
        }
    }

    /// The id of the type of a value.
    #[inline(always)]
    pub(super) fn value_type(&mut self, ty: Type) -> Result<Id> {
        match self.types.get(ty.index()) {
            Some(written) if written.has_values => Ok(written.id),
            _ => self.first_value_type(ty),
        }
    }

    #[cold]
    fn first_value_type(&mut self, ty: Type) -> Result<Id> {
        let id = self.ty(ty)?;
        self.types[ty.index()].has_values = true;
        self.requirements.value(self.cx, ty).map(|()| id)
    }

    #[cold]
    fn declare_type(&mut self, ty: Type) -> Result<Id> {
        let cx = self.cx;
        self.requirements.ty(cx, ty)?;
        let id = match cx.type_kind(ty) {
            TypeKind::Void => self.type_instruction(spv::TypeVoid, &[])?,
            TypeKind::Int(1) => self.type_instruction(spv::TypeBool, &[])?,
            TypeKind::Int(width) => self.type_instruction(spv::TypeInt, &[width, 0])?,
            TypeKind::Float(FloatKind::BFloat) => {
                self.type_instruction(spv::TypeFloat, &[16, fp_encoding::BFloat16KHR])?
            }
            TypeKind::Float(FloatKind::E4M3) => {
                self.type_instruction(spv::TypeFloat, &[8, fp_encoding::Float8E4M3EXT])?
            }
            TypeKind::Float(FloatKind::E5M2) => {
                self.type_instruction(spv::TypeFloat, &[8, fp_encoding::Float8E5M2EXT])?
            }
            TypeKind::Float(format) => self.type_instruction(spv::TypeFloat, &[format.width()])?,
            TypeKind::Vector(element, lanes @ (2..=4 | 8 | 16)) if !cx.is_pointer(element) => {
                let element = self.ty(element)?;
                self.type_instruction(spv::TypeVector, &[element, lanes])?
            }
            TypeKind::Array(element, length @ 1..) => {
                let length = cx.int(if length <= i32::MAX as u64 { Type::I32 } else { Type::I64 }, length);
                let operands = [self.ty(element)?, self.value(length)?];
                self.type_instruction(spv::TypeArray, &operands)?
            }
            TypeKind::Struct { fields, packed, attributes } => self.struct_type(fields, packed, attributes)?,
            TypeKind::Function { parameters, .. } if parameters.len() > PARAMETERS => {
                return Err(Error::limit(format!(
                    "the function has {} parameters, and SPIR-V allows {PARAMETERS}",
                    parameters.len()
                ))
                .with_help("pass them in a struct"));
            }
            TypeKind::Function { result, parameters, .. } => {
                let operands = std::iter::once(&result)
                    .chain(parameters)
                    .map(|&each| self.ty(each))
                    .collect::<Result<Vec<_>>>()?;
                self.unique_type(spv::TypeFunction, operands)?
            }
            TypeKind::TypedPointer(storage, pointee) => {
                self.enumerant(&storage_class::ENUMERATION, storage)?;
                let pointee = self.ty(pointee)?;
                self.type_instruction(spv::TypePointer, &[storage, pointee])?
            }
            TypeKind::Dialect(name, parameters) => self.dialect_type(ty, name, parameters)?,
            _ => return Err(self.no_such_type(ty)),
        };
        self.declarations.check_type(ty)?;
        self.types.resize(self.types.len().max(ty.index() + 1), WrittenType::default());
        self.types[ty.index()].id = id;
        Ok(id)
    }

    fn no_such_type(&self, ty: Type) -> Error {
        Error::unsupported(format!("the type `{}` has no form in SPIR-V", self.cx.display_type(ty)))
    }

    fn type_instruction(&mut self, kind: OpKind, operands: &[u32]) -> Result<Id> {
        let id = self.writer.new_id();
        self.write(Section::Declarations, kind, &[&[id], operands].concat())?;
        Ok(id)
    }

    fn unique_type(&mut self, kind: OpKind, operands: Vec<u32>) -> Result<Id> {
        let key = (kind, operands);
        if let Some(&id) = self.unique_types.get(&key) {
            return Ok(id);
        }
        let id = self.type_instruction(kind, &key.1)?;
        self.unique_types.insert(key, id);
        Ok(id)
    }

    fn struct_type(&mut self, fields: &[Type], packed: bool, attributes: Attribute) -> Result<Id> {
        let members = fields.iter().map(|&field| self.ty(field)).collect::<Result<Vec<_>>>()?;
        let id = self.type_instruction(spv::TypeStruct, &members)?;
        if fields.len() > STRUCT_MEMBERS && !self.target.allows_capability(capability::LongCompositesINTEL) {
            let message =
                format!("a struct has {} members, and a driver need only take {STRUCT_MEMBERS}", fields.len());
            self.session.note(Note::new(NoteKind::Warning, None, message));
        }
        if packed
            && !self.target.is_vulkan()
            && spv::find_decoration(self.cx, attributes, decoration::CPacked).is_none()
        {
            self.decorate(id, decoration::CPacked, &[])?;
        }
        self.decorate_listed(id, Subject::Struct(fields.len()), attributes)?;
        self.name(id, self.cx.get_str(attributes, "name").unwrap_or_default())?;
        Ok(id)
    }

    fn dialect_type(&mut self, ty: Type, name: &str, parameters: &[Attribute]) -> Result<Id> {
        let cx = self.cx;
        let found = name.strip_prefix("spirv.").and_then(|name| InstructionSet::Core.find(&format!("Type{name}")));
        let instruction = found.filter(|instruction| instruction.has_result).ok_or_else(|| self.no_such_type(ty))?;
        let (parameters, stride) = match (instruction.kind, parameters) {
            (spv::TypeSampledImage, _) => {
                let image = self.ty(cx.intern_type(TypeKind::Dialect("spirv.Image", parameters)))?;
                return self.unique_type(spv::TypeSampledImage, vec![image]);
            }
            (spv::TypeArray, [shape @ .., stride]) | (spv::TypeRuntimeArray, [shape @ .., stride])
                if shape.len() == instruction.operands.len() =>
            {
                (shape, cx.as_int(*stride).and_then(|stride| u32::try_from(stride).ok()))
            }
            _ => (parameters, None),
        };
        let mut words = Words::new();
        self.push_listed(OperandCursor::new(instruction.operands), parameters, &mut words)
            .map_err(|error| error.at_instruction(cx.display_type(ty)))?;
        let Some(stride) = stride.filter(|&stride| stride != 0) else {
            return self.unique_type(instruction.kind, words.to_vec());
        };
        let id = self.type_instruction(instruction.kind, &words)?;
        self.decorate(id, decoration::ArrayStride, &[stride])?;
        Ok(id)
    }
}

//! Types. A pointer type becomes opaque, and the reader remembers its pointee by the type's id.

use spirula_core::{Attribute, ConstantKind, Error, FloatKind, Result, Type, TypeKind, Value, limits};
use spirula_spv as spv;
use spv::{decoration, fp_encoding};

use super::decode::{DecodedOperand, Instruction, malformed};
use super::reader::{Entry, Reader, id_of, not_a};

/// Each format with its encoding operand.
const FLOATS: &[(FloatKind, Option<u32>)] = &[
    (FloatKind::Half, None),
    (FloatKind::Single, None),
    (FloatKind::Double, None),
    (FloatKind::BFloat, Some(fp_encoding::BFloat16KHR)),
    (FloatKind::E4M3, Some(fp_encoding::Float8E4M3EXT)),
    (FloatKind::E5M2, Some(fp_encoding::Float8E5M2EXT)),
];

impl Reader<'_> {
    pub(super) fn read_type(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use DecodedOperand::{Enum, Id, Word};
        let (cx, id, operands) = (self.cx, instruction.result, &instruction.operands[..]);
        let ty = match (instruction.grammar.kind, operands) {
            (spv::TypeForwardPointer, &[Id(id), Enum(_, storage)]) => {
                return self.define(id, Entry::ForwardPointer(self.pointer_type(storage)?));
            }
            (spv::TypePointer, &[Enum(_, storage), Id(pointee)]) => return self.define_pointer(id, storage, pointee),
            (spv::TypeUntypedPointerKHR, &[Enum(_, storage)]) => return self.define_pointer(id, storage, 0),
            (spv::TypeVoid, _) => Type::VOID,
            (spv::TypeBool, _) => Type::BOOL,
            (spv::TypeInt, &[Word(width @ 2..=limits::INTEGER_WIDTH), _]) => cx.int_type(width),
            (spv::TypeInt, &[Word(width), _]) => {
                return Err(Error::limit(format!("integers have 2 to {} bits, not {width}", limits::INTEGER_WIDTH)));
            }
            (spv::TypeFloat, &[Word(width), ref encoding @ ..]) => {
                let encoding = if let &[Enum(_, encoding)] = encoding { Some(encoding) } else { None };
                let format = FLOATS.iter().find(|row| row.0.width() == width && row.1 == encoding);
                let format =
                    format.ok_or_else(|| Error::unsupported(format!("there is no such float of {width} bits")))?;
                cx.intern_type(TypeKind::Float(format.0))
            }
            (spv::TypeVector, &[Id(element), Word(lanes)]) => self.vector_type(element, lanes.into())?,
            (spv::TypeVectorIdEXT, &[Id(element), ref lanes]) => self.vector_type(element, self.count(lanes)?)?,
            (spv::TypeArray, &[Id(element), ref length]) if self.is_specialisable(length) => {
                return self
                    .define(id, Entry::OpenArray { element: self.data_type(element)?, length: self.value(length)? });
            }
            (spv::TypeArray, &[Id(element), ref length]) => {
                cx.array_type(self.data_type(element)?, self.count(length)?)
            }
            (spv::TypeStruct, _) => {
                let packed = self.annotations.find(id, decoration::CPacked).is_some();
                let attributes = self.decorated(id, self.named(id, Attribute::EMPTY), |_| false)?;
                cx.intern_type(TypeKind::Struct { fields: &self.data_types(operands)?, packed, attributes })
            }
            // Only pointers to it are used, so its content does not matter.
            (spv::TypeOpaque, _) => Type::I8,
            (spv::TypeFunction, &[Id(result), ref parameters @ ..]) => {
                cx.function_type(self.result_type(result)?, &self.data_types(parameters)?)
            }
            (spv::TypeStructContinuedINTEL, _) => return Err(malformed("it does not follow what it continues")),
            (spv::TypeMatrix | spv::TypeRuntimeArray, _) => {
                return Err(Error::unsupported("only shaders have this type"));
            }
            _ => self.dialect_type(instruction)?,
        };
        self.define(id, Entry::Type { ty, pointee: 0, extent: self.extent(operands, 1)? })
    }

    fn dialect_type(&self, instruction: &Instruction<'_>) -> Result<Type> {
        let cx = self.cx;
        let name = instruction.grammar.name().replacen("Type", "spirv.", 1);
        if let (spv::TypeSampledImage | spv::TypeVmeImageINTEL, &[DecodedOperand::Id(image)]) =
            (instruction.grammar.kind, &instruction.operands[..])
        {
            return match cx.type_kind(self.any_type(image)?) {
                TypeKind::Dialect("spirv.Image", parameters) => {
                    Ok(cx.intern_type(TypeKind::Dialect(&name, parameters)))
                }
                _ => Err(not_a(image, "type of images")),
            };
        }
        let parameters = instruction.operands.iter().enumerate().map(|(index, operand)| match *operand {
            DecodedOperand::Word(word) | DecodedOperand::Enum(_, word) => Ok(cx.int_attribute(word)),
            DecodedOperand::Id(id) if index == 0 => Ok(cx.type_attribute(self.result_type(id)?)),
            _ => Ok(cx.int_attribute(self.count(operand)? as u32)),
        });
        Ok(cx.intern_type(TypeKind::Dialect(&name, &parameters.collect::<Result<Vec<_>>>()?)))
    }

    fn pointer_type(&self, storage: u32) -> Result<Type> {
        let is_code = storage == spv::storage_class::CodeSectionINTEL;
        let space = spv::space_of_storage(storage).or(is_code.then_some(0)).ok_or_else(|| {
            let name = spv::storage_class::ENUMERATION.get(storage).map_or("", |class| class.name);
            Error::unsupported(format!("OpenCL has no storage class `{name}`"))
        })?;
        Ok(self.cx.pointer_type(space))
    }

    fn define_pointer(&mut self, id: u32, storage: u32, pointee: u32) -> Result<()> {
        let ty = self.pointer_type(storage)?;
        match self.entries.get(&id) {
            Some(&Entry::ForwardPointer(announced)) if announced == ty => drop(self.entries.remove(&id)),
            _ => {}
        }
        let extent = self.extent(&[], 1)?;
        self.define(id, Entry::Type { ty, pointee, extent })
    }

    fn vector_type(&self, element: u32, lanes: u64) -> Result<Type> {
        let ty = self.any_type(element)?;
        if !matches!(self.cx.type_kind(ty), TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer(_)) {
            return Err(not_a(element, "scalar type"));
        }
        match u32::try_from(lanes) {
            Ok(lanes @ 1..=limits::VECTOR_LENGTH) => Ok(self.cx.vector_type(ty, lanes)),
            _ => Err(Error::limit(format!("vectors have 1 to {} lanes, not {lanes}", limits::VECTOR_LENGTH))),
        }
    }

    fn is_specialisable(&self, operand: &DecodedOperand<'_>) -> bool {
        self.value(operand)
            .is_ok_and(|value| matches!(self.cx.constant_kind(value), Some(ConstantKind::Expression { .. })))
    }

    /// The number in a constant that sizes a type.
    fn count(&self, operand: &DecodedOperand<'_>) -> Result<u64> {
        let value = self.value(operand)?;
        let count = self.cx.bits(value).filter(|_| self.cx.int_width(self.type_of(value)).is_some());
        count.ok_or_else(|| Error::unsupported("a type's size must be a plain integer constant of 64 bits at most"))
    }

    pub(super) fn any_type(&self, id: u32) -> Result<Type> {
        match self.entries.get(&id) {
            Some(&(Entry::Type { ty, .. } | Entry::ForwardPointer(ty))) => Ok(ty),
            Some(Entry::OpenArray { .. }) => {
                Err(Error::unsupported(format!("the length of %{id} is a specialisation constant"))
                    .with_help("only a variable in a function can be such an array; give the constant its value first"))
            }
            _ => Err(not_a(id, "type")),
        }
    }

    /// A type of values, or void.
    pub(super) fn result_type(&self, id: u32) -> Result<Type> {
        let ty = self.any_type(id)?;
        if matches!(self.cx.type_kind(ty), TypeKind::Function { .. }) {
            Err(not_a(id, "type of values"))
        } else {
            Ok(ty)
        }
    }

    /// A type of values.
    pub(super) fn data_type(&self, id: u32) -> Result<Type> {
        Some(self.result_type(id)?).filter(|&ty| ty != Type::VOID).ok_or_else(|| not_a(id, "type of values"))
    }

    fn data_types(&self, operands: &[DecodedOperand<'_>]) -> Result<Vec<Type>> {
        operands.iter().map(|operand| self.data_type(id_of(operand)?)).collect()
    }

    /// The type of the values that the pointer type `id` points to, if it says.
    pub(super) fn pointee(&self, id: u32) -> Option<Type> {
        self.data_type(self.pointee_id(id)?).ok()
    }

    pub(super) fn required_pointee(&self, id: u32) -> Result<Type> {
        self.data_type(self.pointee_id(id).ok_or_else(|| not_a(id, "type of pointers to values"))?)
    }

    /// The element type and the length of the open array that the pointer type `id` points to.
    pub(super) fn open_array(&self, id: u32) -> Option<(Type, Value)> {
        match self.entries.get(&self.pointee_id(id)?)? {
            &Entry::OpenArray { element, length } => Some((element, length)),
            _ => None,
        }
    }

    fn pointee_id(&self, id: u32) -> Option<u32> {
        match self.entries.get(&id)? {
            &Entry::Type { pointee: pointee @ 1.., .. } => Some(pointee),
            _ => None,
        }
    }
}

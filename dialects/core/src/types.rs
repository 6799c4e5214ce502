//! Types. The structural ones are shared by all dialects; a dialect's own are [`TypeKind::Dialect`].

use crate::{Attribute, Context, Type};

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatKind {
    /// IEEE binary16.
    Half,
    /// The upper half of IEEE binary32.
    BFloat,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// Eight bits, four of them the exponent.
    E4M3,
    /// Eight bits, five of them the exponent.
    E5M2,
}

impl FloatKind {
    /// Every format.
    pub const ALL: &[FloatKind] = &[Self::Half, Self::BFloat, Self::Single, Self::Double, Self::E4M3, Self::E5M2];

    /// Its size in bits.
    pub fn width(self) -> u32 {
        match self {
            Self::E4M3 | Self::E5M2 => 8,
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The bits of its significand, the implicit one included.
    pub fn precision(self) -> u32 {
        match self {
            Self::E5M2 => 3,
            Self::E4M3 => 4,
            Self::BFloat => 8,
            Self::Half => 11,
            Self::Single => 24,
            Self::Double => 53,
        }
    }

    /// Its name in printed IR.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Half => "f16",
            Self::BFloat => "bf16",
            Self::Single => "f32",
            Self::Double => "f64",
            Self::E4M3 => "f8e4m3",
            Self::E5M2 => "f8e5m2",
        }
    }
}

/// What a [`Type`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind<'a> {
    /// The result of a function that returns nothing. No value has this type.
    Void,
    /// A signless integer of this many bits. `i1` is the boolean.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// An element type and a number of lanes.
    Vector(Type, u32),
    /// An element type and a length.
    Array(Type, u64),
    /// A record.
    Struct {
        /// The members, in order.
        fields: &'a [Type],
        /// Whether the members follow each other without padding.
        packed: bool,
        /// A dictionary, which may hold a `name` and decorations.
        attributes: Attribute,
    },
    /// A signature.
    Function {
        /// [`Type::VOID`] if there is none.
        result: Type,
        /// The fixed parameters.
        parameters: &'a [Type],
        /// Whether more arguments may follow.
        variadic: bool,
    },
    /// An opaque pointer into this LLVM address space.
    Pointer(u32),
    /// A pointer with a SPIR-V storage class and a pointee.
    TypedPointer(u32, Type),
    /// A dialect's own type, or an LLVM target type such as `spirv.Image`: a name and parameters.
    Dialect(&'a str, &'a [Attribute]),
}

impl TypeKind<'_> {
    /// The type that has this kind and the position `index` in the table.
    const fn handle(self, index: u32) -> Type {
        Type(if matches!(self, Self::Pointer(_) | Self::TypedPointer(..)) { index | Type::POINTER } else { index })
    }
}

macro_rules! predefined {
    ($($index:literal $name:ident = $kind:expr, $doc:literal;)*) => {
        pub(crate) const PREDEFINED: [TypeKind<'static>; [$($index),*].len()] = [$($kind),*];

        impl Type {
            $(#[doc = $doc] pub const $name: Type = $kind.handle($index);)*
        }
    };
}

predefined! {
    0 VOID = TypeKind::Void, "No value.";
    1 BOOL = TypeKind::Int(1), "`i1`.";
    2 I8 = TypeKind::Int(8), "`i8`.";
    3 I16 = TypeKind::Int(16), "`i16`.";
    4 I32 = TypeKind::Int(32), "`i32`.";
    5 I64 = TypeKind::Int(64), "`i64`.";
    6 F16 = TypeKind::Float(FloatKind::Half), "`f16`.";
    7 F32 = TypeKind::Float(FloatKind::Single), "`f32`.";
    8 F64 = TypeKind::Float(FloatKind::Double), "`f64`.";
    9 PTR = TypeKind::Pointer(0), "The opaque pointer to private memory, and the type of a function's address.";
}

impl Context {
    /// Interns a type.
    pub fn intern_type(&self, kind: TypeKind<'_>) -> Type {
        let found = self.tables(|tables| tables.types.find(|types| types.get(&kind).copied()));
        kind.handle(found.unwrap_or_else(|| {
            self.with_arena(|arena, tables| {
                tables.types.insert(match kind {
                    TypeKind::Void => TypeKind::Void,
                    TypeKind::Int(width) => TypeKind::Int(width),
                    TypeKind::Float(format) => TypeKind::Float(format),
                    TypeKind::Vector(element, lanes) => TypeKind::Vector(element, lanes),
                    TypeKind::Array(element, length) => TypeKind::Array(element, length),
                    TypeKind::Struct { fields, packed, attributes } => {
                        TypeKind::Struct { fields: arena.alloc_slice_copy(fields), packed, attributes }
                    }
                    TypeKind::Function { result, parameters, variadic } => {
                        TypeKind::Function { result, parameters: arena.alloc_slice_copy(parameters), variadic }
                    }
                    TypeKind::Pointer(space) => TypeKind::Pointer(space),
                    TypeKind::TypedPointer(storage, pointee) => TypeKind::TypedPointer(storage, pointee),
                    TypeKind::Dialect(name, parameters) => {
                        TypeKind::Dialect(arena.alloc_str(name), arena.alloc_slice_copy(parameters))
                    }
                })
            })
        }))
    }

    /// What `ty` is.
    #[inline]
    pub fn type_kind(&self, ty: Type) -> TypeKind<'_> {
        self.tables(|tables| tables.types.get(ty.index() as u32))
    }

    /// Every type, each after those inside it.
    pub(crate) fn all_types(&self) -> Vec<Type> {
        self.tables(|tables| tables.types.items().map(|(index, kind)| kind.handle(index)).collect())
    }

    /// Whether any type ever interned satisfies `wanted`, in use or not: a quick way to skip a pass.
    pub fn may_have_type(&self, wanted: impl FnMut(Type) -> bool) -> bool {
        self.all_types().into_iter().any(wanted)
    }

    /// The integer type of `width` bits.
    pub fn int_type(&self, width: u32) -> Type {
        match width {
            1 => Type::BOOL,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern_type(TypeKind::Int(width)),
        }
    }

    /// A vector type.
    pub fn vector_type(&self, element: Type, lanes: u32) -> Type {
        self.intern_type(TypeKind::Vector(element, lanes))
    }

    /// An array type.
    pub fn array_type(&self, element: Type, length: u64) -> Type {
        self.intern_type(TypeKind::Array(element, length))
    }

    /// An unnamed struct type with natural padding.
    pub fn struct_type(&self, fields: &[Type]) -> Type {
        self.intern_type(TypeKind::Struct { fields, packed: false, attributes: Attribute::EMPTY })
    }

    /// A signature with fixed parameters.
    pub fn function_type(&self, result: Type, parameters: &[Type]) -> Type {
        self.intern_type(TypeKind::Function { result, parameters, variadic: false })
    }

    /// The opaque pointer into an LLVM address space.
    pub fn pointer_type(&self, space: u32) -> Type {
        self.intern_type(TypeKind::Pointer(space))
    }

    /// The result and parameters of a function type; void and none for any other type.
    pub fn signature(&self, ty: Type) -> (Type, &[Type]) {
        match self.type_kind(ty) {
            TypeKind::Function { result, parameters, .. } => (result, parameters),
            _ => (Type::VOID, &[]),
        }
    }

    /// The number of lanes of a vector type.
    #[inline]
    pub fn lanes(&self, ty: Type) -> Option<u32> {
        match self.type_kind(ty) {
            TypeKind::Vector(_, lanes) => Some(lanes),
            _ => None,
        }
    }

    /// A vector's element type, or `ty` itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        match self.type_kind(ty) {
            TypeKind::Vector(element, _) => element,
            _ => ty,
        }
    }

    /// `scalar` with as many lanes as `like` has.
    pub fn shaped_like(&self, like: Type, scalar: Type) -> Type {
        self.lanes(like).map_or(scalar, |lanes| self.vector_type(scalar, lanes))
    }

    /// The width of an integer, or of the lanes of a vector of integers.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        match ty {
            Type::I32 => Some(32),
            Type::I64 => Some(64),
            _ if self.is_pointer(ty) => None,
            _ => match self.type_kind(self.scalar_type(ty)) {
                TypeKind::Int(width) => Some(width),
                _ => None,
            },
        }
    }

    /// The format of a float, or of the lanes of a vector of floats.
    #[inline]
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        match self.type_kind(self.scalar_type(ty)) {
            TypeKind::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The width of an integer or float, or of a vector's lanes of them.
    pub fn scalar_width(&self, ty: Type) -> Option<u32> {
        self.int_width(ty).or_else(|| self.float_kind(ty).map(FloatKind::width))
    }

    /// Whether `ty` is an opaque or typed pointer.
    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        ty.0 & Type::POINTER != 0
    }

    /// How many members a vector, array or struct has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.type_kind(ty) {
            TypeKind::Vector(_, lanes) => Some(lanes.into()),
            TypeKind::Array(_, length) => Some(length),
            TypeKind::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type of member `index` of a vector, array or struct. Only a struct's index is checked.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_kind(ty) {
            TypeKind::Vector(element, _) | TypeKind::Array(element, _) => Some(element),
            TypeKind::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// `ty` with `map` applied to each type directly inside it, but for a dialect type's parameters.
    pub fn map_member_types(&self, ty: Type, mut map: impl FnMut(Type) -> Type) -> Type {
        match self.type_kind(ty) {
            TypeKind::Vector(element, lanes) => self.vector_type(map(element), lanes),
            TypeKind::Array(element, length) => self.array_type(map(element), length),
            TypeKind::TypedPointer(storage, pointee) => self.intern_type(TypeKind::TypedPointer(storage, map(pointee))),
            TypeKind::Struct { fields, packed, attributes } => {
                let fields: Vec<Type> = fields.iter().map(|&field| map(field)).collect();
                self.intern_type(TypeKind::Struct { fields: &fields, packed, attributes })
            }
            TypeKind::Function { result, parameters, variadic } => {
                let parameters: Vec<Type> = parameters.iter().map(|&parameter| map(parameter)).collect();
                self.intern_type(TypeKind::Function { result: map(result), parameters: &parameters, variadic })
            }
            _ => ty,
        }
    }
}

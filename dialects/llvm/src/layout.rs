//! Sizes, alignments and offsets, as LLVM's data layout gives them.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use spirula_core::{Context, Error, Module, Result, Type, TypeKind, limits};

/// The vector alignments of clang's SPIR targets are LLVM's defaults, so this is all that differs.
const DEFAULT_LAYOUT: &str = "e-i64:64";

/// These are asked about too often to search the specifications each time.
const COMMON_TYPES: [Type; 6] = [Type::I32, Type::I8, Type::F32, Type::I64, Type::I16, Type::F64];

struct StructLayout {
    size: u64,
    align: u64,
    offsets: Vec<u64>,
}

/// A specification `p`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct PointerLayout {
    width: u32,
    align: u64,
    index_width: u32,
}

/// A module's data layout. Sizes and alignments are in bytes, and sizes saturate.
pub struct DataLayout {
    pointer_width: u32,
    /// The specifications `p`, each with its address space. Later ones win.
    pointers: Vec<(u32, PointerLayout)>,
    /// The least alignment of a struct that is not packed.
    struct_align: u64,
    /// The specifications `i`, `f` and `v`: a letter, a width in bits and an alignment. Later ones win.
    alignments: Vec<(char, u64, u64)>,
    /// The alignment of each of [`COMMON_TYPES`].
    common: [u64; COMMON_TYPES.len()],
    structs: RwLock<FxHashMap<Type, Arc<StructLayout>>>,
}

impl DataLayout {
    /// The layout in the module's attribute `llvm.datalayout`, or else that of clang's SPIR targets. Addresses have
    /// 32 bits if `llvm.triple` starts with `spir-` or `spirv32`, or if there is no triple and the layout says so.
    ///
    /// # Errors
    /// If the layout is malformed or big-endian.
    pub fn of(module: &Module) -> Result<DataLayout> {
        let cx = module.context();
        let text =
            cx.get_str(module.attributes, "llvm.datalayout").filter(|text| !text.is_empty()).unwrap_or(DEFAULT_LAYOUT);
        let architecture = cx.get_str(module.attributes, "llvm.triple").and_then(|triple| triple.split('-').next());
        let defaults = [('i', 1, 1), ('i', 8, 1), ('i', 16, 2), ('i', 32, 4), ('i', 64, 4)];
        let (pointers, common, structs) = Default::default();
        let mut layout =
            DataLayout { pointer_width: 64, pointers, struct_align: 1, alignments: defaults.into(), common, structs };
        for specification in text.split('-') {
            layout.apply(specification)?;
        }
        layout.pointer_width = match architecture.unwrap_or_default() {
            "" => layout.pointer(0).width,
            name if name == "spir" || name.starts_with("spirv32") => 32,
            _ => 64,
        };
        if ![32, 64].contains(&layout.pointer_width) {
            return Err(Error::unsupported("the data layout's pointers must have 32 or 64 bits"));
        }
        layout.common = COMMON_TYPES.map(|ty| layout.find_alignment(cx, ty));
        Ok(layout)
    }

    fn apply(&mut self, specification: &str) -> Result<()> {
        let malformed = || Error::invalid(format!("the data layout's `{specification}` is malformed"));
        let mut characters = specification.chars();
        let letter = characters.next();
        let fields: Vec<&str> = characters.as_str().split(':').collect();
        let number = |index: usize| fields.get(index).and_then(|field| field.parse::<u32>().ok()).ok_or_else(malformed);
        let alignment =
            |index| Some(u64::from(number(index)? / 8)).filter(|bytes| bytes.is_power_of_two()).ok_or_else(malformed);
        match letter {
            Some('E') => return Err(Error::unsupported("the data layout is big-endian, and SPIR-V is little-endian")),
            Some('p') => {
                // Letters before the address space say what may be assumed of the bits.
                let space = fields[0].trim_start_matches(char::is_alphabetic);
                let space = if space.is_empty() { 0 } else { space.parse().map_err(|_| malformed())? };
                let width =
                    number(1).ok().filter(|width| (1..=limits::INTEGER_WIDTH).contains(width)).ok_or_else(malformed)?;
                let align =
                    if fields.len() > 2 { alignment(2)? } else { u64::from(width.div_ceil(8).next_power_of_two()) };
                let index_width = if fields.len() > 4 { number(4)?.clamp(1, width) } else { width };
                self.pointers.push((space, PointerLayout { width, align, index_width }));
            }
            Some('a') if fields.len() > 1 => self.struct_align = if number(1)? == 0 { 1 } else { alignment(1)? },
            Some(letter @ ('i' | 'f' | 'v')) => self.alignments.push((letter, number(0)?.into(), alignment(1)?)),
            _ => {}
        }
        Ok(())
    }

    /// That of `space`, or else that of space 0, or else that of an address.
    fn pointer(&self, space: u32) -> PointerLayout {
        let stated = |space| self.pointers.iter().rev().find(|entry| entry.0 == space).map(|entry| entry.1);
        stated(space).or_else(|| stated(0)).unwrap_or(self.address())
    }

    fn address(&self) -> PointerLayout {
        let width = self.pointer_width;
        PointerLayout { width, align: u64::from(width / 8), index_width: width }
    }

    /// That of a pointer or a vector of them. A target type is as wide as an address.
    fn pointer_of(&self, cx: &Context, ty: Type) -> PointerLayout {
        match cx.type_kind(cx.scalar_type(ty)) {
            TypeKind::Pointer(space) => self.pointer(space),
            _ => self.address(),
        }
    }

    /// Whether any pointer has another width in memory, or wraps at another width, than an address.
    pub fn has_odd_pointers(&self) -> bool {
        self.pointers.iter().any(|(_, pointer)| [pointer.width, pointer.index_width] != [self.pointer_width; 2])
    }

    /// The bits that the indices of a `getelementptr` on the pointer `ty` are cut to.
    pub fn index_width(&self, cx: &Context, ty: Type) -> u32 {
        self.pointer_of(cx, ty).index_width
    }

    /// The width of the target's addresses in bits: 32 or 64. [`DataLayout::bit_size`] gives a pointer's in memory.
    pub fn pointer_width(&self) -> u32 {
        self.pointer_width
    }

    /// The integer type as wide as a pointer.
    pub fn size_type(&self) -> Type {
        if self.pointer_width == 32 { Type::I32 } else { Type::I64 }
    }

    /// The bits of a scalar or vector, without padding. A target type counts as a pointer.
    pub fn bit_size(&self, cx: &Context, ty: Type) -> u64 {
        u64::from(cx.scalar_width(ty).unwrap_or_else(|| self.pointer_of(cx, ty).width))
            * u64::from(cx.lanes(ty).unwrap_or(1))
    }

    /// The bytes that a load or store of `ty` touches.
    pub fn store_size(&self, cx: &Context, ty: Type) -> u64 {
        match cx.type_kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Array(element, length) => self.size(cx, element).saturating_mul(length),
            TypeKind::Struct { .. } => self.struct_layout(cx, ty).size,
            _ => self.bit_size(cx, ty).div_ceil(8),
        }
    }

    /// The distance between elements of an array of `ty`.
    pub fn size(&self, cx: &Context, ty: Type) -> u64 {
        round_up(self.store_size(cx, ty), self.align(cx, ty))
    }

    /// The ABI alignment of `ty`.
    #[inline]
    pub fn align(&self, cx: &Context, ty: Type) -> u64 {
        match COMMON_TYPES.iter().position(|&common| common == ty) {
            Some(position) => self.common[position],
            None => self.find_alignment(cx, ty),
        }
    }

    fn find_alignment(&self, cx: &Context, ty: Type) -> u64 {
        let stated = |letter| self.alignments.iter().rev().filter(move |entry| entry.0 == letter);
        let exact_or_natural = |letter| {
            let bits = self.bit_size(cx, ty);
            stated(letter).find(|entry| entry.1 == bits).map_or(bits.div_ceil(8).next_power_of_two(), |entry| entry.2)
        };
        match cx.type_kind(ty) {
            // The narrowest stated integer that is wide enough, or else the widest.
            TypeKind::Int(width) => stated('i')
                .min_by_key(|entry| (entry.1 < width.into(), entry.1.abs_diff(width.into())))
                .map_or(1, |entry| entry.2),
            TypeKind::Float(_) => exact_or_natural('f'),
            TypeKind::Vector(..) => exact_or_natural('v'),
            TypeKind::Array(element, _) => self.align(cx, element),
            TypeKind::Struct { packed: true, .. } => 1,
            TypeKind::Struct { .. } => self.struct_layout(cx, ty).align.max(self.struct_align),
            _ => self.pointer_of(cx, ty).align,
        }
    }

    /// The offset of member `index` of a struct, array or vector, as `getelementptr` counts it.
    pub fn member_offset(&self, cx: &Context, ty: Type, index: u64) -> u64 {
        match cx.type_kind(ty) {
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => self.size(cx, element).wrapping_mul(index),
            _ => self.struct_layout(cx, ty).offsets.get(index as usize).copied().unwrap_or(0),
        }
    }

    /// The last member of the struct `ty` that starts at or before `offset`.
    pub fn member_at(&self, cx: &Context, ty: Type, offset: u64) -> Option<u64> {
        (self.struct_layout(cx, ty).offsets.partition_point(|&start| start <= offset) as u64).checked_sub(1)
    }

    fn struct_layout(&self, cx: &Context, ty: Type) -> Arc<StructLayout> {
        if let Some(known) = self.structs.read().unwrap_or_else(PoisonError::into_inner).get(&ty) {
            return Arc::clone(known);
        }
        let mut layout = StructLayout { size: 0, align: 1, offsets: Vec::new() };
        if let TypeKind::Struct { fields, packed, .. } = cx.type_kind(ty) {
            for &field in fields {
                let align = if packed { 1 } else { self.align(cx, field) };
                let offset = round_up(layout.size, align);
                layout.offsets.push(offset);
                layout.size = offset.saturating_add(self.size(cx, field));
                layout.align = layout.align.max(align);
            }
        }
        layout.size = round_up(layout.size, layout.align);
        let layout = Arc::new(layout);
        self.structs.write().unwrap_or_else(PoisonError::into_inner).insert(ty, Arc::clone(&layout));
        layout
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

//! Which types the target can keep in memory as they are, and what stands for the others.

use spirula_core::{Attribute, Context, Error, Result, Type, TypeKind};
use spirula_llvm::DataLayout;
use spirula_spv::{Target, capability};

use super::vectors::VectorLengths;

/// The most constituents of one `OpConstantComposite`.
pub(super) const LONGEST_COMPOSITE: u64 = 65_532;

/// How a driver lays out a plain type: each scalar and vector aligned to its size, with three lanes counted as four.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    size: u64,
    align: u64,
    /// The alignment from which on every scalar inside is aligned; the greatest number if that is never sure.
    pub(super) scalar_align: u64,
    /// Whether it holds an array that is too long for one constant.
    pub(super) is_long: bool,
}

pub(super) struct Forms<'a> {
    pub(super) cx: &'a Context,
    pub(super) layout: &'a DataLayout,
    pub(super) target: &'a Target,
    pub(super) lengths: VectorLengths,
    /// The sizes in bytes of the integers that memory can hold, each as a bit.
    integer_sizes: u64,
    has_any_width: bool,
    has_long_composites: bool,
    /// By type index, for the types that there were at the start.
    plain: Vec<Option<Plain>>,
}

impl<'a> Forms<'a> {
    pub(super) fn new(cx: &'a Context, layout: &'a DataLayout, target: &'a Target) -> Forms<'a> {
        // The Vulkan stage builds the accesses that its target lacks from words.
        let sizes = [1, 2, 4, 8].into_iter().filter(|&size| target.is_vulkan() || target.has_int(8 * size));
        let mut forms = Forms {
            cx,
            layout,
            target,
            lengths: VectorLengths::of(target),
            integer_sizes: sizes.sum::<u32>().into(),
            has_any_width: !target.is_vulkan() && target.has_int(24),
            has_long_composites: target.allows_capability(capability::LongCompositesINTEL),
            plain: Vec::new(),
        };
        // A type is interned after its members, so each is worked out once.
        cx.may_have_type(|ty| {
            forms.plain.push(forms.work_out(ty));
            false
        });
        forms
    }

    #[inline(always)]
    pub(super) fn plain(&self, ty: Type) -> Option<Plain> {
        self.plain.get(ty.index()).copied().unwrap_or_else(|| self.work_out(ty))
    }

    fn work_out(&self, ty: Type) -> Option<Plain> {
        let (cx, layout) = (self.cx, self.layout);
        let scalar = |size| Plain { size, align: size, scalar_align: size, is_long: false };
        let plain = match cx.type_kind(ty) {
            TypeKind::Int(width) => self.has_integer(width).then(|| scalar((width / 8).into()))?,
            TypeKind::Float(format) => scalar((format.width() / 8).into()),
            TypeKind::Vector(element, lanes) => {
                let lane = self.plain(element).filter(|_| self.lengths.has(lanes) && !cx.is_pointer(element))?;
                Plain { scalar_align: lane.size, ..scalar(lane.size * u64::from(lanes.next_power_of_two())) }
            }
            TypeKind::Array(element, length) => {
                let element = self.plain(element).filter(|_| length > 0)?;
                let is_long = element.is_long || (length > LONGEST_COMPOSITE && !self.has_long_composites);
                Plain { size: element.size.checked_mul(length)?, is_long, ..element }
            }
            TypeKind::Struct { fields, packed, .. } => {
                let mut whole = Plain { size: 0, ..scalar(1) };
                for (index, &field) in (0..).zip(fields) {
                    let field = self.plain(field)?;
                    let align = if packed { 1 } else { field.align };
                    let offset = whole.size.checked_next_multiple_of(align)?;
                    whole = (offset == layout.member_offset(cx, ty, index)).then_some(Plain {
                        size: offset.checked_add(field.size)?,
                        align: whole.align.max(align),
                        scalar_align: if packed { u64::MAX } else { whole.scalar_align.max(field.scalar_align) },
                        is_long: whole.is_long || field.is_long,
                    })?;
                }
                Plain { size: whole.size.checked_next_multiple_of(whole.align)?, ..whole }
            }
            TypeKind::Pointer(_) => scalar((layout.pointer_width() / 8).into()),
            _ => return Some(scalar((layout.pointer_width() / 8).into())),
        };
        (plain.size == layout.size(cx, ty)).then_some(plain)
    }

    /// Whether memory can hold an integer of `width` bits with a layout that all drivers agree on.
    pub(super) fn has_integer(&self, width: u32) -> bool {
        width.is_power_of_two() && self.integer_sizes & u64::from(width / 8) != 0
    }

    /// Whether one load or store moves a `ty`, if it is aligned well enough. A native integer of an odd width is not
    /// plain, as drivers differ in the padding after it, but they agree on its own bytes.
    #[inline]
    pub(super) fn is_direct(&self, ty: Type) -> bool {
        self.plain(ty).is_some()
            || match self.cx.type_kind(ty) {
                TypeKind::Int(width) => {
                    self.has_integer(width) || (self.has_any_width && !matches!(width, 1 | 8 | 16 | 64))
                }
                TypeKind::Float(_) => true,
                _ => false,
            }
    }

    /// The widest integer in memory that has at most `most` bytes, and its size.
    pub(super) fn widest_integer(&self, most: u64) -> Option<(Type, u64)> {
        let size = [8, 4, 2, 1].into_iter().find(|&size| size <= most && self.integer_sizes & size != 0)?;
        Some((self.cx.int_type(8 * size as u32), size))
    }

    /// The integer of at most 32 bits that `bytes` is a multiple of, and its size.
    pub(super) fn unit_of(&self, bytes: u64) -> Option<(Type, u64)> {
        self.widest_integer(1 << (bytes | 4).trailing_zeros())
    }

    /// A plain type of exactly `size` bytes, which is not zero.
    pub(super) fn blob(&self, size: u64) -> Option<Type> {
        let (unit, unit_size) = self.unit_of(size)?;
        Some(if size == unit_size { unit } else { self.cx.array_type(unit, size / unit_size) })
    }

    /// The bytes of a variable that holds a `ty`: some, and whole words where the target cannot address less.
    pub(super) fn storage_size(&self, ty: Type) -> Result<u64> {
        let size = self.layout.size(self.cx, ty).max(1);
        if size >> (self.layout.pointer_width() - 1) != 0 {
            return Err(Error::limit(format!("`{}` is larger than the address space", self.cx.display_type(ty))));
        }
        Ok(size.next_multiple_of(self.least_align()))
    }

    /// Whether a variable can have the type `ty`.
    #[inline]
    pub(super) fn suits_variable(&self, ty: Type) -> bool {
        self.plain(ty).is_some_and(|plain| plain.align >= self.least_align())
    }

    /// A plain type with room for a `ty`.
    pub(super) fn storage(&self, ty: Type) -> Result<Type> {
        self.blob(self.storage_size(ty)?).ok_or_else(|| Error::internal("no integer divides a variable's size"))
    }

    /// A byte that the target cannot address is reached through its word, which must lie within the variable.
    fn least_align(&self) -> u64 {
        if self.has_integer(8) { 1 } else { 4 }
    }

    /// The alignment that `attributes` state for a `ty`, or else the data layout's.
    pub(super) fn align_of(&self, attributes: Attribute, ty: Type) -> u64 {
        let stated = self.cx.get_int(attributes, "align").and_then(|align| u64::try_from(align).ok());
        stated.unwrap_or_else(|| self.layout.align(self.cx, ty))
    }

    /// The attributes of a variable that held a `ty`, with the alignment that its type no longer implies.
    pub(super) fn with_alignment(&self, attributes: Attribute, ty: Type) -> Attribute {
        let align = self.align_of(attributes, ty).max(self.least_align());
        self.cx.with(attributes, "align", self.cx.int_attribute(align as i64))
    }
}

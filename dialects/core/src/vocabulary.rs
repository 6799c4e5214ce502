//! What generic passes need to know of memory, and the few operations that they must make themselves.

use crate::{Attribute, Builder, Context, Type, Value};

/// The layout of types, and a spelling for the loads, stores and casts that a generic pass leaves behind.
///
/// The `llvm` dialect's `DataLayout` is one. Operations of several dialects may stand side by side, so it serves any
/// dialect that is lowered to that one.
pub trait Vocabulary: Sync {
    /// The bytes that a load or store of `ty` touches.
    fn access_size(&self, cx: &Context, ty: Type) -> u64;

    /// The offset of member `index` of a struct or an array.
    fn offset_of(&self, cx: &Context, ty: Type, index: u64) -> u64;

    /// Whether nothing writes what pointers of this type point to.
    fn is_read_only(&self, cx: &Context, pointer: Type) -> bool;

    /// Whether pointers of these two types may point to the same bytes.
    fn may_overlap(&self, cx: &Context, first: Type, second: Type) -> bool;

    /// Whether a branch with these attributes asks that the loop which it closes is not unrolled.
    fn forbids_unrolling(&self, cx: &Context, attributes: Attribute) -> bool;

    /// The alignment that an operation with these attributes promises for its operand `index`, a pointer to `ty`.
    fn stated_alignment(&self, cx: &Context, attributes: Attribute, index: usize, ty: Type) -> u64;

    /// Makes the callee's own copy of `argument`, if a parameter with these attributes is passed by value. Of what it
    /// builds, the first operation is the [`Allocate`](crate::Interface::Allocate).
    fn copy_argument(&self, builder: &mut Builder<'_>, argument: Value, parameter: Attribute) -> Option<Value>;

    /// Loads the `ty` that lies `offset` bytes after `pointer`, which is aligned to `align`.
    fn load_at(&self, builder: &mut Builder<'_>, ty: Type, pointer: Value, offset: u64, align: u64) -> Value;

    /// Stores `value` at `offset` bytes after `pointer`, which is aligned to `align`.
    fn store_at(&self, builder: &mut Builder<'_>, value: Value, pointer: Value, offset: u64, align: u64);

    /// The bits of the number or vector `value` as a `ty` of the same size.
    fn reinterpret(&self, builder: &mut Builder<'_>, value: Value, ty: Type) -> Value;

    /// Member `index` of a vector, array or struct.
    fn extract(&self, builder: &mut Builder<'_>, whole: Value, index: u32) -> Value;

    /// `whole` with `member` at `index`.
    fn insert(&self, builder: &mut Builder<'_>, whole: Value, index: u32, member: Value) -> Value;
}

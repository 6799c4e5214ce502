//! What a builtin's mangled name says of its parameters, and SPIR-V's types do not: their signs and qualifiers.

use spirula_core::{Type, TypeKind};

use super::Builtins;
use super::mangle::SourceType;
use super::site::{Argument, Site};
use crate::lower::builtins::row::{Builtin, Class};

/// By the start of a row's name, a letter for each parameter that does not simply follow the row's class:
/// `u` unsigned, `l` unsigned if it is the last, `k` a pointer to constants, `K` to unsigned constants, `v` to void.
const PARAMETERS: &[(&str, &str)] = &[
    ("nan", "u"),
    ("shuffle2", "..u"),
    ("shuffle", ".u"),
    ("upsample", ".u"),
    ("bitfield_insert", "..uu"),
    ("bitfield_extract", ".uu"),
    ("vload", "uk"),
    ("vstore", ".u"),
    ("prefetch", "ku"),
    ("printf", "k"),
    ("async_work_group", ".kuu"),
    ("{group}_broadcast", ".uuu"),
    ("sub_group_non_uniform_broadcast", ".u"),
    ("sub_group_shuffle", ".u"),
    ("sub_group_inverse_ballot", "u"),
    ("sub_group_ballot_", "uu"),
    ("sub_group_clustered_rotate", "..u"),
    ("sub_group_clustered_reduce", ".u"),
    ("intel_sub_group_shuffle", ".ll"),
    ("intel_sub_group_block_read", "K"),
    ("intel_sub_group_block_write", "ull"),
    ("intel_sub_group_media_block_write", "...u"),
    ("intel_convert_as_bfloat16", "u"),
    ("enqueue_marker", ".uk"),
    ("capture_event_profiling_info", "..v"),
];

/// How a parameter is declared.
#[derive(Clone, Copy, Default)]
pub(super) struct Parameter {
    pub(super) is_unsigned: bool,
    /// The mangled qualifiers of its pointee.
    pub(super) qualifiers: &'static str,
    pub(super) is_atomic: bool,
    is_void: bool,
}

impl Parameter {
    pub(super) fn unsigned_if(is_unsigned: bool) -> Parameter {
        Parameter { is_unsigned, ..Parameter::default() }
    }

    /// Parameter `position` of `count` of the builtin `row`.
    pub(super) fn of(row: &Builtin, position: usize, count: usize) -> Parameter {
        let letters = PARAMETERS.iter().find(|(start, _)| row.name.starts_with(start)).map_or("", |row| row.1);
        let letter = letters.chars().nth(position).unwrap_or('.');
        Parameter {
            is_unsigned: row.class == Class::Unsigned
                || "uK".contains(letter)
                || letter == 'l' && position + 1 == count,
            qualifiers: if "kK".contains(letter) { "K" } else { "" },
            is_atomic: false,
            is_void: letter == 'v',
        }
    }
}

impl Site<'_, '_> {
    /// The operand at `position` as the argument for `parameter`.
    pub(super) fn operand_as(&self, position: usize, parameter: Parameter, builtins: Builtins) -> Argument {
        let (cx, value) = (self.cx, self.operands[position]);
        let spell = |ty| SourceType::of(cx, ty, parameter.is_unsigned, builtins);
        let TypeKind::Pointer(space) = cx.type_kind(self.type_of(value)) else {
            return (value, spell(self.type_of(value)));
        };
        let pointee = spell(if parameter.is_void { Type::VOID } else { self.pointee(position).unwrap_or(Type::I8) });
        (value, if parameter.is_atomic { pointee.atomic() } else { pointee }.pointed_to(space, parameter.qualifiers))
    }
}

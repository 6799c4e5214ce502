//! The `__spirv_*` builtins of the Khronos translator, which can stand for any instruction.

use spirula_core::{Attribute, Error, OpKind, Result, Type, Value};
use spirula_spv::grammar::{Instruction, InstructionSet};
use spirula_spv::{self as spv, decoration, image_operands, ocl};

use super::Builtins;
use super::mangle::{SourceType, number_name};
use super::signatures::Parameter;
use super::site::{CONVERSIONS, Raised, Site};
use crate::lower::builtins::handles::{self, SAMPLER};
use crate::lower::builtins::names::ROUNDINGS;
use crate::lower::builtins::row::Class;
use crate::lower::builtins::table::BUILTINS;

/// Like a conversion's, the operands of these leave the result's type open, so that the name must state it.
#[rustfmt::skip]
const OPEN_RESULTS: &[OpKind] = &[
    ocl::vloadn, ocl::vload_half, ocl::vload_halfn, ocl::vloada_halfn, spv::ImageRead, spv::ImageSampleExplicitLod,
    spv::ImageQuerySize, spv::ImageQuerySizeLod, spv::ReadClockKHR, spv::SubgroupBlockReadINTEL,
    spv::SubgroupImageBlockReadINTEL, spv::SubgroupImageMediaBlockReadINTEL, spv::SDot, spv::UDot, spv::SUDot,
    spv::SDotAccSat, spv::UDotAccSat, spv::SUDotAccSat,
];

impl Site<'_, '_> {
    /// Whether the operation's image operands say that its texels are unsigned.
    pub(super) fn has_unsigned_texels(&self) -> bool {
        let position = match self.kind {
            spv::ImageRead | spv::ImageSampleExplicitLod => 2,
            spv::ImageWrite => 3,
            _ => return false,
        };
        self.operands.get(position).and_then(|&mask| self.word(mask)).unwrap_or(0) & image_operands::ZeroExtend != 0
    }

    /// Whether a conversion takes unsigned integers, and whether it gives them.
    pub(super) fn conversion_signs(&self) -> (bool, bool) {
        let from = matches!(self.kind, spv::UConvert | spv::ConvertUToF | spv::SatConvertUToS);
        (from, matches!(self.kind, spv::UConvert | spv::ConvertFToU | spv::SatConvertSToU))
    }

    /// The end of a conversion's name: `_sat_rtz`.
    pub(super) fn conversion_suffixes(&self, is_saturated: bool) -> String {
        let is_saturated = is_saturated || self.decoration(decoration::SaturatedConversion).is_some();
        let rounding = ROUNDINGS.iter().find(|row| Some(row.1) == self.decoration(decoration::FPRoundingMode));
        [if is_saturated { "_sat" } else { "" }, rounding.map_or("", |row| row.0)].concat()
    }
}

pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Raised> {
    let (cx, kind) = (site.cx, site.kind);
    let (set, instruction) = match Instruction::of(kind) {
        Some(found @ (InstructionSet::Core | InstructionSet::OpenCl, _)) => found,
        _ => return Err(Error::unsupported(format!("`{}` has no form in LLVM IR", cx.info(kind).name()))),
    };
    match (kind, &site.operands[..]) {
        (spv::SpecConstant, &[default]) => return specialization_constant(site, default),
        (spv::ConstantSampler, &[addressing, is_normalized, filter]) => {
            let [addressing, is_normalized, filter] =
                [addressing, is_normalized, filter].map(|word| site.word(word).unwrap_or(0));
            let bits = [cx.literal(u32::from(is_normalized != 0) | addressing << 1 | 0x10 << (filter & 1))];
            let ty = site.function_type(handles::plain(cx, SAMPLER), &bits);
            return site.call_symbol("__translate_sampler_initializer", ty, &bits);
        }
        _ => {}
    }
    let mut name = ["__spirv_", if set == InstructionSet::OpenCl { "ocl_" } else { "" }, instruction.name()].concat();
    let (takes_unsigned, gives_unsigned) = site.conversion_signs();
    let is_unsigned = gives_unsigned || site.has_unsigned_texels() || matches!(kind, spv::UDot | spv::UDotAccSat);
    if let Some(result) = number_name(cx, site.result, is_unsigned)
        .filter(|_| OPEN_RESULTS.contains(&kind) || CONVERSIONS.contains(&kind))
    {
        name = format!("{name}_R{result}");
    }
    if CONVERSIONS.contains(&kind) {
        name += &site.conversion_suffixes(false);
    }
    let (row, count) = (BUILTINS.iter().find(|row| row.op == kind), site.operands.len());
    let arguments = (0..count).map(|position| {
        // Scopes, semantics and literals stand between an instruction's pointer and its value, and are signed.
        let is_data = position + 1 == count || cx.is_pointer(site.type_of(site.operands[position]));
        let parameter = match row {
            Some(row) if set == InstructionSet::OpenCl => Parameter::of(row, position, count),
            Some(row) if row.class == Class::Unsigned => Parameter::unsigned_if(is_data),
            _ => Parameter::unsigned_if(takes_unsigned || kind == spv::ImageWrite && position == 2 && is_unsigned),
        };
        site.operand_as(position, parameter, Builtins::Spirv)
    });
    site.call(&name, site.result, arguments.collect())
}

fn specialization_constant(site: &mut Site<'_, '_>, default: Value) -> Result<Raised> {
    let Some(id) = site.decoration(decoration::SpecId) else { return Ok(Some(default)) };
    // The id is an argument, so it must not be attached as well.
    site.builder.body.set_attributes(site.op, Attribute::EMPTY);
    let arguments = [(site.cx.literal(id), Type::I32), (default, site.result)];
    let arguments = arguments.map(|(value, ty)| (value, SourceType::of(site.cx, ty, false, Builtins::Spirv)));
    site.call("__spirv_SpecConstant", site.result, arguments.into())
}

//! OpenCL's builtin variables, in terms of Vulkan's, which have 32 bits.

use spirula_core::{Attribute, Body, Context, Error, Global, Module, Op, Result, Type, TypeKind};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, built_in, decoration, ocl, storage_class};

use super::{Interface, declare, spec_constant};
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, rewrite_ops};

/// The variables that Vulkan has too, each with its number of lanes.
const SHARED: &[(u32, u32)] = &[
    (built_in::GlobalInvocationId, 3),
    (built_in::LocalInvocationId, 3),
    (built_in::WorkgroupId, 3),
    (built_in::NumWorkgroups, 3),
    (built_in::LocalInvocationIndex, 1),
    (built_in::NumSubgroups, 1),
    (built_in::SubgroupId, 1),
    (built_in::SubgroupLocalInvocationId, 1),
    (built_in::SubgroupEqMask, 4),
    (built_in::SubgroupGeMask, 4),
    (built_in::SubgroupGtMask, 4),
    (built_in::SubgroupLeMask, 4),
    (built_in::SubgroupLtMask, 4),
];

/// Which of OpenCL's builtin variables `global` is.
pub(super) fn built_in_of(cx: &Context, global: &Global) -> Option<u32> {
    let words = spv::find_decoration(cx, global.attributes, decoration::BuiltIn)?;
    let is_lowered = matches!(cx.type_kind(global.pointer_type), TypeKind::TypedPointer(..));
    cx.as_int(*words.first()?).filter(|_| !is_lowered).map(|number| number as u32)
}

/// Whether `global` is a builtin variable whose value may come from a kernel's own specialisation constants.
pub(in crate::vulkan) fn depends_on_kernel(cx: &Context, global: &Global) -> bool {
    built_in_of(cx, global).is_some_and(|wanted| !SHARED.iter().any(|row| row.0 == wanted))
}

/// The builtin variable that `op` loads.
#[inline]
pub(super) fn loaded_built_in(module: &Module, body: &Body, op: Op) -> Option<u32> {
    let (cx, llvm::Load) = (module.context(), body.kind(op)) else { return None };
    built_in_of(cx, module.global(cx.symbol(body.operands(op)[0])?)?)
}

pub(super) fn lower(interface: &mut Interface<'_>, body: &mut Body) -> Result<()> {
    let cx = interface.cx;
    if body.root_ops().all(|op| loaded_built_in(interface.module, body, op).is_none()) {
        return Ok(());
    }
    rewrite_ops(cx, body, |builder, op| {
        let Some(wanted) = loaded_built_in(interface.module, builder.body, op) else { return Ok(Rewrite::Keep) };
        let ty = builder.body.result_type(op);
        with_code(builder, |code| {
            let value =
                compute(interface, code, wanted, cx.scalar_type(ty))?.convert(spv::UConvert, cx.scalar_type(ty));
            if value.ty != ty {
                return Err(Error::invalid("the builtin variable has the wrong number of lanes"));
            }
            Ok(Rewrite::Replace(value.value))
        })
    })
}

/// The builtin `wanted`, with lanes of 32 bits or of `size_type`.
pub(super) fn compute<'c>(
    interface: &mut Interface<'_>,
    code: Code<'c>,
    wanted: u32,
    size_type: Type,
) -> Result<Term<'c>> {
    let [x, y, z] = interface.work_group_size.map(|size| code.term(size));
    let offset = interface.offset_ids.map(|ids| ids.map(|id| code.term(spec_constant(code.cx, id, 0))));
    let offset = || Some(code.vector(offset?).convert(spv::UConvert, size_type));
    let mut load = |variable, lanes| load(interface, code, variable, lanes);
    Ok(match wanted {
        built_in::WorkgroupSize | built_in::EnqueuedWorkgroupSize => code.vector([x, y, z]),
        built_in::GlobalSize => load(built_in::NumWorkgroups, 3)? * code.vector([x, y, z]),
        built_in::GlobalOffset => offset().unwrap_or(code.int(code.cx.vector_type(size_type, 3), 0)),
        built_in::GlobalInvocationId => {
            let id = load(wanted, 3)?.convert(spv::UConvert, size_type);
            offset().map_or(id, |offset| id + offset)
        }
        built_in::GlobalLinearId => {
            let id = load(built_in::GlobalInvocationId, 3)?.convert(spv::UConvert, size_type);
            let size = (load(built_in::NumWorkgroups, 3)? * code.vector([x, y, z])).convert(spv::UConvert, size_type);
            (id.member(2) * size.member(1) + id.member(1)) * size.member(0) + id.member(0)
        }
        built_in::SubgroupMaxSize => load(built_in::SubgroupSize, 1)?,
        // OpenCL's last sub-group may be smaller than the others.
        built_in::SubgroupSize => {
            let most = load(built_in::SubgroupSize, 1)?;
            most.combine(ocl::u_min, x * y * z - load(built_in::SubgroupId, 1)? * most)
        }
        built_in::NumEnqueuedSubgroups => load(built_in::NumSubgroups, 1)?,
        built_in::WorkDim => code.term(interface.ask_host("work_dimensions", None)),
        _ => match SHARED.iter().find(|row| row.0 == wanted) {
            Some(&(variable, lanes)) => load(variable, lanes)?,
            None => return Err(Error::unsupported(format!("a compute shader has no builtin `{}`", name_of(wanted)))),
        },
    })
}

fn name_of(variable: u32) -> &'static str {
    built_in::ENUMERATION.get(variable).map_or("", |enumerant| enumerant.name)
}

pub(super) fn load<'c>(interface: &mut Interface<'_>, code: Code<'c>, variable: u32, lanes: u32) -> Result<Term<'c>> {
    let cx = code.cx;
    let ty = if lanes == 1 { Type::I32 } else { cx.vector_type(Type::I32, lanes) };
    let name = cx.name(&format!("vulkan.{}", name_of(variable)));
    let address = match interface.module.global(name) {
        Some(global) => global.address(cx),
        None => {
            let attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::BuiltIn, variable]);
            declare(interface.module, name, storage_class::Input, ty, attributes)?
        }
    };
    Ok(code.op(spv::Load, ty, &[address]))
}

//! Gives handles their types where the input has bare pointers, as LLVM makes of `%opencl.image2d_ro_t addrspace(1)*`,
//! or the `i32` samplers of SPIR 1.2.
//!
//! ```text
//! define void @k(ptr addrspace(1) %image)              func @k(%image: !spirv.Image<void, 1, 0, 0, 0, 0, 0, 0>)
//!   call @_Z15get_image_width14ocl_image2d_ro(%image)
//! ```
//!
//! Mangled names, `kernel_arg_*` metadata and the builtins' own signatures say which values are handles. The types
//! spread from those through memory, calls, returns and block arguments.

mod classes;
mod retype;

use spirula_core::{Body, Context, Function, Module, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv};

use self::classes::{Classes, Step};
use super::Callees;
use super::callee::Callee;
use super::demangle::{Signature, demangle};
use super::handles::{self, Hint};

/// That parameter `position` leads to a handle through so many pointers. The result comes after the parameters.
#[derive(Clone, Copy)]
struct Clue {
    position: usize,
    indirections: u32,
    hint: Hint,
}

pub(super) fn recover_handles(module: &mut Module, layout: &DataLayout, callees: &Callees<'_>) -> Result<()> {
    let cx = module.context().clone();
    let clues: Vec<Vec<Clue>> = module.functions().iter().map(|function| clues(&cx, function, callees)).collect();
    if clues.iter().flatten().all(|clue| clue.indirections > 0) {
        return Ok(());
    }
    let mut analysis = Analysis::new(&cx, module);
    let mut sampled_images = Vec::new();
    for (index, function) in module.functions().iter().enumerate() {
        let mut walk = Walk { analysis: &mut analysis, module, layout, callees, clues: &clues, index };
        walk.function(&mut sampled_images).map_err(|error| error.in_symbol(cx.text(function.name)))?;
    }
    for (image, sampled) in sampled_images {
        if let Some(image) = analysis.classes.handle(image) {
            analysis.classes.suggest(sampled, Hint::exact(handles::sampled_image(&cx, image)))?;
        }
    }
    retype::apply(module, &mut analysis)
}

/// What is said of those parameters and that result of `function` whose types do not say it themselves.
fn clues(cx: &Context, function: &Function, callees: &Callees<'_>) -> Vec<Clue> {
    let (result, parameters) = cx.signature(function.ty);
    let mut clues = Vec::new();
    let mut add = |position: usize, indirections, hint: Hint| {
        let ty = parameters.get(position).copied().unwrap_or(result);
        if may_stand_for(cx, ty, hint.ty) {
            clues.push(Clue { position, indirections, hint });
        }
    };
    let metadata = cx.get(function.attributes, "llvm.metadata").filter(|_| function.is_kernel);
    // A struct may have the name of a handle that its version of OpenCL C does not have.
    let is_struct = |position: usize| cx.get(function.parameter_attributes(cx, position), "byval").is_some();
    for position in (0..parameters.len()).filter(|&position| metadata.is_some() && !is_struct(position)) {
        if let Some(hint) = metadata.and_then(|metadata| handles::from_metadata(cx, metadata, position)) {
            add(position, 0, hint);
        }
    }
    let mut add_mangled = |signature: &Signature<'_>| {
        let first = usize::from(cx.get(function.parameter_attributes(cx, 0), "sret").is_some());
        if first + signature.parameters.len() == parameters.len() {
            let types = signature.parameters.iter().chain(&signature.result).enumerate();
            for (position, (hint, indirections)) in
                types.filter_map(|(position, &ty)| Some((position, handles::from_mangled(cx, ty)?)))
            {
                add(first + position, indirections, hint);
            }
        }
    };
    let text = cx.text(function.name);
    match callees.get(&function.name) {
        Some(callee) => {
            add_mangled(&callee.signature);
            instruction_clues(cx, function, callee, &mut add);
        }
        None if text.contains("ocl_") || text.contains("__spirv_") => add_mangled(&demangle(text)),
        None => {}
    }
    clues
}

/// The handles that no mangled name tells: results, and the arguments of clang's helpers.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
fn instruction_clues(cx: &Context, function: &Function, callee: &Callee<'_>, add: &mut impl FnMut(usize, u32, Hint)) {
    use spv::*;
    let Some(kind): Option<OpKind> = callee.meaning.op() else { return };
    let parameters = cx.signature(function.ty).1;
    let plain = |name| Hint::exact(handles::plain(cx, name));
    let result = match kind {
        ConstantSampler | ConvertHandleToSamplerINTEL => Some(handles::SAMPLER),
        GroupAsyncCopy => Some(handles::EVENT),
        CreateUserEvent => Some(handles::DEVICE_EVENT),
        GetDefaultQueue => Some(handles::QUEUE),
        ReserveReadPipePackets | ReserveWritePipePackets | GroupReserveReadPipePackets
        | GroupReserveWritePipePackets => Some(handles::RESERVE_ID),
        _ => None,
    };
    result.into_iter().for_each(|name| add(parameters.len(), 0, plain(name)));
    if let Some(&image) = parameters.first().filter(|&&ty| kind == SampledImage && !cx.is_pointer(ty)) {
        add(parameters.len(), 0, Hint::exact(handles::sampled_image(cx, image)));
    }
    if kind == EnqueueKernel && !parameters.is_empty() {
        add(0, 0, plain(handles::QUEUE));
    }
    let name = cx.info(kind).name();
    let is_handle = |ty: &Type| matches!(cx.type_kind(*ty), TypeKind::Pointer(_) | TypeKind::Dialect(..));
    if let Some(pipe) = parameters.iter().position(is_handle).filter(|_| name.contains("Pipe") && !name.contains("Storage")) {
        let is_written = name.contains("Write") || callee.signature.name.ends_with("_wo");
        let access = if is_written { access_qualifier::WriteOnly } else { access_qualifier::ReadOnly };
        add(pipe, 0, Hint { ty: handles::pipe(cx, access), is_vague: matches!(kind, GetNumPipePackets | GetMaxPipePackets) });
        if (name.contains("Reserved") || name.contains("Commit")) && pipe + 1 < parameters.len() {
            add(pipe + 1, 0, plain(handles::RESERVE_ID));
        }
    }
}

/// Whether a value of `ty` can be a `handle` in disguise.
fn may_stand_for(cx: &Context, ty: Type, handle: Type) -> bool {
    cx.is_pointer(ty) || ty == Type::I32 && handle == handles::plain(cx, handles::SAMPLER)
}

/// A class for each global, and for each parameter, result and value of each function.
struct Analysis<'a> {
    cx: &'a Context,
    classes: Classes,
    first_global: usize,
    /// For each function, where its parameters and result start, and where its values do.
    firsts: Vec<(usize, usize)>,
}

impl<'a> Analysis<'a> {
    fn new(cx: &'a Context, module: &Module) -> Self {
        let mut classes = Classes::default();
        let first_global = classes.add(module.globals().len());
        let firsts = module.functions().iter().map(|function| {
            let values = function.body.as_ref().map_or(0, Body::value_count);
            (classes.add(cx.signature(function.ty).1.len() + 1), classes.add(values))
        });
        Analysis { cx, firsts: firsts.collect(), classes, first_global }
    }

    /// The class of a value of the function at `index`. Any constant but an address takes the type of its place.
    fn class(&self, module: &Module, index: usize, value: Value) -> Option<usize> {
        match value.local_index() {
            Some(local) => Some(self.firsts[index].1 + local),
            None => Some(self.first_global + module.global_index(self.cx.symbol(value)?)?),
        }
    }
}

/// Joins the classes of the values that the function at `index` copies to one another.
struct Walk<'a, 'b> {
    analysis: &'a mut Analysis<'b>,
    module: &'a Module,
    layout: &'a DataLayout,
    callees: &'a Callees<'a>,
    clues: &'a [Vec<Clue>],
    index: usize,
}

impl Walk<'_, '_> {
    fn class(&self, body: &Body, value: Value) -> Option<usize> {
        let (cx, class) = (self.analysis.cx, self.analysis.class(self.module, self.index, value));
        let ty = body.type_of(cx, value);
        class.filter(|_| cx.is_pointer(ty) || ty == Type::I32)
    }

    fn join(&mut self, first: Option<usize>, second: Option<usize>) -> Result<()> {
        first.zip(second).map_or(Ok(()), |(first, second)| self.analysis.classes.join(first, second))
    }

    fn suggest(&mut self, class: Option<usize>, clue: Clue) -> Result<()> {
        let classes = &mut self.analysis.classes;
        let handle = class.map(|class| (0..clue.indirections).fold(class, |at, _| classes.follow(at, Step::Content)));
        handle.map_or(Ok(()), |handle| classes.suggest(handle, clue.hint))
    }

    /// Also lists the classes of the image and the result of each `__spirv_SampledImage`.
    fn function(&mut self, sampled_images: &mut Vec<(usize, usize)>) -> Result<()> {
        let (cx, function) = (self.analysis.cx, &self.module.functions()[self.index]);
        let first = self.analysis.firsts[self.index].0;
        for &clue in &self.clues[self.index] {
            self.suggest(Some(first + clue.position), clue)?;
        }
        let Some(body) = &function.body else { return Ok(()) };
        for (position, &parameter) in body.parameters().iter().enumerate() {
            self.join(Some(first + position), self.class(body, parameter))?;
        }
        for op in body.all_ops() {
            self.op(body, op, sampled_images).map_err(|error| error.at_op(cx, body, op))?;
        }
        Ok(())
    }

    fn op(&mut self, body: &Body, op: Op, sampled_images: &mut Vec<(usize, usize)>) -> Result<()> {
        let cx = self.analysis.cx;
        let result = body.result(op).and_then(|result| self.class(body, result));
        for edge in body.edges(op) {
            for (&passed, &argument) in edge.arguments.iter().zip(body.arguments(edge.target)) {
                self.join(self.class(body, passed), self.class(body, argument))?;
            }
        }
        match (body.kind(op), body.operands(op)) {
            (llvm::Load, &[pointer]) => self.access(body, pointer, body.first_result(op)),
            (llvm::Store, &[pointer, value]) => self.access(body, pointer, value),
            (llvm::AddrSpaceCast | llvm::Bitcast | llvm::Freeze | llvm::Select, operands) => {
                operands.iter().try_for_each(|&operand| self.join(self.class(body, operand), result))
            }
            (llvm::GetElementPtr, &[base, ..]) => {
                let moved = self.class(body, base).map(|base| match self.field_offset(body, op) {
                    Some(offset @ 1..) => self.analysis.classes.follow(base, Step::Offset(offset)),
                    _ => base,
                });
                self.join(moved, result)
            }
            (llvm::Return, &[value]) => {
                let parameters = cx.signature(self.module.functions()[self.index].ty).1.len();
                self.join(Some(self.analysis.firsts[self.index].0 + parameters), self.class(body, value))
            }
            (llvm::Call, &[address, ref arguments @ ..]) => {
                let Some(index) = cx.symbol(address).and_then(|name| self.module.function_index(name)) else {
                    return Ok(());
                };
                let function = &self.module.functions()[index];
                if arguments.len() != cx.signature(function.ty).1.len() {
                    return Ok(());
                }
                let passed: Vec<_> = arguments.iter().map(|&value| self.class(body, value)).chain([result]).collect();
                // One declaration of a builtin serves handles of several types, so its calls stay apart.
                let Some(builtin) = self.callees.get(&function.name) else {
                    let formal = self.analysis.firsts[index].0..;
                    return formal.zip(passed).try_for_each(|(formal, actual)| self.join(Some(formal), actual));
                };
                if builtin.meaning.op() == Some(spv::SampledImage) {
                    sampled_images.extend(passed[0].zip(result));
                }
                self.clues[index].iter().try_for_each(|&clue| self.suggest(passed[clue.position], clue))
            }
            _ => Ok(()),
        }
    }

    fn access(&mut self, body: &Body, pointer: Value, value: Value) -> Result<()> {
        let (Some(address), Some(class)) = (self.class(body, pointer), self.class(body, value)) else { return Ok(()) };
        // A sampler is larger than an `i32`, so it can take the place of one only in a variable of its own.
        if body.type_of(self.analysis.cx, value) == Type::I32 && !retype::is_alloca(body, pointer) {
            return Ok(());
        }
        let content = self.analysis.classes.follow(address, Step::Content);
        self.analysis.classes.join(content, class)
    }

    /// The bytes that a `getelementptr` moves within structs. The elements of an array are all alike, but for bytes,
    /// which is how optimised code steps to a field.
    fn field_offset(&self, body: &Body, op: Op) -> Option<u64> {
        let cx = self.analysis.cx;
        let mut ty = cx.get_type(body.attributes(op), "element")?;
        let (&first, indices) = body.operands(op)[1..].split_first()?;
        let mut offset = if ty == Type::I8 { cx.bits(first)? } else { 0 };
        for &index in indices {
            let member = if matches!(cx.type_kind(ty), TypeKind::Struct { .. }) { cx.bits(index)? } else { 0 };
            offset = offset.wrapping_add(self.layout.member_offset(cx, ty, member));
            ty = cx.member_type(ty, member)?;
        }
        Some(offset)
    }
}

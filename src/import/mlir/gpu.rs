//! The operations of the `gpu` dialect that MLIR's own passes cannot lower for SPIR-V.
//!
//! They are hidden from those passes as intrinsics called `gpu.…`, which the pass `lower-gpu-operations` expands.
//!
//! ```text
//! %sum = gpu.subgroup_reduce add %x cluster(size = 4)   ⇒   llvm.intrinsic(%x, 0, 4, 1) {name = "gpu.subgroup_reduce.add"}
//! ```

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Error, Result};

use super::handles::{self, Operation, Value};
use super::operations::{Imported, Operands};
use super::session::Session;
use super::symbols::{is_kernel, symbol_name};
use super::{Importer, malformed};

/// A declared array of no bytes in work-group memory stands for the memory that the host adds, as it does in CUDA.
const DYNAMIC_MEMORY: &str = "gpu.dynamic_shared_memory";

/// What SPIR-V's compute stage has no form for, by how the names start.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("gpu.cluster_", "a cluster of work-groups"),
    ("gpu.subgroup_mma_", "a matrix unit"),
    ("gpu.warp_execute_on_lane_0", "code that is not yet distributed over lanes"),
];

/// Moves the body of each `gpu.launch` of a host function to a kernel in a `gpu.module` of its own.
pub(super) fn outline_launches<'s>(session: &'s Session, top: Operation<'s>) -> Result<()> {
    let is_module = |child: &Operation<'_>| child.name() == "gpu.module";
    let launches = |function: Operation<'_>| function.descendants().iter().any(|inner| inner.name() == "gpu.launch");
    if !top.children().any(|child| !is_module(&child) && child.name() != "llvm.mlir.global" && launches(child)) {
        return Ok(());
    }
    let written: FxHashSet<_> = top.children().filter(is_module).collect();
    session.run("gpu-launch-sink-index-computations,gpu-kernel-outlining", top)?;
    let mut kernel_names = FxHashSet::default();
    for module in top.children().filter(|child| is_module(child) && !written.contains(child)) {
        for symbol in module.children() {
            if !is_kernel(symbol) {
                // It is a copy, of which other modules may have their own.
                symbol.set_attribute("sym_visibility", session.attribute("\"private\"")?);
            } else if !kernel_names.insert(symbol_name(symbol)) {
                // The kernels of one function have one name, and only their modules' names differ.
                symbol.set_attribute("sym_name", module.attribute("sym_name").ok_or_else(|| malformed("name"))?);
            }
        }
    }
    Ok(())
}

/// Hides the operations of `unit` that this module is about from MLIR's passes.
pub(super) fn keep_for_lowering<'s>(session: &'s Session, unit: Operation<'s>) -> Result<()> {
    let mut keeper = Keeper { session, outlined_count: 0, has_dynamic_memory: false };
    for function in unit.children().collect::<Vec<_>>() {
        // Every work item runs these.
        let first_block = function.regions().flat_map(handles::Region::blocks).take(is_kernel(function).into());
        let uniform: FxHashSet<_> = first_block.flat_map(handles::Block::operations).collect();
        // Inner operations come first, because the outer ones give their regions away.
        for operation in function.descendants().into_iter().rev().filter(|inner| inner.name().starts_with("gpu.")) {
            let is_uniform = operation.has("uniform") || uniform.contains(&operation);
            keeper.keep(function, operation, is_uniform)?;
        }
    }
    Ok(())
}

struct Keeper<'s> {
    session: &'s Session,
    outlined_count: usize,
    has_dynamic_memory: bool,
}

/// The last word of an enumeration's attribute, such as `#gpu<shuffle_mode xor>`.
fn keyword(operation: Operation<'_>, key: &str) -> Option<String> {
    Some(operation.attribute(key)?.printed().trim_end_matches('>').rsplit([' ', '<']).next()?.to_owned())
}

impl<'s> Keeper<'s> {
    fn keep(&mut self, function: Operation<'s>, operation: Operation<'s>, is_uniform: bool) -> Result<()> {
        let word = |key| keyword(operation, key).ok_or_else(|| malformed(key));
        let number = |key, absent| operation.number(key).unwrap_or(absent);
        match operation.name() {
            "gpu.shuffle" => self.shuffle(operation, &word("mode")?, &[])?,
            "gpu.rotate" => self.shuffle(operation, "rotate", &[number("offset", 0), number("width", 1)])?,
            "gpu.subgroup_reduce" => {
                let immediates = [is_uniform.into(), number("cluster_size", 0), number("cluster_stride", 1)];
                let name = format!("llvm.intr.gpu.subgroup_reduce.{}", word("op")?);
                self.add_immediates(operation.rename(&name), &immediates)?;
            }
            "gpu.subgroup_broadcast" => {
                operation.rename(&format!("llvm.intr.gpu.subgroup_broadcast.{}", word("broadcast_type")?));
            }
            "gpu.all_reduce" if operation.has("op") => {
                operation.rename(&format!("llvm.intr.gpu.all_reduce.{}", word("op")?));
            }
            "gpu.all_reduce" => self.outline_region(function, operation)?,
            "gpu.printf" => {
                let format = operation.attribute("format").ok_or_else(|| malformed("format"))?;
                operation.rename("llvm.intr.gpu.printf").set_attribute("format", format);
            }
            DYNAMIC_MEMORY => self.dynamic_memory(function, operation)?,
            name => {
                if let Some((_, what)) = UNSUPPORTED.iter().find(|row| name.starts_with(row.0)) {
                    let error = Error::unsupported(format!("`{name}` is for {what}, which is not supported"));
                    return Err(self.session.blame(error, operation));
                }
            }
        }
        Ok(())
    }

    fn add_immediates(&self, intrinsic: Operation<'s>, numbers: &[i64]) -> Result<Operation<'s>> {
        Ok(intrinsic.with("immediates", self.session.attribute(&format!("{numbers:?}"))?))
    }

    /// An intrinsic has one result, so one gives the value and another whether it is valid.
    fn shuffle(&self, shuffle: Operation<'s>, mode: &str, immediates: &[i64]) -> Result<()> {
        let operands: Vec<_> = shuffle.operands().collect();
        let mut results = Vec::new();
        for (result, (stem, first)) in shuffle.results().zip([("shuffle", 0), ("shuffle_is_valid", 1)]) {
            let intrinsic =
                shuffle.precede(&format!("llvm.intr.gpu.{stem}.{mode}"), &operands[first..], &[result.ty()]);
            results.extend(self.add_immediates(intrinsic, immediates)?.results());
        }
        shuffle.replace_with(results);
        Ok(())
    }

    /// Makes a function, before `function`, of the region that combines two values.
    fn outline_region(&mut self, function: Operation<'s>, reduction: Operation<'s>) -> Result<()> {
        let session = self.session;
        let ty = reduction.results().next().ok_or_else(|| malformed("result"))?.ty().printed();
        let name = format!("\"gpu.all_reduce.{}\"", self.outlined_count);
        self.outlined_count += 1;
        let combination = reduction.hand_over("func.func");
        function.put_before(combination);
        combination
            .with("sym_name", session.attribute(&name)?)
            .with("sym_visibility", session.attribute("\"private\"")?)
            .with("function_type", session.attribute(&format!("({ty}, {ty}) -> {ty}"))?);
        for exit in combination.children().filter(|inner| inner.name() == "gpu.yield").collect::<Vec<_>>() {
            exit.rename("func.return");
        }
        reduction.rename("llvm.intr.gpu.all_reduce.call").set_attribute("function", session.attribute(&name)?);
        Ok(())
    }

    fn dynamic_memory(&mut self, function: Operation<'s>, operation: Operation<'s>) -> Result<()> {
        let session = self.session;
        let memory = operation.results().next().ok_or_else(|| malformed("result"))?;
        if let Some(query) = memory.users().find(|user| user.name() == "memref.dim") {
            let error = Error::unsupported("a kernel cannot ask for the size of its dynamic shared memory");
            return Err(session.blame(error.with_help("pass the size as an argument"), query));
        }
        let empty = session.attribute(&memory.ty().printed().replacen('?', "0", 1))?;
        if !std::mem::replace(&mut self.has_dynamic_memory, true) {
            function
                .precede("memref.global", &[], &[])
                .with("sym_name", session.attribute(&format!("\"{DYNAMIC_MEMORY}\""))?)
                .with("type", empty);
        }
        let global = operation.precede("memref.get_global", &[], empty.as_type().as_slice());
        global.set_attribute("name", session.attribute(&format!("@\"{DYNAMIC_MEMORY}\""))?);
        let bytes: Vec<Value<'s>> = global.results().collect();
        operation.replace_with(operation.precede("memref.cast", &bytes, &[memory.ty()]).results());
        Ok(())
    }
}

impl<'s> Importer<'_, 's> {
    /// An intrinsic that [`keep_for_lowering`] made. Its numbers and its function follow its operands.
    pub(super) fn gpu_operation(
        &mut self,
        operation: Operation<'s>,
        stem: &str,
        mut operands: Operands,
    ) -> Result<Imported> {
        let cx = self.cx;
        let immediates = operation.attribute("immediates").and_then(handles::Attribute::items).unwrap_or_default();
        operands.extend(immediates.iter().filter_map(|number| Some(cx.literal(number.integer()? as u32))));
        if let Some(name) = operation.attribute("function").and_then(handles::Attribute::bytes) {
            operands.push(self.symbol(name)?);
        }
        let format = operation.attribute("format").and_then(handles::Attribute::text);
        let attributes = format.map_or(Attribute::EMPTY, |text| cx.dictionary(&[("format", cx.str_attribute(&text))]));
        Ok(self.intrinsic(operation, stem, attributes, operands))
    }
}

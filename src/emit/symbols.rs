//! Globals, linkage and entry points.

use rustc_hash::FxHashSet;
use spirula_core::{Error, Function, Global, Linkage, Name, Result, TypeKind, Value};
use spirula_passes::requirements::Origin;
use spirula_passes::{Note, NoteKind};
use spirula_spv::{self as spv, Version, decoration, execution_mode, execution_model, linkage_type, storage_class};

use super::Emitter;
use super::reach::Reach;
use super::validation::Subject;
use super::writer::{Id, Section, string_words};

impl<'a> Emitter<'a> {
    /// The id of a function, or of a global that is already declared.
    pub(super) fn symbol(&mut self, name: Name) -> Result<Id> {
        if !self.symbols.contains_key(&name) && self.module.function(name).is_none() {
            let name = self.cx.text(name);
            return Err(Error::unsupported(format!(
                "the initializer of `@{name}` leads back to its own address, and a SPIR-V constant cannot refer forward"
            ))
            .with_help("store the address when a kernel starts"));
        }
        Ok(*self.symbols.entry(name).or_insert_with(|| self.writer.new_id()))
    }

    /// Declares each global after those whose addresses its initializer holds.
    pub(super) fn globals(&mut self) -> Result<()> {
        let (cx, module) = (self.cx, self.module);
        let mut pending: Vec<(Value, bool)> =
            module.globals().iter().rev().map(|global| (global.address(cx), false)).collect();
        let mut seen = FxHashSet::default();
        while let Some((constant, is_ready)) = pending.pop() {
            match cx.symbol(constant).and_then(|name| module.global(name)) {
                Some(global) if is_ready => {
                    self.global(global)
                        .map_err(|error| error.at_location(cx, global.location).in_symbol(cx.text(global.name)))?;
                }
                _ if !seen.insert(constant) => {}
                Some(global) => {
                    pending.extend([(constant, true)].into_iter().chain(global.initializer.map(|value| (value, false))))
                }
                None => {
                    let inner = cx.constant_operands(constant).iter().rev().filter(|&&each| cx.bits(each).is_none());
                    pending.extend(inner.map(|&each| (each, false)));
                }
            }
        }
        Ok(())
    }

    fn global(&mut self, global: &Global) -> Result<()> {
        self.requirements.origin = Origin::Symbol(global.name);
        let mut words = vec![self.ty(global.pointer_type)?, 0, self.storage_of(global)];
        if let Some(initializer) = global.initializer.filter(|&value| !self.cx.is_undefined(value)) {
            if words[2] == storage_class::Workgroup && !self.target.is_vulkan() {
                let name = self.cx.text(global.name);
                let message = format!("`@{name}` is work-group memory, whose initializer OpenCL drivers may ignore");
                self.session.note(Note::new(NoteKind::Warning, self.cx.place(global.location), message));
            }
            words.push(self.value(initializer)?);
        }
        if matches!(words[2], storage_class::Function | storage_class::Generic) {
            return Err(Error::unsupported("a global cannot be in private or generic memory")
                .with_help("define it in address space 1, 2 or 3"));
        }
        let id = self.writer.new_id();
        words[1] = id;
        self.write(Section::Declarations, spv::Variable, &words)?;
        self.symbols.insert(global.name, id);
        self.summaries.insert(global.name, std::mem::take(&mut self.function.summary));
        self.decorate_listed(id, Subject::Global(words[2]), global.attributes)?;
        self.declarations.check_global(global)?;
        self.name(id, self.cx.text(global.name))?;
        if self.target.is_vulkan() {
            Ok(())
        } else {
            self.linkage(id, global.name, global.linkage, global.initializer.is_some())
        }
    }

    fn storage_of(&self, global: &Global) -> u32 {
        match self.cx.type_kind(global.pointer_type) {
            TypeKind::TypedPointer(storage, _) => storage,
            _ => storage_class::Function,
        }
    }

    pub(super) fn linkage(&mut self, id: Id, name: Name, linkage: Linkage, is_defined: bool) -> Result<()> {
        let kind = match (linkage, is_defined) {
            (_, false) if self.target.is_vulkan() => {
                return Err(Error::unsupported(
                    "the function is called and never defined, and Vulkan does not link modules",
                )
                .with_help("link its definition into the input"));
            }
            (_, false) => linkage_type::Import,
            (Linkage::Internal, _) => return Ok(()),
            _ if self.target.is_vulkan() => return Ok(()),
            (Linkage::LinkOnce, _) if self.target.allows_extension("SPV_KHR_linkonce_odr") => linkage_type::LinkOnceODR,
            _ => linkage_type::Export,
        };
        self.enumerant(&linkage_type::ENUMERATION, kind)?;
        self.decorate(id, decoration::LinkageAttributes, &[&string_words(self.cx.text(name))?[..], &[kind]].concat())
    }

    /// Writes the execution modes of all kernels, once all functions are written.
    pub(super) fn execution_modes(&mut self, kernels: &[&Function]) -> Result<()> {
        let cx = self.cx;
        let strict: Vec<bool> = {
            let mut reach =
                Reach::new(self, |name| self.summaries.get(&name).is_some_and(|summary| summary.forbids_contraction));
            kernels.iter().map(|kernel| reach.finds_any(kernel.address(cx))).collect()
        };
        for (kernel, forbids_contraction) in kernels.iter().zip(strict) {
            self.kernel(kernel, forbids_contraction)
                .map_err(|error| error.at_location(cx, kernel.location).in_symbol(cx.text(kernel.name)))?;
        }
        Ok(())
    }

    fn kernel(&mut self, function: &Function, mut needs_contraction_off: bool) -> Result<()> {
        let (cx, id) = (self.cx, self.symbol(function.name)?);
        self.requirements.origin = Origin::Symbol(function.name);
        for &entry in cx.get_items(function.attributes, "spv.execution_modes") {
            let (words, has_ids) = self.listed_words(spv::ExecutionMode, &[id], cx.items(entry))?;
            needs_contraction_off &= words[1] != execution_mode::ContractionOff;
            self.write(
                Section::ExecutionModes,
                if has_ids { spv::ExecutionModeId } else { spv::ExecutionMode },
                &words,
            )?;
        }
        if needs_contraction_off {
            self.write(Section::ExecutionModes, spv::ExecutionMode, &[id, execution_mode::ContractionOff])?;
        }
        self.declarations.check_kernel(function)
    }

    /// Before SPIR-V 1.4 an interface lists only inputs and outputs, and from then on every global.
    pub(super) fn entry_points(&mut self, kernels: &[&Function], version: Version) -> Result<()> {
        let (cx, module) = (self.cx, self.module);
        let is_listed = |global: &Global| {
            version >= Version::V1_4 || matches!(self.storage_of(global), storage_class::Input | storage_class::Output)
        };
        let interfaces: Vec<Vec<Name>> = {
            let mut reach = Reach::new(self, |name| module.global(name).is_some_and(is_listed));
            kernels.iter().map(|kernel| reach.find_all(kernel.address(cx))).collect()
        };
        for (kernel, interface) in kernels.iter().zip(interfaces) {
            self.entry_point(kernel, &interface).map_err(|error| error.in_symbol(cx.text(kernel.name)))?;
        }
        Ok(())
    }

    fn entry_point(&mut self, kernel: &Function, interface: &[Name]) -> Result<()> {
        let model = if self.target.is_vulkan() { execution_model::GLCompute } else { execution_model::Kernel };
        let mut words = vec![model, self.symbol(kernel.name)?];
        words.extend(string_words(self.cx.text(kernel.name))?);
        for &global in interface {
            words.push(self.symbol(global)?);
        }
        self.declarations.check_interface(interface.iter().filter_map(|&name| self.module.global(name)))?;
        self.write(Section::EntryPoints, spv::EntryPoint, &words)
    }
}

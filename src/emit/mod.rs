//! Writes a legal module as a SPIR-V binary. Ids are numbered by first use, so the bytes depend on the module alone.

mod constants;
mod decorations;
mod functions;
mod operands;
mod reach;
mod symbols;
mod types;
pub(crate) mod validation;
mod writer;

use rustc_hash::FxHashMap;
use spirula_core::{Context, Function, Memo, Module, Name, Result, Value};
use spirula_llvm::DataLayout;
use spirula_passes::Session;
use spirula_passes::requirements::{Origin, Requirements, Resolution};
use spirula_spv::grammar::{InstructionSet, MAGIC_NUMBER};
use spirula_spv::{self as spv, Target, addressing_model, capability, memory_model};

use self::constants::WrittenConstant;
use self::writer::{Id, Section, Writer};

/// The highest id bound that SPIR-V's universal limits promise.
const ID_BOUND: u32 = 4_194_303;

/// Works out the requirements of `module`, which the pipeline has finished, and writes its words in pieces.
pub(crate) fn emit(module: &Module, session: &Session<'_>) -> Result<(Vec<Vec<u32>>, Resolution)> {
    let mut emitter = Emitter::new(module, session)?;
    emitter.memory_model()?;
    emitter.source()?;
    emitter.globals()?;
    emitter.functions()?;
    emitter.finish()
}

struct Emitter<'a> {
    cx: &'a Context,
    module: &'a Module,
    session: &'a Session<'a>,
    target: &'a Target,
    writer: Writer,
    requirements: Requirements<'a>,
    /// By type index.
    types: Vec<types::WrittenType>,
    /// The types that SPIR-V allows only once, by their words.
    unique_types: FxHashMap<(spirula_core::OpKind, Vec<u32>), Id>,
    constants: Memo<Value, WrittenConstant>,
    symbols: FxHashMap<Name, Id>,
    files: FxHashMap<Name, Id>,
    imported_sets: Vec<(InstructionSet, Id)>,
    function: functions::FunctionState,
    /// What the entry points must know of each function and global.
    summaries: FxHashMap<Name, reach::Summary>,
    /// The rules for types and symbols, which hold for every input.
    declarations: validation::Declarations<'a>,
    expressions: validation::Validator<'a>,
    memory_model: u32,
}

impl<'a> Emitter<'a> {
    fn new(module: &'a Module, session: &'a Session<'a>) -> Result<Emitter<'a>> {
        Ok(Emitter {
            cx: module.context(),
            module,
            session,
            target: session.target,
            writer: Writer::default(),
            requirements: Requirements::new(session.target),
            types: Vec::new(),
            unique_types: FxHashMap::default(),
            constants: Memo::default(),
            symbols: FxHashMap::default(),
            files: FxHashMap::default(),
            imported_sets: Vec::new(),
            function: functions::FunctionState::default(),
            summaries: FxHashMap::default(),
            declarations: validation::Declarations::new(module.context(), session.target),
            expressions: validation::Validator::new(module, session.target)?,
            memory_model: memory_model::OpenCL,
        })
    }

    fn memory_model(&mut self) -> Result<()> {
        let models = match (self.target.is_vulkan(), DataLayout::of(self.module)?.pointer_width()) {
            (true, _) => [addressing_model::PhysicalStorageBuffer64, memory_model::GLSL450],
            (false, 32) => [addressing_model::Physical32, memory_model::OpenCL],
            (false, _) => [addressing_model::Physical64, memory_model::OpenCL],
        };
        self.enumerant(&addressing_model::ENUMERATION, models[0])?;
        self.enumerant(&memory_model::ENUMERATION, models[1])?;
        self.memory_model = models[1];
        self.write(Section::MemoryModel, spv::MemoryModel, &models)
    }

    fn source(&mut self) -> Result<()> {
        let cx = self.cx;
        for text in cx.get_items(self.module.attributes, "spv.strings").iter().filter_map(|&text| cx.as_str(text)) {
            self.string(text)?;
        }
        match cx.get_items(self.module.attributes, "spv.source") {
            [] => Ok(()),
            source => self.write_listed(Section::Strings, spv::Source, &[], source),
        }
    }

    fn finish(mut self) -> Result<(Vec<Vec<u32>>, Resolution)> {
        let is_entry_point = |function: &&Function| function.is_kernel && function.body.is_some();
        let kernels: Vec<&Function> = self.module.functions().iter().filter(is_entry_point).collect();
        self.execution_modes(&kernels)?;
        if kernels.is_empty() {
            self.requirements.origin = Origin::Module;
            self.requirements.capability(&[capability::Linkage], || "a module without a kernel".into())?;
        }
        let resolution = tracing::info_span!("stage", name = "requirements")
            .in_scope(|| self.requirements.resolve(self.module, self.session));
        if resolution.capabilities.contains(&capability::VulkanMemoryModel) && self.memory_model != memory_model::Vulkan
        {
            return Err(spirula_core::Error::unsupported(
                "a scope, semantics or memory operand needs the Vulkan memory model, which the module does not use",
            ));
        }
        self.entry_points(&kernels, resolution.version)?;
        for &value in &resolution.capabilities {
            self.write(Section::Capabilities, spv::Capability, &[value])?;
        }
        for name in &resolution.extensions {
            self.write(Section::Capabilities, spv::Extension, &writer::string_words(name)?)?;
        }
        let bound = self.writer.new_id();
        if bound > ID_BOUND {
            return Err(spirula_core::Error::limit(format!(
                "the module needs {bound} ids, and SPIR-V promises only {ID_BOUND}"
            ))
            .with_help("split it into several modules"));
        }
        // No tool number is registered for spirula, and 0 stands for that.
        let header = [MAGIC_NUMBER, 1 << 16 | u32::from(resolution.version.minor()) << 8, 0, bound, 0];
        Ok((self.writer.into_pieces(&header), resolution))
    }
}

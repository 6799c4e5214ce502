//! The library's entry point.

mod settings;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use rayon::ThreadPool;
use spirula_core::{Context, Dialect, Module, Place, limits, verify};
use spirula_passes::lift::Builtins;
use spirula_passes::rewrite::Rewriting;
use spirula_passes::{InputOptions, Pass, Pipeline, Session};
use tracing::info_span;

use crate::interface::reflection::reflect;
use crate::{Error, ErrorKind, Note, Output, Result, Target, emit, input, libraries, llvm_text, read, record};

/// Passes recurse on types and regions up to the nesting limits, so their threads get as much stack as a main thread.
pub(crate) const STACK_SIZE: usize = 8 << 20;

type Observer = dyn Fn(&str, &Module) + Send + Sync;
type FrontEnd = dyn Fn(&Context, &str, &str) -> Result<Module> + Send + Sync;

/// Where in the pipeline a pass of one's own runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// Before all others, which is the place to lower a dialect to the `llvm` dialect.
    First,
    /// Just before the pass of this name.
    Before(&'static str),
    /// Just after the pass of this name.
    After(&'static str),
}

/// Compiles modules to SPIR-V. It can be reused, and shared between threads.
///
/// The functions of a large module are compiled in parallel on the current `rayon` pool, to the same bytes on any
/// number of threads.
///
/// The default compiler has no target of its own: it takes the one that printed IR records, and otherwise
/// [`Target::default`].
#[derive(Clone)]
pub struct Compiler {
    target: Option<Target>,
    /// Whether the target is sound, which is found once and reported by each compilation.
    target_check: Result<()>,
    rewriting: Rewriting,
    input: InputOptions,
    dialects: Vec<&'static Dialect>,
    front_ends: Vec<(&'static str, Arc<FrontEnd>)>,
    passes: Vec<(Placement, Pass)>,
    observer: Option<Arc<Observer>>,
    libraries: Vec<(String, Arc<[u8]>)>,
    threads: Option<Arc<ThreadPool>>,
    level: u8,
    explain: bool,
    reflect: bool,
    verify_each: bool,
}

impl Compiler {
    /// A new context with the built-in and the registered dialects, to build a module in.
    ///
    /// # Errors
    /// If two dialects cannot be told apart.
    pub fn context(&self) -> Result<Context> {
        Context::new(&self.dialects)
    }

    /// The passes that run for `target`, in order.
    ///
    /// # Errors
    /// If a pass that was added cannot be placed.
    pub fn pipeline(&self, target: &Target) -> Result<Pipeline> {
        self.pipeline_at(target, self.level)
    }

    fn pipeline_at(&self, target: &Target, level: u8) -> Result<Pipeline> {
        let mut pipeline = Pipeline::complete(target);
        for (placement, pass) in &self.passes {
            match placement {
                Placement::First => pipeline.insert_first(pass.clone()),
                Placement::Before(name) => pipeline.insert_before(name, pass.clone()),
                Placement::After(name) => pipeline.insert_after(name, pass.clone()),
            }?;
        }
        Ok(pipeline.at_level(level))
    }

    /// Reads LLVM assembly or bitcode, MLIR text or bytecode, printed IR or SPIR-V, whichever `bytes` hold. `name` is
    /// the file's name in diagnostics. The libraries are linked in.
    ///
    /// # Errors
    /// If the input is none of these, or is not valid.
    pub fn import(&self, name: &str, bytes: &[u8]) -> Result<Module> {
        self.import_content(name, bytes.into())
    }

    /// LLVM's reader needs bytes of its own, so a caller who can give them up saves a copy.
    pub(crate) fn import_content(&self, name: &str, bytes: Cow<'_, [u8]>) -> Result<Module> {
        let _span = info_span!("stage", name = "import").entered();
        let mut module = self.read(&in_file(name, self.context())?, name, bytes)?;
        in_file(name, contain(|| self.link(&mut module)))?;
        Ok(module)
    }

    fn link(&self, module: &mut Module) -> Result<()> {
        if self.libraries.is_empty() {
            return Ok(());
        }
        let mut libraries = Vec::new();
        for (name, bytes) in &self.libraries {
            let library = self.read(module.context(), name, Cow::Borrowed(bytes))?;
            in_file(name, libraries::check_fit(module, &library))?;
            libraries.push((name.as_str(), library));
        }
        spirula_passes::transform::link(module, &libraries)
    }

    fn read(&self, cx: &Context, name: &str, mut bytes: Cow<'_, [u8]>) -> Result<Module> {
        if bytes.starts_with(input::BYTE_ORDER_MARK) {
            bytes.to_mut().drain(..input::BYTE_ORDER_MARK.len());
        }
        let extension = Path::new(name).extension().unwrap_or_default();
        let read = || match self.front_ends.iter().rfind(|(own, _)| *own == extension) {
            None => input::read(cx, name, bytes),
            Some((_, parse)) => {
                let module = parse(cx, name, input::text_of(&bytes)?)?;
                check_built(&module).map(|()| module)
            }
        };
        in_file(name, self.on_threads(read))
    }

    /// Reads a copy of a live MLIR module, as [`Compiler::import`] reads its text, for [`Compiler::compile_module`].
    /// It works in the module's MLIR context, and may load dialects there.
    ///
    /// # Errors
    /// If the module is not valid, or holds an operation that has no lowering.
    #[cfg(feature = "mlir")]
    pub fn import_mlir(&self, module: &melior::ir::Module<'_>) -> Result<Module> {
        let _span = info_span!("stage", name = "import").entered();
        contain(|| {
            let mut module = crate::import::import_live_module(&self.context()?, module)?;
            self.link(&mut module).map(|()| module)
        })
    }

    /// Compiles any input that [`Compiler::import`] reads. Printed IR resumes after the passes that it records.
    ///
    /// # Errors
    /// If the input is not valid, or has no form on the target.
    pub fn compile(&self, name: &str, bytes: &[u8]) -> Result<Output> {
        in_file(name, self.finish(&mut self.import(name, bytes)?))
    }

    /// Verifies and compiles a module that was built in a context from [`Compiler::context`].
    ///
    /// # Errors
    /// If the module is not valid, or has no form on the target.
    pub fn compile_module(&self, mut module: Module) -> Result<Output> {
        contain(|| check_built(&module).and_then(|()| self.link(&mut module)))?;
        self.finish(&mut module)
    }

    /// Verifies `module` and runs the passes `names` on it, in that order, or with `None` all that have not yet run.
    /// A name may carry options, as in `unroll{size=400}`.
    ///
    /// # Errors
    /// If there is no such pass, or one refuses the module, which is then fit only to be dropped.
    pub fn run_passes(&self, module: &mut Module, names: Option<&[&str]>) -> Result<Vec<Note>> {
        self.on_threads(|| {
            check_built(module)?;
            let target = self.target_of(module)?;
            let mut session = self.session(&target, module);
            session.checks_contracts = true;
            record::write(module, &target, self.level_of(module))?;
            record::write_input_options(module, &session.input)?;
            let pipeline = self.pipeline_at(&target, self.level_of(module))?;
            match names {
                None => pipeline.run(module, &session, |pass, module| self.after(pass, module))?,
                Some(names) => {
                    // An added pass may have any name, even one that is not pipeline text.
                    let find = |text: &&str| {
                        pipeline.pass(text).map(|pass| vec![pass.clone()]).or_else(|_| pipeline.parse(text))
                    };
                    let passes = names.iter().map(find).collect::<Result<Vec<_>>>()?.concat();
                    pipeline.run_chosen(&passes, module, &session, |pass, module| self.after(pass, module))?;
                }
            }
            Ok(session.take_notes())
        })
    }

    /// Compiles a module that is known to verify. The caller keeps it, and so may skip freeing it.
    pub(crate) fn finish(&self, module: &mut Module) -> Result<Output> {
        self.on_threads(|| {
            let target = self.target_of(module)?;
            let session = self.session(&target, module);
            if self.observer.is_some() {
                record::write(module, &target, self.level_of(module))?;
                record::write_input_options(module, &session.input)?;
            }
            let validates = self.verify_each || self.is_extended() || !emit::validation::is_plain_llvm(module);
            self.pipeline_at(&target, self.level_of(module))?
                .run(module, &session, |pass, module| self.after(pass, module))?;
            if validates {
                info_span!("stage", name = "verify").in_scope(|| emit::validation::validate(module, &target))?;
            }
            let (pieces, resolution) = info_span!("stage", name = "emit").in_scope(|| emit::emit(module, &session))?;
            let reflection = self.reflect.then(|| reflect(module, &target, &resolution)).transpose()?;
            Ok(Output::new(pieces, reflection, session.take_notes()))
        })
    }

    /// The target that `module` will be compiled for.
    pub(crate) fn target_of(&self, module: &Module) -> Result<Target> {
        match (record::target(module)?, &self.target) {
            (Some(recorded), Some(own)) if recorded != *own => {
                Err(Error::invalid("the input has been partly compiled for another target")
                    .with_help("give no target options, so that it resumes with the target that it records"))
            }
            (Some(recorded), _) => match recorded.validate() {
                Ok(()) => Ok(recorded),
                Err(error) => Err(Error::invalid(format!("the recorded target is wrong: {}", error.message()))),
            },
            (None, own) => self.target_check.clone().map(|()| own.clone().unwrap_or_default()),
        }
    }

    /// A module resumes at the level that it records, unless that is more than a compiler at level 0 allows.
    fn level_of(&self, module: &Module) -> u8 {
        record::level(module).filter(|_| self.level > 0).unwrap_or(self.level)
    }

    fn session<'a>(&'a self, target: &'a Target, module: &Module) -> Session<'a> {
        let mut session = Session::new(target, &self.rewriting);
        session.optimize = self.level_of(module) > 0;
        // The standard pipeline keeps its own contracts on a whole input, and checking them costs time.
        let is_resumed = module.context().get(module.attributes, "spirula.passes").is_some();
        session.checks_contracts = self.verify_each || is_resumed || !self.passes.is_empty();
        session.explain = self.explain;
        session.input = record::input_options(module, &self.input);
        session
    }

    /// Whether a user's passes or rules take part, whose output nothing vouches for.
    fn is_extended(&self) -> bool {
        !self.passes.is_empty() || self.rewriting.has_added_rules()
    }

    /// Runs `work` on the compiler's threads, and turns a panic into an error.
    fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        contain(|| match &self.threads {
            Some(pool) => pool.install(work),
            None => work(),
        })
    }

    fn after(&self, pass: &Pass, module: &Module) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer(pass.name(), module);
        }
        if !self.verify_each && !self.passes.iter().any(|(_, added)| added.name() == pass.name()) {
            return Ok(());
        }
        let _span = info_span!("stage", name = "verify").entered();
        verify(module).map_err(|error| Error::internal(format!("the pass `{}` left invalid IR:\n{error}", pass.name())))
    }
}

/// The assembly text of a SPIR-V binary of either byte order. `name` is the file's name in diagnostics.
///
/// # Errors
/// If `bytes` are not a SPIR-V module.
pub fn disassemble(name: &str, bytes: &[u8]) -> Result<String> {
    in_file(name, contain(|| read::disassemble(name, bytes)))
}

/// The LLVM assembly of an OpenCL SPIR-V binary. `name` is the file's name in diagnostics.
///
/// # Errors
/// If `bytes` are not such a module, or it holds something that LLVM IR cannot express.
pub fn lift(name: &str, bytes: &[u8], builtins: Builtins) -> Result<String> {
    let lift = || {
        let mut module = read::read(&Compiler::default().context()?, name, bytes)?;
        spirula_passes::lift::lift(&mut module, builtins)?;
        llvm_text::write(&module)
    };
    in_file(name, contain(lift))
}

/// Checks a module that no reader has vouched for.
fn check_built(module: &Module) -> Result<()> {
    // The limits are on what a front end makes. Passes may go a little past them.
    if record::target(module)?.is_none() {
        limits::check(module.context())?;
    }
    verify(module)
}

/// Names the input in an error that has no better place.
pub(crate) fn in_file<T>(name: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| if error.kind() == ErrorKind::Usage { error } else { error.at(Place::new(name, 0, 0)) })
}

/// Turns a panic into an error, because a fault in the compiler must not take the host program down.
pub(crate) fn contain<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::internal(text.unwrap_or("the compiler panicked"))
            .with_help("this is a fault in the compiler: please report it, with the input"))
    })
}

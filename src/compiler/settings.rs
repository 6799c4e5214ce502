//! A compiler's settings.

use std::sync::Arc;

use rayon::ThreadPoolBuilder;
use spirula_core::{Context, Dialect, Module};
use spirula_passes::rewrite::Rewriting;
use spirula_passes::{InputOptions, Pass};

use super::{Compiler, Placement, STACK_SIZE};
use crate::{Result, Target, usage};

impl Default for Compiler {
    fn default() -> Compiler {
        Compiler {
            target: None,
            target_check: Ok(()),
            rewriting: Rewriting::default(),
            input: InputOptions::default(),
            dialects: [&spirula_llvm::DIALECT].into_iter().chain(spirula_spv::DIALECTS).collect(),
            front_ends: Vec::new(),
            passes: Vec::new(),
            observer: None,
            libraries: Vec::new(),
            threads: None,
            level: 1,
            explain: false,
            reflect: false,
            verify_each: cfg!(debug_assertions),
        }
    }
}

impl Compiler {
    /// A compiler for `target`.
    pub fn new(target: Target) -> Compiler {
        Compiler::default().with_target(target)
    }

    /// Sets the target. Printed IR that records another one is refused.
    #[must_use]
    pub fn with_target(mut self, target: Target) -> Compiler {
        self.target_check = target.validate();
        self.target = Some(target);
        self
    }

    /// Sets whether to improve the code. If not, the passes do only what legality needs.
    #[must_use]
    pub fn with_optimization(mut self, optimize: bool) -> Compiler {
        self.level = if optimize { self.level.max(1) } else { 0 };
        self
    }

    /// Sets how hard to optimise. At 0 the passes do only what legality needs. The default, 1, simplifies expressions,
    /// shares them and folds constant branches. From 2 up it also inlines, promotes, hoists and unrolls.
    #[must_use]
    pub fn with_optimization_level(mut self, level: u8) -> Compiler {
        self.level = level.min(2);
        self
    }

    /// Adds a library, in any format that [`Compiler::import`] reads, from which inputs take what they only declare.
    #[must_use]
    pub fn with_library(mut self, name: &str, bytes: impl Into<Arc<[u8]>>) -> Compiler {
        self.libraries.push((name.into(), bytes.into()));
        self
    }

    /// Sets whether [`Output::notes`](crate::Output::notes) gives the reasons for rewrites and requirements.
    #[must_use]
    pub fn with_explanations(mut self, explain: bool) -> Compiler {
        self.explain = explain;
        self
    }

    /// Sets whether to make [`Output::reflection`](crate::Output::reflection).
    #[must_use]
    pub fn with_reflection(mut self, reflect: bool) -> Compiler {
        self.reflect = reflect;
        self
    }

    /// Sets whether to verify the module after every pass, which debug builds do by default.
    #[must_use]
    pub fn with_verification(mut self, verify_each: bool) -> Compiler {
        self.verify_each = verify_each;
        self
    }

    /// Makes the function `name` a kernel, as a module for a host's triple needs. It may be one already.
    #[must_use]
    pub fn with_kernel(mut self, name: &str) -> Compiler {
        self.input.kernels.push(name.into());
        self
    }

    /// Fixes the size of the work-groups of each kernel that states none.
    #[must_use]
    pub fn with_workgroup_size(mut self, size: [u32; 3]) -> Compiler {
        self.input.workgroup_size = Some(size);
        self
    }

    /// Sets whether a kernel takes an MLIR memref of static shape as one pointer.
    #[must_use]
    pub fn with_bare_pointers(mut self, bare_pointers: bool) -> Compiler {
        self.input.bare_pointers = bare_pointers;
        self
    }

    /// Allows recursion that needs a stack. A work item traps when more than `depth` recursive calls are in progress.
    #[must_use]
    pub fn with_recursion_depth(mut self, depth: u32) -> Compiler {
        self.input.recursion_depth = Some(depth);
        self
    }

    /// Sets the rules and their settings.
    #[must_use]
    pub fn with_rewriting(mut self, rewriting: Rewriting) -> Compiler {
        self.rewriting = rewriting;
        self
    }

    /// Adds the rules in `text`, the content of `file`. They may name the dialects registered so far.
    ///
    /// # Errors
    /// At the first mistake in them.
    pub fn with_rules(mut self, file: &str, text: &str) -> Result<Compiler> {
        self.rewriting.add_rules(file, text, &self.dialects)?;
        Ok(self)
    }

    /// Gives the compiler `count` threads of its own, in place of the current `rayon` pool.
    ///
    /// # Errors
    /// If they cannot be started.
    pub fn with_threads(mut self, count: usize) -> Result<Compiler> {
        let pool = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_SIZE).build();
        let pool = pool.map_err(|error| usage(format!("cannot start the threads: {error}")))?;
        self.threads = Some(Arc::new(pool));
        Ok(self)
    }

    /// Registers a dialect, so that inputs and rules may use its operations.
    #[must_use]
    pub fn with_dialect(mut self, dialect: &'static Dialect) -> Compiler {
        self.dialects.push(dialect);
        self
    }

    /// Adds a language. An input whose name ends in `.` and `extension` is read by `parse`, which takes a context, the
    /// name and the text. The module that it gives is verified.
    #[must_use]
    pub fn with_front_end(
        mut self,
        extension: &'static str,
        parse: impl Fn(&Context, &str, &str) -> Result<Module> + Send + Sync + 'static,
    ) -> Compiler {
        self.front_ends.push((extension, Arc::new(parse)));
        self
    }

    /// Adds a pass. A name that is taken, or a placement beside no pass, is reported when compiling.
    #[must_use]
    pub fn with_pass(mut self, placement: Placement, pass: Pass) -> Compiler {
        self.passes.push((placement, pass));
        self
    }

    /// Calls `observer` after each pass, with the pass's name and the module, which `Display` prints.
    #[must_use]
    pub fn with_observer(mut self, observer: impl Fn(&str, &Module) + Send + Sync + 'static) -> Compiler {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// The target, if one has been set.
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    /// The built-in and the registered dialects.
    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.dialects
    }

    /// The rules and their settings.
    pub fn rewriting(&self) -> &Rewriting {
        &self.rewriting
    }
}

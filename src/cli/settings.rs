//! Turns options into a compiler's settings.

use std::path::{Path, PathBuf};

use spirula_passes::rewrite::Rewriting;

use super::arguments::{Api, Options, TargetOptions};
use super::{files, usage};
use crate::compiler::STACK_SIZE;
use crate::{Compiler, Environment, Error, Result, Target};

pub(super) fn configure(compiler: Compiler, options: &Options) -> Result<Compiler> {
    let mut rewriting = read_rules(&compiler, &options.rules)?;
    options.disable_rule.iter().try_for_each(|name| rewriting.disable(name))?;
    options.why_not.iter().try_for_each(|name| rewriting.why_not(name))?;
    rewriting.draw = options.egraph.is_some();
    let mut compiler = configure_target(compiler, &options.target)?.with_rewriting(rewriting);
    compiler = options.input.apply(compiler);
    if let Some(level) = options.level {
        compiler = compiler.with_optimization_level(level);
    }
    for path in &options.link {
        compiler = compiler.with_library(&files::name(path), files::read(path)?);
    }
    if options.explain {
        compiler = compiler.with_explanations(true);
    }
    if options.verify_each {
        compiler = compiler.with_verification(true);
    }
    if !options.print_after.is_empty() {
        let chosen = options.print_after.clone();
        compiler = compiler.with_observer(move |pass, module| {
            if chosen.iter().any(|name| name == pass || name == "all") {
                files::report(format_args!("// after {pass}\n{module}"));
            }
        });
    }
    Ok(compiler)
}

/// The rules of `compiler`, and those in the files.
pub(super) fn read_rules(compiler: &Compiler, paths: &[PathBuf]) -> Result<Rewriting> {
    let mut rewriting = compiler.rewriting().clone();
    for path in paths {
        rewriting.add_rules(&files::name(path), &files::read_text(path)?, compiler.dialects())?;
    }
    Ok(rewriting)
}

/// Sets a target only if an option speaks of it, so that printed IR otherwise resumes with its own.
pub(super) fn configure_target(compiler: Compiler, options: &TargetOptions) -> Result<Compiler> {
    if *options == TargetOptions::default() {
        return Ok(compiler);
    }
    let environment = options.target.map(|api| match api {
        Api::Opencl => Environment::OpenCl,
        Api::Vulkan => Environment::Vulkan,
    });
    let mut target = match (&options.profile, environment) {
        (Some(profile), _) => read_profile(profile)?,
        (None, Some(environment)) => Target::new(environment),
        (None, None) => compiler.target().cloned().unwrap_or_default(),
    };
    if environment.is_some_and(|environment| environment != target.environment) {
        return Err(usage("`--target` and `--profile` name different client APIs").with_help("leave `--target` out"));
    }
    for extensions in &options.spirv_ext {
        target.allow_extensions(extensions)?;
    }
    if let Some(version) = &options.spirv_max_version {
        target.max_version = version.parse().map_err(|error: Error| usage(error.message()))?;
    }
    target.costs.extend(options.cost.iter().cloned());
    target.latency_weight = options.latency_weight.unwrap_or(target.latency_weight);
    Ok(compiler.with_target(target))
}

fn read_profile(profile: &Path) -> Result<Target> {
    let name = files::name(profile);
    let looks_like_file = || name.contains(['/', '.']) || profile.is_file();
    match Target::profile(&name) {
        Err(_) if looks_like_file() => Target::from_toml(&name, &files::read_text(profile)?),
        built_in => built_in,
    }
}

/// Makes the pool of threads. Otherwise it is made when a module first proves large enough to need it.
pub(super) fn start_threads(jobs: Option<u16>) -> Result<()> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from));
    let started = builder.stack_size(STACK_SIZE).use_current_thread().build_global();
    started.map_err(|error| usage(format!("cannot start the threads: {error}")))
}

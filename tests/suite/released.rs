//! What was written against release 0.1.0, and what it stored, still works. Nothing in `tests/released` may change.

#[rustfmt::skip]
#[path = "../released/examples/array/language/mod.rs"]
mod array;
#[rustfmt::skip]
#[allow(dead_code, reason = "its `main` is for the example")]
#[path = "../released/examples/builder.rs"]
mod builder;

use std::collections::BTreeSet;
use std::panic::{RefUnwindSafe, UnwindSafe};

use spirula::passes::Session;
use spirula::passes::rewrite::Rewriting;
use spirula::run::Device;
use spirula::{Compiler, Environment, Target};

use crate::support::{Launch, run, run_on, validate};

#[test]
fn its_builder_example_runs() {
    let launch = Launch::new("saxpy").global_size(&[2]).value(2.5f32).buffer(&[1f32, -2.0]).buffer(&[10f32; 2]);
    assert_eq!(run(&builder::saxpy(&Compiler::default()).unwrap(), launch).get::<f32>(2), [12.5, 5.0]);
}

#[test]
fn its_array_language_runs_at_every_level() {
    for level in 0..3 {
        let compiler = array::extend(Compiler::default()).unwrap().with_optimization_level(level);
        let output = compiler.compile("k.array", b"kernel k(x[]) = repeat 3 sum = 1 { sum * x + 1 }").unwrap();
        let launch = Launch::new("k").global_size(&[2]).buffer(&[0; 2]).buffer(&[2, -3]);
        assert_eq!(run(&output, launch).get::<i32>(0), [15, -20]);
    }
}

#[test]
fn its_types_may_still_cross_threads_and_caught_panics() {
    fn crosses<T: Send + Sync + UnwindSafe + RefUnwindSafe>(_: &T) {}
    let (target, rewriting) = (Target::default(), Rewriting::default());
    crosses(&rewriting);
    crosses(&Session::new(&target, &rewriting));
    assert!(std::panic::catch_unwind(|| rewriting.list().len()).is_ok_and(|count| count > 0));
}

fn assert_resumes(printed: &str, environment: Environment, device: Device) {
    let stages: Vec<&str> = printed.split("// after ").skip(1).map(|stage| stage.split_once('\n').unwrap().1).collect();
    assert!(stages.len() >= 14);
    let mut seen = BTreeSet::new();
    for (stage, level) in stages.iter().flat_map(|stage| [(stage, 1), (stage, 2)]) {
        let compiler = Compiler::default().with_optimization_level(level).with_reflection(true);
        let output = compiler.compile("stage.sir", stage.as_bytes()).unwrap();
        if seen.insert(output.bytes()) {
            validate(&Target::new(environment), &output);
            let launch = Launch::new("k").global_size(&[2]).local_size(&[2]).buffer(&[2_u32, 40]);
            let results = run_on(device, &output.bytes(), output.reflection(), &[launch]);
            assert_eq!(results[0].get::<u32>(0), [5 + 2 + 2, 6 + 40 + 2], "{stage}");
        }
    }
}

#[test]
fn its_opencl_ir_resumes_after_every_pass() {
    assert_resumes(include_str!("../released/opencl.txt"), Environment::OpenCl, Device::OpenCl(0));
}

#[test]
fn its_vulkan_ir_resumes_after_every_pass() {
    assert_resumes(include_str!("../released/vulkan.txt"), Environment::Vulkan, Device::Vulkan(0));
}

#[test]
fn its_rules_and_profiles_load() {
    let mut rewriting = Rewriting::default();
    rewriting.add_rules("old.rules", include_str!("../released/examples/experiments.rules"), &[]).unwrap();
    assert!(rewriting.list().iter().any(|rule| !rule.is_built_in));
    let target = Target::from_toml("old.toml", include_str!("../released/pocl.toml")).unwrap();
    assert!(!target.extensions.is_empty());
}

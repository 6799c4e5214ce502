//! Correct kernels give their results and no report, at every level.

use spirula::run::{Launch, Program, check_each};
use spirula::{Compiler, Environment, Target};

use crate::support::clang;

const CORRECT: &str = include_str!("../../inputs/interpreter/correct.cl");

/// What a kernel leaves at an index, where that is not the index itself.
type Answer = fn(i32) -> Option<i32>;

const ANSWERS: &[(&str, Answer)] = &[
    ("tree_sum", |id| (id % 40 == 0).then(|| (id..id + 40).sum())),
    ("reverse_bytes", |id| Some(id / 40 * 40 + 39 - id % 40)),
    ("count", |id| [160, 237].get(id as usize).copied()),
    ("lock", |id| (id == 1).then_some(81)),
    ("message", |id| [1, 42, 42].get(id as usize).copied()),
    ("collectives", |id| {
        let first = id / 40 * 40;
        Some((first..id).sum::<i32>() + 10_000 * (first + if id % 40 < 32 { 31 } else { 39 }))
    }),
    ("divergent_loop", |id| {
        let (lane, lanes) = (id % 40 % 32, if id % 40 < 32 { 32 } else { 8 });
        Some((0..lanes).filter(|other| other % 3 == lane % 3).count() as i32 + 100 * (id ^ 1))
    }),
    ("maths", |id| Some(5 * id + if id % 2 == 0 { 1000 } else { -1000 } + id % 4)),
];

fn launch(kernel: &str) -> Launch {
    Launch::new(kernel).global_size(&[80]).local_size(&[40]).buffer(&(0..80).collect::<Vec<i32>>())
}

fn assert_answers(program: &Program) {
    for (kernel, answer) in ANSWERS {
        let results = program.run(&launch(kernel)).unwrap_or_else(|error| panic!("{kernel}: {error}"));
        assert_eq!(results.get::<i32>(0), (0..80).map(|id| answer(id).unwrap_or(id)).collect::<Vec<_>>(), "{kernel}");
    }
    assert_eq!(program.run(&launch("padding")).unwrap().get::<i32>(0)[1], 7);
    assert_eq!(program.run(&launch("prints")).unwrap().printed, "item 001 0.5,2.0\nitem 051 0.5,2.0\n");
}

#[test]
fn correct_kernels_get_no_report_at_any_level() {
    for (clang_level, environment) in [("-O0", Environment::OpenCl), ("-O2", Environment::Vulkan)] {
        let compiler = Compiler::new(Target::new(environment)).with_verification(false);
        let mut module = compiler.import("correct.bc", &clang(CORRECT, &[clang_level])).unwrap();
        assert_answers(&Program::interpret(module.clone()).unwrap());
        compiler.run_passes(&mut module, None).unwrap();
        assert_answers(&Program::interpret(module).unwrap());
    }
}

#[test]
fn no_pass_changes_what_a_group_computes() {
    let source = "kernel void k(global float *data, local float *scratch) {
        size_t id = get_local_id(0);
        scratch[id] = tanh(data[id]) * data[id] + erf(data[id] / 3);
        barrier(CLK_LOCAL_MEM_FENCE);
        data[id] = work_group_scan_inclusive_add(scratch[3 - id]);
    }";
    let launch = Launch::new("k").global_size(&[4]).buffer(&[0.1_f32, 0.7, -2.0, 5.0]);
    let compiler = Compiler::new(Target::new(Environment::Vulkan)).with_optimization_level(2);
    let module = compiler.import("k.bc", &clang(source, &["-O1"])).unwrap();
    let results = check_each(&compiler, module, &launch.argument(spirula::run::Argument::Local(16)), None).unwrap();
    assert!((results.get::<f32>(0)[0] - 5.981_124).abs() < 1e-4, "{:?}", results.get::<f32>(0));
}

//! The library as front ends use it, and the examples and pages that teach it.

#[path = "../../examples/array/language/mod.rs"]
mod array;
#[allow(dead_code, reason = "its `main` is for the example")]
#[path = "../../examples/builder.rs"]
mod builder;

use std::sync::{Arc, Mutex};

use spirula::ir::{Builder, Function, Module, Type};
use spirula::passes::Pass;
use spirula::passes::rewrite::{Checking, Verdict};
use spirula::{Compiler, ErrorKind, Output, Placement, Target, llvm};

use crate::support::{Assembly, Launch, compile, run, run_all, validate};

const KERNELS: &[u8] = include_bytes!("../../examples/array/kernels.array");
const MEMORY: &[u8] = include_bytes!("../../fuzz/seeds/memory.sir");

fn array_compiler() -> Compiler {
    array::extend(Compiler::default()).unwrap()
}

fn assert_is_saxpy(output: &Output) {
    validate(&Target::default(), output);
    let launch = Launch::new("saxpy").global_size(&[3]).value(2.5f32).buffer(&[1f32, -2.0, 0.5]).buffer(&[10f32; 3]);
    assert_eq!(run(output, launch).get::<f32>(2), [12.5, 5.0, 11.25]);
}

#[test]
#[cfg(feature = "mlir")]
fn the_first_example_runs() {
    assert_is_saxpy(&compile(include_str!("../../examples/saxpy.mlir")));
}

#[test]
fn the_builder_example_runs() {
    assert_is_saxpy(&builder::saxpy(&Compiler::default()).unwrap());
}

#[test]
fn the_array_kernels_run() {
    let output = array_compiler().compile("kernels.array", KERNELS).unwrap();
    validate(&Target::default(), &output);
    let (x, y) = ([0, 3, -7, i32::MAX], [5, -1, 100_000, 2]);
    let launch = |kernel| Launch::new(kernel).global_size(&[4]).buffer(&[0; 4]).buffer(&x);
    let launches = [launch("blend").buffer(&y).value(-3), launch("series"), launch("nested").value(11)];
    let results = run_all(&output.bytes(), &launches);

    let (x, y) = (x.map(i128::from), y.map(i128::from));
    let expected = [
        [0, 1, 2, 3].map(|index| -3 * x[index] + -3 * y[index]),
        x.map(|x| 1 + x + x.pow(2) + x.pow(3) + x.pow(4)),
        x.map(|x| x - (0..3).fold(x, |outer, _| 2 * (outer + 2 * 11))),
    ];
    for (result, expected) in results.iter().zip(expected) {
        assert_eq!(result.get::<i32>(0), expected.map(|number| number as i32));
    }
}

#[test]
fn the_generic_passes_work_on_the_array_dialect() {
    let source = b"kernel k(x[]) = (repeat 1000 a = x { a + x * x }) + (repeat 2 b = x { b * (x * x) })";
    let compiler = array_compiler();
    let mut module = compiler.import("k.array", source).unwrap();
    compiler.run_passes(&mut module, Some(&["unroll,hoist,number-values,remove-dead-code"])).unwrap();
    let text = module.to_string();
    let counts = ["array.read", "array.repeat", "array.mul"].map(|name| text.matches(name).count());
    assert_eq!(counts, [1, 1, 3], "{text}");
    assert!(text.find("array.mul") < text.find("array.repeat"), "{text}");

    let launch = Launch::new("k").global_size(&[2]).buffer(&[0; 2]).buffer(&[2, -3]);
    assert_eq!(run(&compiler.compile_module(module).unwrap(), launch).get::<i32>(0), [4002 + 32, 8997 - 243]);
}

#[test]
fn the_array_rule_is_sound_and_saves_a_multiplication() {
    let compiler = array_compiler().with_explanations(true);
    let reports = compiler.rewriting().check(&Checking::default()).unwrap();
    assert_eq!(
        reports.iter().map(|report| (&*report.name, report.verdict)).collect::<Vec<_>>(),
        [("factor", Verdict::Tested)]
    );

    let source = b"kernel blend(x[], y[], weight) =\n  x * weight + y * weight";
    let output = compiler.compile("blend.array", source).unwrap();
    assert_eq!(Assembly::of(&output).count("OpIMul"), 1);
    let note = output.notes().iter().find(|note| note.message.contains("factor")).unwrap();
    assert_eq!(note.place.as_ref().unwrap().to_string(), "blend.array:2:14");
    let unoptimized = compiler.with_optimization(false).compile("blend.array", source).unwrap();
    assert_eq!(Assembly::of(&unoptimized).count("OpIMul"), 2);
}

#[test]
fn a_dialect_prints_and_resumes_at_every_level() {
    let stages = Arc::new(Mutex::new(vec![array_compiler().import("k.array", KERNELS).unwrap().to_string()]));
    let sink = Arc::clone(&stages);
    let observed = array_compiler().with_observer(move |_, module| sink.lock().unwrap().push(module.to_string()));
    let whole = observed.compile("k.array", KERNELS).unwrap();

    let stages = stages.lock().unwrap();
    assert!(stages[0].contains("{count = #array.times<4>} : !array.of<i32>"), "{}", stages[0]);
    for stage in stages.iter() {
        assert!(array_compiler().compile("k.sir", stage.as_bytes()).unwrap().words() == whole.words(), "{stage}");
    }
    let unknown = Compiler::default().compile("k.sir", stages[0].as_bytes()).unwrap_err();
    assert_eq!(unknown.message(), "there is no operation `array.read`");
}

#[test]
fn a_front_ends_mistakes_point_into_its_source() {
    for (source, expected) in [
        ("kernel f(x[]) = x + z", "f.array:1:21: error: expected a number or a known name, found `z`"),
        ("kernel f(x[]) = (x", "f.array:1:18: error: expected `)`, found the end"),
        (
            "\u{feff}\r\nkernel f() = repeat 0 s = 1 { s }",
            "f.array:2:14: error: `array.repeat` needs a count of at least 1",
        ),
    ] {
        let error = array_compiler().compile("f.array", source.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

/// A module whose one kernel returns after what `build` makes.
fn kernel_with(compiler: &Compiler, build: impl FnOnce(&mut Builder<'_>)) -> Module {
    let cx = compiler.context().unwrap();
    let mut kernel = Function::new(cx.name("k"), cx.function_type(Type::VOID, &[]));
    kernel.is_kernel = true;
    let builder = &mut Builder::define(&cx, &mut kernel);
    build(builder);
    llvm::Return::build(builder, &[]);
    let mut module = Module::new(cx);
    module.add_function(kernel).unwrap();
    module
}

#[test]
fn a_built_module_is_checked_first() {
    let compiler = Compiler::default();
    let ill_typed = kernel_with(&compiler, |b| {
        b.binary(llvm::Add, b.cx.int(Type::I8, 1), b.cx.int(Type::I32, 1));
    });
    let error = compiler.compile_module(ill_typed).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Invalid, "`llvm.add` needs operands of its result's type"));

    let deep = kernel_with(&compiler, |b| {
        let ty = (0..100_000).fold(Type::I8, |ty, _| b.cx.array_type(ty, 1));
        llvm::Alloca::build(b, Type::PTR, b.cx.literal(1), b.cx.type_attribute(ty));
    });
    assert_eq!(compiler.compile_module(deep).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_faulty_pass_gives_an_error() {
    let error_of = |placement, pass| {
        let compiler = Compiler::default().with_verification(true).with_pass(placement, pass);
        compiler.compile_module(kernel_with(&compiler, |_| {})).unwrap_err()
    };
    let panicked = error_of(Placement::First, Pass::new("own", |_, _| panic!("a fault")));
    assert_eq!((panicked.kind(), panicked.message()), (ErrorKind::Internal, "a fault"));

    let damage = Pass::new("own", |module, _| {
        module.functions_mut()[0].ty = Type::I32;
        Ok(())
    });
    assert!(
        error_of(Placement::After("builtins"), damage.clone()).message().starts_with("the pass `own` left invalid IR")
    );
    assert_eq!(error_of(Placement::Before("builtin"), damage).help(), Some("did you mean `builtins`?"));
}

#[test]
fn one_compiler_serves_several_threads() {
    let (compiler, expected) = (Compiler::default(), compile(MEMORY));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(compiler.compile("input", MEMORY).unwrap().words(), expected.words()));
        }
    });
}

/// The code blocks of `page` that open with `fence`.
fn code_blocks<'a>(page: &'a str, fence: &'a str) -> Vec<&'a str> {
    let blocks: Vec<&str> =
        page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(fence)).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn the_pages_quote_the_examples_as_they_are() {
    let without_indentation = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let examples = without_indentation(concat!(
        include_str!("../../examples/builder.rs"),
        include_str!("../../examples/array/main.rs"),
        include_str!("../../examples/array/language/mod.rs"),
        include_str!("../../examples/array/language/dialect.rs"),
        include_str!("../../examples/array/language/lower.rs"),
        include_str!("../../examples/array/language/parser.rs"),
    ));
    for page in [include_str!("../../docs/front-ends.md"), include_str!("../../docs/dialects.md")] {
        for block in code_blocks(page, "rust,ignore\n") {
            assert!(examples.contains(&without_indentation(block)), "no example has:\n{block}");
        }
    }
}

#[test]
fn the_kernel_on_the_ir_page_runs() {
    let output = compile(code_blocks(include_str!("../../docs/ir.md"), "text\n")[0]);
    let results = run(&output, Launch::new("magnitude").global_size(&[3]).buffer(&[-4, 0, 9]));
    assert_eq!(results.get::<i32>(0), [4, 0, 9]);
}

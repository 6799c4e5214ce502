//! MLIR: its LLVM dialect, its higher dialects, and users' own.

use spirula::ir::{Definition, Module, Result};
use spirula::melior::{self, dialect::DialectHandle};
use spirula::passes::{Pass, Session};
use spirula::{Compiler, Placement, Target, llvm};

use super::{FEATURES, assert_in_order, check_block_order, check_keywords, convert, expected_features, imported};
use crate::support::{Launch, compile, refusal, run, run_all, validate};

const WORKGROUP_SUM: &str = include_str!("../../inputs/importers/workgroup_sum.mlir");

fn as_mlir(llvm: impl AsRef<[u8]>) -> Vec<u8> {
    convert("mlir-translate-22 --import-llvm --mlir-print-op-generic", llvm)
}

/// A memref of rank 1 is five arguments, of which the second is the buffer that is used.
fn with_memref<T: bytemuck::Pod>(launch: Launch, content: &[T]) -> Launch {
    launch.buffer(content).buffer(content).value(0_u64).value(content.len() as u64).value(1_u64)
}

#[test]
fn text_and_bytecode_keep_every_feature() {
    let text = as_mlir(FEATURES);
    for input in [convert("mlir-opt-22 --emit-bytecode --strip-debuginfo", &text), text] {
        assert_in_order(&imported(&Compiler::default(), input), expected_features(&["=>"]));
    }
}

#[test]
fn keywords_keep_their_meaning() {
    check_keywords(as_mlir);
}

#[test]
fn blocks_may_come_in_any_order() {
    check_block_order(|text| as_mlir(text));
}

#[cfg(feature = "llvm")]
#[test]
fn only_debug_info_gives_lines() {
    super::check_lines(|bitcode| convert("mlir-translate-22 --import-llvm --mlir-print-debuginfo", bitcode));
}

fn check_sums(output: &spirula::Output) {
    let values: Vec<i32> = (0..24).map(|n| n * n - 50).collect();
    let launch = with_memref(with_memref(Launch::new("sum"), &values), &[0_i32; 3]);
    let sums: Vec<i32> = values.chunks(8).map(|part| part.iter().sum()).collect();
    assert_eq!(run(output, launch.global_size(&[24]).local_size(&[8])).get::<i32>(6), sums);
}

#[test]
fn a_gpu_module_with_workgroup_memory_and_a_barrier_runs() {
    let output = compile(WORKGROUP_SUM);
    check_sums(&output);
    assert_eq!(compile(convert("mlir-opt-22 --emit-bytecode", WORKGROUP_SUM)).bytes(), output.bytes());
}

#[test]
fn a_live_module_is_compiled_and_left_as_it_was() {
    let context = melior::Context::new();
    for dialect in [
        DialectHandle::gpu,
        DialectHandle::func,
        DialectHandle::arith,
        DialectHandle::memref,
        DialectHandle::scf,
        DialectHandle::cf,
    ] {
        dialect().register_dialect(&context);
    }
    let live = melior::ir::Module::parse(&context, WORKGROUP_SUM).unwrap();
    let (before, compiler) = (live.as_operation().to_string(), Compiler::default());
    let output = compiler.compile_module(compiler.import_mlir(&live).unwrap()).unwrap();
    check_sums(&output);
    assert_eq!(live.as_operation().to_string(), before);
    assert!(!context.allow_unregistered_dialects());
}

#[test]
fn functions_of_the_higher_dialects_run() {
    let output = compile(include_str!("../../inputs/importers/functions.mlir"));
    let data: Vec<f32> = (0..16_u8).map(f32::from).collect();
    let launches = ["vectors", "memory", "math"].map(|kernel| with_memref(Launch::new(kernel), &data));
    let results: Vec<Vec<f32>> = run_all(&output.bytes(), &launches).iter().map(|results| results.get(1)).collect();
    assert_eq!((&results[0][8..12], results[0][4]), (&[16.0, 26.0, 40.0, 58.0][..], 140.0));
    assert_eq!(results[1][..4], [3.0, 1.0, -1.0, -3.0]);
    for (found, wanted) in results[2].iter().zip([1e-10, 1e-10, 2.0, 0.842_700_8, 8_f32.sqrt(), 171.0, 1.0, 1.0]) {
        assert!((found / wanted - 1.0).abs() < 1e-6, "{found} is not {wanted}");
    }
}

#[test]
fn each_gpu_module_keeps_its_own_private_symbols() {
    let unit = |name: &str, number: u32| {
        format!(
            "gpu.module @{name} {{
               func.func private @number() -> i32 {{ %n = arith.constant {number} : i32  return %n : i32 }}
               gpu.func @{name}(%out: memref<?xi32>) kernel {{
                 %at = gpu.global_id x
                 %n = func.call @number() : () -> i32
                 memref.store %n, %out[%at] : memref<?xi32>
                 gpu.return
             }} }}\n"
        )
    };
    let launches = ["a", "b"].map(|kernel| with_memref(Launch::new(kernel), &[0_u32]));
    let results = run_all(&compile(unit("a", 3) + &unit("b", 4)).bytes(), &launches);
    assert_eq!([results[0].get::<u32>(1), results[1].get(1)], [[3], [4]]);
    let clash = unit("a", 3) + &unit("a", 4).replacen("@a", "@b", 1);
    assert!(refusal(&Target::default(), clash).message().contains("functions of one name"));
}

mod toy {
    spirula::ir::dialect! {
        pub dialect DIALECT = "toy";
        op Apply = "apply", regions = 1;
        op Yield = "yield": TERMINATOR;
        op Make = "make";
    }
}

/// Replaces each `toy.apply` with the operations of its region.
fn inline_regions(module: &mut Module, _: &Session<'_>) -> Result<()> {
    for body in module.functions_mut().iter_mut().filter_map(|function| function.body.as_mut()) {
        let Some(apply) = body.root_ops().find(|&op| body.kind(op) == toy::Apply) else { continue };
        let (inner, Some(Definition::Argument(outer))) =
            (body.blocks(body.regions(apply)[0])[0], body.definition(body.parameters()[0]))
        else {
            continue;
        };
        let mut ops = body.ops(inner).to_vec();
        let yielded = body.operands(ops.pop().unwrap())[0];
        body.replace(body.arguments(inner)[0], body.operands(apply)[0]);
        body.replace(body.first_result(apply), yielded);
        let at = body.ops(outer).iter().position(|&op| op == apply).unwrap();
        body.ops_mut(outer).splice(at..=at, ops);
        body.resolve_all();
        assert!(body.root_ops().all(|op| llvm::DIALECT.contains(body.kind(op))));
    }
    Ok(())
}

#[test]
fn a_users_operation_among_the_higher_dialects_reaches_its_lowering() {
    let source = r#"func.func @k(%data: memref<?xi64>) attributes {gpu.kernel} {
        %at = gpu.global_id x
        %square = "toy.apply"(%at) ({
        ^entry(%x: index):
          %product = arith.muli %x, %x : index
          "toy.yield"(%product) : (index) -> ()
        }) : (index) -> index
        %value = arith.index_cast %square : index to i64
        memref.store %value, %data[%at] : memref<?xi64>
        return
    }"#;
    let compiler =
        Compiler::default().with_dialect(&toy::DIALECT).with_pass(Placement::First, Pass::new("toy", inline_regions));
    let output = compiler.compile("input", source.as_bytes()).unwrap();
    validate(&Target::default(), &output);
    assert_eq!(run(&output, with_memref(Launch::new("k"), &[0_u64; 4]).global_size(&[4])).get::<u64>(1), [0, 1, 4, 9]);
}

#[test]
fn a_users_types_attributes_and_properties_come_through() {
    let source = r#"llvm.func @f() {
        %0 = "toy.make"() <{own = 7 : i32}> {
          callee = @f, flag, half = 0.5 : f32, list = [array<i32: 1, 2>, {key = i8}],
          mode = #toy.mode<fast, "a,b", 3>, table = dense<[1, 2]> : tensor<2xi16>
        } : () -> !toy.matrix<2, vector<4xf32>, !toy.unit> loc("user.toy":3:9)
        llvm.return
    }"#;
    let compiler = Compiler::default().with_dialect(&toy::DIALECT);
    assert_in_order(
        &imported(&compiler, source),
        [
            "toy.make() {callee = const(@f:ptr<0>), flag = unit, half = const(0.5:f32), list = [[1, 2], {key = i8}]",
            r#"mode = #toy.mode<"fast", "a,b", 3>, own = 7, table = const([1:i16, 2:i16]:array<2, i16>)}"#,
            "!toy.matrix<2, vector<4, f32>, !toy.unit",
            r#"loc("user.toy", 3, 9)"#,
        ],
    );
    let misspelt = compiler.import("input", source.replace("toy.make", "toy.mkae").as_bytes()).err().unwrap();
    assert_eq!(misspelt.help(), Some("did you mean `toy.make`?"));
    assert_in_order(
        &refusal(&Target::default(), source).to_string(),
        ["user.toy:3:9", "no lowering for `toy.make`", "with_dialect"],
    );
}

#[test]
fn a_refusal_has_its_place_and_cause() {
    let in_function =
        |body: &str| format!("func.func private @g(memref<4xi8>)\nfunc.func @f(%x: i32) {{\n{body}\nreturn }}");
    for (source, line, cause) in [
        (in_function("%y = arith.addi %x, %z : i32"), 3, "undeclared SSA value"),
        (in_function("%m = memref.alloc() : memref<4xi8>"), 3, "`memref.alloc` needs a host"),
        (
            in_function("%m = memref.alloca() : memref<4xi8>\ncall @g(%m) : (memref<4xi8>) -> ()"),
            4,
            "address_space<private>",
        ),
        (in_function("llvm.inline_asm has_side_effects \"nop\", \"\" : () -> ()"), 3, "inline assembly"),
        ("\nllvm.func @f(f128)".into(), 2, "`f128` has no form"),
        ("\nllvm.func @f(vector<[4]xi8>)".into(), 2, "has no form"),
        ("\nllvm.mlir.global @g(dense<1> : tensor<3xi8>) : !llvm.array<4 x i8>".into(), 2, "not a constant of type"),
        ("\nllvm.mlir.global @g(dense<1> : tensor<4000000000xi8>) : !llvm.array<4000000000 x i8>".into(), 2, "limit"),
        ("module attributes {llvm.target_triple = \"x86_64-linux\"} {}".into(), 0, "--kernel"),
    ] {
        let error = refusal(&Target::default(), &source);
        assert!(error.to_string().contains(cause), "{source}\n{error}");
        assert_eq!(error.place().map(|place| (place.file.as_str(), place.line)), Some(("input", line)), "{error}");
    }
}

#[test]
fn a_block_with_many_branches_is_split_and_keeps_its_meaning() {
    let step = |n: u32| {
        format!(
            "%c{n} = arith.cmpi ne, %v{n}, %stop : i32
             %v{} = scf.if %c{n} -> i32 {{ %x = arith.addi %v{n}, %one : i32  scf.yield %x : i32 }} else {{ scf.yield %v{n} : i32 }}\n",
            n + 1
        )
    };
    let [in_loop, after_loop]: [String; 2] = [0..70, 71..141].map(|steps| steps.map(step).collect());
    let source = format!(
        "func.func @k(%data: memref<?xi32>) attributes {{gpu.kernel}} {{
           %at = gpu.global_id x
           %stop = memref.load %data[%at] : memref<?xi32>
           %one = arith.constant 1 : i32
           %three = arith.constant 3 : i32
           %v71 = scf.for %turn = %one to %three step %one iter_args(%v0 = %one) -> i32 : i32 {{ {in_loop} scf.yield %v70 : i32 }}
           {after_loop}
           memref.store %v141, %data[%at] : memref<?xi32>
           return
         }}"
    );
    let launch = with_memref(Launch::new("k"), &[100, 208, 999_u32]).global_size(&[3]);
    assert_eq!(run(&compile(source), launch).get::<u32>(1), [100, 208, 211]);
}

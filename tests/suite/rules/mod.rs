//! The rule language, the checker, and what the rewrite stage makes of kernels.

mod checking;
#[cfg(feature = "llvm")]
mod engine;
mod evaluator;
#[cfg(feature = "llvm")]
mod experiments;
#[cfg(feature = "llvm")]
mod fma;
mod language;
mod proofs;
#[cfg(feature = "llvm")]
mod simplification;

use spirula::passes::rewrite::Rewriting;

const TIMES_NINE: &str = include_str!("../../../examples/times-nine.rules");

fn with_rules(text: &str) -> Rewriting {
    let mut rewriting = Rewriting::default();
    rewriting.add_rules("test.rules", text, &[]).unwrap();
    rewriting
}

#[test]
fn a_rule_over_operations_that_are_already_lowered_gets_a_warning() {
    let mut rewriting = Rewriting::default();
    rewriting.add_rules("test.rules", "(rule late (llvm.mul ?x 1) ?x)", &[&spirula::llvm::DIALECT]).unwrap();
    let output = spirula::Compiler::default().with_rewriting(rewriting).compile("input", b"spirula.ir 1").unwrap();
    assert!(output.notes()[0].to_string().starts_with("test.rules:1:1: warning: the rule `late` cannot apply"));
}

#[cfg(feature = "llvm")]
mod kernels {
    use spirula::{Compiler, Output, Target};

    use crate::support::{Assembly, HEADER, validate};

    /// A kernel `k(in, out)` whose work-item `i` loads `%a`, `%b` and `%c` from row `i` of `in`, runs `body`, and stores
    /// `results` in row `i` of `out`. All have type `ty`.
    pub fn kernel(ty: &str, body: &str, results: &[impl AsRef<str>]) -> String {
        let address = |name: &str, base: &str, length: usize, index: usize| {
            format!("%at.{name} = getelementptr [{length} x {ty}], ptr addrspace(1) %{base}, i64 %i, i64 {index}\n")
        };
        let load = |(index, name)| {
            address(name, "in", 3, index) + &format!("%{name} = load {ty}, ptr addrspace(1) %at.{name}\n")
        };
        let store = |(index, name): (usize, &str)| {
            address(&index.to_string(), "out", results.len(), index)
                + &format!("store {ty} %{name}, ptr addrspace(1) %at.{index}\n")
        };
        let loads: String = ["a", "b", "c"].into_iter().enumerate().map(load).collect();
        let stores: String = results.iter().map(AsRef::as_ref).enumerate().map(store).collect();
        format!(
            "{HEADER}declare spir_func i64 @_Z13get_global_idj(i32)\n\
             define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{\n\
             %i = call spir_func i64 @_Z13get_global_idj(i32 0)\n{loads}{body}\n{stores}ret void\n}}\n"
        )
    }

    pub fn costing(mut target: Target, costs: &[(&str, u32)]) -> Compiler {
        target.costs.extend(costs.iter().map(|&(name, cost)| (name.to_owned(), cost)));
        Compiler::new(target)
    }

    /// Compiles with the verifier after each pass, and validates.
    #[track_caller]
    pub fn build(compiler: Compiler, source: &str) -> (Output, Assembly) {
        let compiler = compiler.with_verification(true);
        let output = compiler.compile("input.ll", source.as_bytes()).unwrap();
        validate(compiler.target().unwrap(), &output);
        let assembly = Assembly::of(&output);
        (output, assembly)
    }

    pub fn notes(output: &Output) -> String {
        output.notes().iter().map(|note| format!("{note}\n")).collect()
    }
}

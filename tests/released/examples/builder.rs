//! Builds the kernel `y[i] = a * x[i] + y[i]`, and prints it as SPIR-V assembly.

use spirula::ir::{Builder, Function, Module, Type};
use spirula::{Compiler, Output, Result, llvm};

/// Builds and compiles the kernel.
pub fn saxpy(compiler: &Compiler) -> Result<Output> {
    let cx = compiler.context()?;
    let buffer = cx.pointer_type(llvm::space::GLOBAL);
    let global_id = Function::new(cx.name("_Z13get_global_idj"), cx.function_type(Type::I64, &[Type::I32]));
    let mut kernel = Function::new(cx.name("saxpy"), cx.function_type(Type::VOID, &[Type::F32, buffer, buffer]));
    kernel.is_kernel = true;

    let b = &mut Builder::define(&cx, &mut kernel);
    let [a, x, y] = [0, 1, 2].map(|index| b.arguments()[index]);
    let i = b.op(llvm::Call, Type::I64, &[global_id.address(&cx), cx.int(Type::I32, 0)]);
    let [x_at, y_at] =
        [x, y].map(|base| llvm::GetElementPtr::build(b, buffer, base, &[i], cx.type_attribute(Type::F32)));
    let [x_i, y_i] = [x_at, y_at].map(|pointer| llvm::Load::build(b, Type::F32, pointer));
    let product = b.binary(llvm::FMul, a, x_i);
    let sum = b.binary(llvm::FAdd, product, y_i);
    llvm::Store::build(b, y_at, sum);
    llvm::Return::build(b, &[]);

    let mut module = Module::new(cx);
    module.add_function(global_id)?;
    module.add_function(kernel)?;
    compiler.compile_module(module)
}

fn main() -> Result<()> {
    print!("{}", saxpy(&Compiler::default())?.assembly()?);
    Ok(())
}

//! The options that say what an input leaves open.

use clap::Args;

use crate::Compiler;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct InputArguments {
    /// This function is a kernel; may be repeated, and `run` runs the last
    #[arg(long, value_name = "NAME")]
    pub(super) kernel: Vec<String>,
    /// Fix the size of the work-groups of kernels that state none
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_size)]
    pub(super) workgroup_size: Option<[u32; 3]>,
    /// A kernel takes an MLIR memref of static shape as one pointer
    #[arg(long)]
    pub(super) bare_pointers: bool,
    /// The deepest recursion that must work; a deeper one traps
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=65_536))]
    pub(super) recursion_depth: Option<u32>,
}

impl InputArguments {
    pub(super) fn apply(&self, compiler: Compiler) -> Compiler {
        let mut compiler = self.kernel.iter().fold(compiler, |compiler, name| compiler.with_kernel(name));
        if let Some(size) = self.workgroup_size {
            compiler = compiler.with_workgroup_size(size);
        }
        if let Some(depth) = self.recursion_depth {
            compiler = compiler.with_recursion_depth(depth);
        }
        if self.bare_pointers { compiler.with_bare_pointers(true) } else { compiler }
    }
}

fn parse_size(text: &str) -> Result<[u32; 3], String> {
    let mut size = [1; 3];
    for (axis, number) in text.split(',').enumerate() {
        let extent = number.parse().ok().filter(|&extent| extent > 0);
        *size.get_mut(axis).ok_or("a work-group has three dimensions at most")? =
            extent.ok_or_else(|| format!("`{number}` is not a positive number"))?;
    }
    Ok(size)
}

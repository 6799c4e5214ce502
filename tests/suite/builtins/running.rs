//! Kernels that check each family's results on the device, as `inputs/builtins/check.h` describes.

use super::front_end;
use crate::support::{Assembly, Launch, allowing, compile, compile_for, run};

fn check(name: &str) {
    for level in ["-O0", "-O2"] {
        let launch = Launch::new("check").global_size(&[8]).local_size(&[4]).buffer(&[0_i32; 256]);
        let line = run(&compile(front_end(name, &[level])), launch).get::<i32>(0)[0];
        assert_eq!(line, 0, "the check at {name}.cl:{line} failed with {level}");
    }
}

macro_rules! families {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

families!(work_items arithmetic expansions conversions memory generic atomics groups sub_groups);

#[test]
fn an_allowed_extension_takes_the_place_of_an_expansion() {
    let target = allowing("+SPV_KHR_integer_dot_product,+SPV_KHR_bit_instructions");
    let assembly = Assembly::of(&compile_for(&target, front_end("expansions", &[])));
    for opcode in ["OpSUDot", "OpUDotAccSat", "OpBitReverse", "OpBitFieldInsert", "OpBitFieldSExtract"] {
        assert!(assembly.has(opcode), "{opcode}");
    }
    assert!(!assembly.has("OpIMul"));
}

#[test]
fn pipes_and_blocks_reach_their_instructions() {
    // The optimiser leaves each kernel's code twice: in the kernel, and in the function that it called.
    for (flags, copies) in [(["-O0", "--target=spir64"], 1), (["-O2", "--target=spir"], 2)] {
        let assembly = Assembly::of(&compile(front_end("pipes_and_enqueue", &flags)));
        let counts = [
            ("OpReadPipe", 1),
            ("OpReservedWritePipe", 1),
            ("OpGroupCommitWritePipe", 1),
            ("OpExtInst printf", 1),
            ("OpBuildNDRange", 3),
            ("OpEnqueueKernel", 3),
            ("OpGetKernelWorkGroupSize", 1),
        ];
        for (pattern, count) in counts {
            assert_eq!(assembly.count(pattern), count * copies, "{pattern} with {flags:?}");
        }
    }
}

//! The operations.

use spirula_core::{Effects, Interface, dialect, refine_division};

use crate::behaviour::{
    allocated_type, element_distance, refine_access, refine_address, refine_intrinsic, refine_lane, same_address,
};

dialect! {
    /// The `llvm` dialect.
    pub dialect DIALECT = "llvm", verify = crate::verify::verify, evaluate = crate::evaluate::evaluate;

    /// Integer addition.
    op Add = "add" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Integer subtraction.
    op Sub = "sub" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Integer multiplication.
    op Mul = "mul" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Unsigned division.
    op UDiv = "udiv" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, refine = refine_division;
    /// Signed division, towards zero.
    op SDiv = "sdiv" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, refine = refine_division;
    /// Unsigned remainder.
    op URem = "urem" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, refine = refine_division;
    /// Signed remainder, with the sign of `left`.
    op SRem = "srem" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, refine = refine_division;
    /// Shift left. A shift by the width or more is poison.
    op Shl = "shl" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Shift right, filling with zeros.
    op LShr = "lshr" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Shift right, filling with the sign.
    op AShr = "ashr" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Bitwise and.
    op And = "and" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Bitwise or.
    op Or = "or" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Bitwise exclusive or.
    op Xor = "xor" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;

    /// Flips the sign bit.
    op FNeg = "fneg" (value) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Float addition.
    op FAdd = "fadd" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Float subtraction.
    op FSub = "fsub" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// Float multiplication.
    op FMul = "fmul" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE | COMMUTATIVE, effects = Effects::NONE;
    /// Float division.
    op FDiv = "fdiv" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;
    /// C's `fmod`.
    op FRem = "frem" (left, right) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;

    /// Compares integers or pointers. The predicate is text, as LLVM spells it: `eq`, `slt`, ….
    op ICmp = "icmp" (left, right) [predicate] -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Compares floats. The predicate is text, as LLVM spells it: `oeq`, `uno`, `true`, ….
    op FCmp = "fcmp" (left, right) [predicate] -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Chooses between two values of any type.
    op Select = "select" (condition, if_true, if_false) -> result: PURE | ELEMENTWISE,
        effects = Effects::NONE, interface = Interface::Select;
    /// Its operand, or some fixed value if that is poison.
    op Freeze = "freeze" (value) -> result: PURE | ELEMENTWISE | SAME_TYPE, effects = Effects::NONE;

    /// Drops high bits.
    op Trunc = "trunc" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Widens with zeros.
    op ZExt = "zext" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Widens with the sign.
    op SExt = "sext" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Rounds to a narrower float.
    op FPTrunc = "fptrunc" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Widens a float.
    op FPExt = "fpext" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Float to unsigned, towards zero.
    op FPToUI = "fptoui" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Float to signed, towards zero.
    op FPToSI = "fptosi" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Unsigned to the nearest float.
    op UIToFP = "uitofp" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// Signed to the nearest float.
    op SIToFP = "sitofp" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// A pointer's address, cut or zero-extended.
    op PtrToInt = "ptrtoint" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// The pointer with an address.
    op IntToPtr = "inttoptr" (value) -> result: PURE | ELEMENTWISE, effects = Effects::NONE;
    /// The same pointer in another address space.
    op AddrSpaceCast = "addrspacecast" (value) -> result: PURE | ELEMENTWISE,
        effects = Effects::NONE, interface = Interface::Address(same_address), refine = refine_address;
    /// The same bits as another type.
    op Bitcast = "bitcast" (value) -> result: PURE,
        effects = Effects::NONE, interface = Interface::Address(same_address), refine = refine_address;

    /// A lane of a vector. An index out of range gives poison.
    op ExtractElement = "extractelement" (vector, index) -> result: PURE, refine = refine_lane;
    /// A vector with one lane replaced.
    op InsertElement = "insertelement" (vector, value, index) -> result: PURE, refine = refine_lane;
    /// Lanes of two vectors. The mask is a list of numbers, with -1 for poison.
    op ShuffleVector = "shufflevector" (first, second) [mask] -> result: PURE, effects = Effects::NONE;
    /// A member of an array or struct, at a list of numbers.
    op ExtractValue = "extractvalue" (aggregate) [indices] -> result: PURE, effects = Effects::NONE;
    /// An array or struct with one member replaced.
    op InsertValue = "insertvalue" (aggregate, value) [indices] -> result: PURE, effects = Effects::NONE;

    /// Room for `count` of the type `element`, until the function returns. Optional: `align`, `name`.
    op Alloca = "alloca" (count) [element] -> result,
        effects = Effects::READS, interface = Interface::Allocate(allocated_type);
    /// Reads memory. Optional: `align`, the units `volatile` and `nontemporal`, and if atomic `ordering` and `syncscope`.
    op Load = "load" (pointer) -> result, effects = Effects::LOAD, interface = Interface::Load, refine = refine_access;
    /// Writes memory, with the attributes of a load.
    op Store = "store" (pointer, value), effects = Effects::STORE, interface = Interface::Store, refine = refine_access;
    /// An address inside or beside the `element` at `base`.
    op GetElementPtr = "getelementptr" (base; indices) [element] -> result: PURE | ELEMENTWISE,
        effects = Effects::NONE, interface = Interface::Address(element_distance), refine = refine_address;
    /// Updates memory atomically, and gives the old value. `operation` (`add`, `fmax`, …) and `ordering` (`monotonic`,
    /// `acq_rel`, …) are text, as LLVM spells them. Optional: `align`, `volatile`, and `syncscope` unless it is the system.
    op AtomicRmw = "atomicrmw" (pointer, value) [operation, ordering] -> result;
    /// Compares and exchanges, and gives a struct of the old value and whether it matched. Optional: `weak`, and those
    /// of `atomicrmw`.
    op CmpXchg = "cmpxchg" (pointer, expected, replacement) [ordering, failure_ordering] -> result;
    /// Orders memory accesses. Optional: `syncscope`.
    op Fence = "fence" () [ordering];

    /// Calls the function whose address is the first operand. It has a result unless the function is void. Optional:
    /// `parameters`, a list with a dictionary of `byval` and `sret` types for each argument.
    op Call = "call", interface = Interface::Call;
    /// An intrinsic, whose `name` lacks `llvm.` and the type suffixes: `fma`, `uadd.with.overflow`. Metadata arguments
    /// are left out of the operands and listed in `metadata`. `parameters` has each argument's `align`.
    op Intrinsic = "intrinsic", refine = refine_intrinsic;

    /// Goes to its one successor.
    op Br = "br" (): TERMINATOR, successors = 1, effects = Effects::NONE, interface = Interface::Jump;
    /// Goes to its first successor if `condition`, else to its second.
    op CondBr = "cond_br" (condition): TERMINATOR, successors = 2,
        effects = Effects::NONE, interface = Interface::Branch;
    /// Goes to the successor of the constant in `cases` that equals `selector`. The default successor is listed first.
    op Switch = "switch" (selector; cases): TERMINATOR, effects = Effects::NONE, interface = Interface::Switch;
    /// Returns, with a value unless the function is void.
    op Return = "return" (; values): TERMINATOR, successors = 0, interface = Interface::Return;
    /// Never runs.
    op Unreachable = "unreachable" (): TERMINATOR, successors = 0;
}

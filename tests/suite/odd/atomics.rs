use spirula::Target;

use super::cases::Cases;
use super::kernel;
use crate::support::{Launch, compile, run};

const INTEGER_OPERATIONS: &[&str] = &[
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub_sat",
];

#[test]
fn every_operation_gives_the_old_value_and_writes_only_its_bytes() {
    let mut cases = Cases::default();
    for (ty, size) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8)] {
        let place = format!(
            "%i = and i8 %c, 7; %base = getelementptr i8, ptr1 %out, i32 16; %p = getelementptr {ty}, ptr1 %base, i8 %i"
        );
        let mut add = |body: &str| cases.value(&[ty, ty, "i8"], ty, &format!("{place}; {body}"));
        for operation in INTEGER_OPERATIONS {
            add(&format!("%r = atomicrmw {operation} ptr1 %p, {ty} %a acq_rel"));
        }
        add(&format!(
            "%r = load atomic {ty}, ptr1 %p acquire, align {size}; fence seq_cst; store atomic {ty} %a, ptr1 %p release, align {size}"
        ));
        add(&format!("%r = atomicrmw add ptr1 %base, {ty} %a syncscope(\"singlethread\") monotonic, align 8"));
        add(&format!(
            "%pair = cmpxchg ptr1 %p, {ty} %a, {ty} %b release acquire; %old = extractvalue {{{ty}, i1}} %pair, 0;
             %matched = extractvalue {{{ty}, i1}} %pair, 1; %r = select i1 %matched, {ty} 77, {ty} %old"
        ));
        add(&format!(
            "%own = alloca {ty}; store atomic {ty} %a, ptr %own seq_cst, align {size};
             %old = atomicrmw nand ptr %own, {ty} %b seq_cst; %r = load {ty}, ptr %own"
        ));
    }
    for (ty, size) in [("float", 4), ("double", 8), ("<2 x half>", 4)] {
        for operation in ["fadd", "fsub", "fminimum", "fmaximum"] {
            let body = format!(
                "%old = atomicrmw {operation} ptr1 %out, {ty} %a monotonic; %r = load {ty}, ptr1 %out, align {size}"
            );
            cases.value(&[ty], ty, &body);
        }
    }
    cases.value(
        &["float"],
        "float",
        "%p = getelementptr i32, ptr1 %out, i32 4; %r = atomicrmw xchg ptr1 %p, float %a seq_cst",
    );
    let body = "store atomic ptr1 %in, ptr1 %out monotonic, align 8; %pair = cmpxchg ptr1 %out, ptr1 %in, ptr1 %a.at seq_cst seq_cst;
        %p = atomicrmw xchg ptr1 %out, ptr1 null seq_cst; %r = load i64, ptr1 %p";
    cases.value(&["i64"], "i64", body);
    cases.check(&[Target::default()]);
}

#[test]
fn loops_lose_no_update_among_many_work_items() {
    let body = "%id = call spir_func i64 @_Z13get_global_idj(i32 0)\n%lane = and i64 %id, 3
        %byte = getelementptr i8, ptr addrspace(1) %out, i64 %lane\n%a = atomicrmw add ptr addrspace(1) %byte, i8 1 monotonic
        %half = getelementptr i16, ptr addrspace(1) %out, i64 3\n%b = atomicrmw sub ptr addrspace(1) %half, i16 1 monotonic
        %sum = getelementptr float, ptr addrspace(1) %out, i64 2\n%c = atomicrmw fadd ptr addrspace(1) %sum, float 1.0 monotonic
        %real = uitofp i64 %id to float
        %most = getelementptr float, ptr addrspace(1) %out, i64 3\n%d = atomicrmw fmax ptr addrspace(1) %most, float %real monotonic";
    let module = compile(kernel("declare spir_func i64 @_Z13get_global_idj(i32)", body));
    let count = 40_004;
    let found = run(&module, Launch::new("k").global_size(&[count]).local_size(&[4]).buffer(&[0_u32; 4])).get::<u32>(0);
    let bytes = u32::from_le_bytes([(count / 4) as u8; 4]);
    assert_eq!(
        found,
        [bytes, (count as u32).wrapping_neg() << 16, (count as f32).to_bits(), (count as f32 - 1.0).to_bits()]
    );
}

#[test]
fn a_variable_smaller_than_a_word_is_updated() {
    let body = "store i8 5, ptr addrspace(3) @count\n%old = atomicrmw add ptr addrspace(3) @count, i8 2 monotonic
        %new = load i8, ptr addrspace(3) @count\nstore i8 %new, ptr addrspace(1) %out";
    let module = compile(kernel("@count = internal addrspace(3) global i8 undef, align 1", body));
    assert_eq!(run(&module, Launch::new("k").buffer(&[0_u8])).get::<u8>(0), [7]);
}

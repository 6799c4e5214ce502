use super::{LOAD_PAIR, compile, kernel, on_every_device, outputs, store_all};
use crate::support::{Assembly, HEADER, Launch};

#[test]
fn pointees_are_found_through_memory_calls_and_byte_offsets() {
    let callee = "define internal spir_func float @third(ptr addrspace(1) %p) noinline {
        %q = getelementptr inbounds i8, ptr addrspace(1) %p, i64 8\n%x = load float, ptr addrspace(1) %q\nret float %x\n}\n";
    let body = "%slot = alloca ptr addrspace(1)
        %record = alloca { i8, [2 x float] }
        store ptr addrspace(1) %in, ptr %slot
        %again = load ptr addrspace(1), ptr %slot
        %x = call spir_func float @third(ptr addrspace(1) %again)
        %last = getelementptr inbounds i8, ptr %record, i64 8
        store float %x, ptr %last
        %same = getelementptr { i8, [2 x float] }, ptr %record, i32 0, i32 1, i32 1
        %y = load float, ptr %same
        store float %y, ptr addrspace(1) %out";
    let output = compile(&(kernel(body) + callee));
    assert_eq!(Assembly::of(&output).count("OpBitcast"), 0);
    assert_eq!(outputs(&output, &[&[1, 2, 0x4000_0000]], 1), [[0x4000_0000]]);
}

#[test]
fn one_pointer_serves_many_types() {
    let body = "%byte = getelementptr i8, ptr addrspace(1) %in, i32 %y
        %is_low = icmp ult ptr addrspace(1) %byte, %second
        %either = select i1 %is_low, ptr addrspace(1) %byte, ptr addrspace(1) %in
        %narrow = load i8, ptr addrspace(1) %either
        %a = zext i8 %narrow to i32
        %before = getelementptr i16, ptr addrspace(1) %second, i8 -1
        %half = load i16, ptr addrspace(1) %before
        %b = zext i16 %half to i32
        %self = alloca ptr
        store ptr %self, ptr %self
        %loaded = load ptr, ptr %self
        %is_same = icmp eq ptr %loaded, %self
        %c = zext i1 %is_same to i32
        %address = ptrtoint ptr addrspace(1) %in to i128
        %moved = add i128 %address, 4
        %back = inttoptr i128 %moved to ptr addrspace(1)
        %generic = addrspacecast ptr addrspace(1) %back to ptr addrspace(4)
        %d = load i32, ptr addrspace(4) %generic\n";
    let output = compile(&kernel(&format!("{LOAD_PAIR}{body}{}", store_all(["%a", "%b", "%c", "%d"]))));
    assert_eq!(outputs(&output, &[&[0x0403_0201, 2], &[0x0403_0201, 5]], 4), [[3, 0x0403, 1, 2], [1, 0x0403, 1, 5]]);
}

#[test]
fn constant_expressions_point_into_globals() {
    let globals = "@pointers = internal addrspace(1) constant [2 x ptr addrspace(4)] [
            ptr addrspace(4) addrspacecast (ptr addrspace(1) @numbers to ptr addrspace(4)),
            ptr addrspace(4) addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @numbers, i64 8) to ptr addrspace(4))]
        @numbers = internal addrspace(1) global [3 x i32] [i32 10, i32 20, i32 30]
        @private = private constant [2 x i32] [i32 40, i32 50]\n";
    let body = "%slot = getelementptr ptr addrspace(4), ptr addrspace(1) @pointers, i32 %x
        %pointer = load ptr addrspace(4), ptr addrspace(1) %slot
        %a = load i32, ptr addrspace(4) %pointer
        %b = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @numbers, i64 1)
        %entry = getelementptr [2 x i32], ptr @private, i32 0, i32 %x
        %c = load i32, ptr %entry\n";
    let output =
        compile(&(globals.to_owned() + &kernel(&format!("{LOAD_PAIR}{body}{}", store_all(["%a", "%b", "%c"])))));
    assert_eq!(outputs(&output, &[&[0, 0], &[1, 0]], 3), [[10, 20, 40], [30, 20, 50]]);
}

#[test]
fn an_alloca_may_stand_anywhere() {
    let body = "br label %loop
        loop:
          %count = phi i32 [0, %0], [%next, %loop]
          %room = alloca i32, i32 4
          %generic = alloca i32, addrspace(4)
          %last = getelementptr i32, ptr %room, i32 3
          store i32 %count, ptr %last
          store i32 %y, ptr addrspace(4) %generic
          %a = load i32, ptr %last
          %b = load i32, ptr addrspace(4) %generic
          %next = add i32 %a, %b
          %goes_on = icmp slt i32 %next, %x
          br i1 %goes_on, label %loop, label %end
        end:
          store i32 %next, ptr addrspace(1) %out";
    assert_eq!(outputs(&compile(&kernel(&format!("{LOAD_PAIR}{body}"))), &[&[10, 4]], 1), [[12]]);
}

#[test]
fn the_address_of_an_alloca_in_a_loop_may_be_chosen_within_one_turn() {
    let body = "br label %loop
        loop:
          %count = phi i32 [0, %0], [%next, %join]
          %first = alloca i32
          %other = alloca i32
          store i32 %count, ptr %first
          store i32 %y, ptr %other
          %is_odd = trunc i32 %count to i1
          br i1 %is_odd, label %odd, label %join
        odd:
          br label %join
        join:
          %chosen = phi ptr [%first, %odd], [%other, %loop]
          %step = load i32, ptr %chosen
          %next = add i32 %count, %step
          %goes_on = icmp slt i32 %next, %x
          br i1 %goes_on, label %loop, label %end
        end:
          store i32 %next, ptr addrspace(1) %out";
    let text = format!("{HEADER}{}", kernel(&format!("{LOAD_PAIR}{body}")));
    for results in on_every_device(&text, &Launch::new("k").buffer(&[10, 3]).buffer(&[0])) {
        assert_eq!(results.get::<i32>(1), [18]);
    }
}

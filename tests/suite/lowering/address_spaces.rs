//! What pointers are proved to point into.

use spirula::ir::{Module, Value};
use spirula::passes::analysis::{AddressSpaces, Memories};
use spirula::{Compiler, Target};

use crate::support::HEADER;

const PRIVATE: Memories = Memories::PRIVATE;
const GLOBAL: Memories = Memories::GLOBAL;
const LOCAL: Memories = Memories::LOCAL;

/// What the address of each volatile load of `text` may point into.
fn probed(text: &str, analyse: fn(&Module) -> AddressSpaces) -> Vec<Memories> {
    let module = Compiler::new(Target::default()).import("input", format!("{HEADER}{text}").as_bytes()).unwrap();
    let (cx, spaces) = (module.context(), analyse(&module));
    let mut probes: Vec<(usize, Value)> = Vec::new();
    for (index, function) in module.functions().iter().enumerate() {
        let Some(body) = &function.body else { continue };
        let loads = body.root_ops().filter(|&op| cx.get(body.attributes(op), "volatile").is_some());
        probes.extend(loads.map(|op| (index, body.operands(op)[0])));
    }
    probes.into_iter().map(|(function, pointer)| spaces.of(function, pointer)).collect()
}

#[test]
fn pointers_are_followed_through_calls_choices_aggregates_and_slots() {
    let text = "@tile = internal addrspace(3) global i32 undef
        define internal ptr addrspace(4) @next(ptr addrspace(4) %p) {
          %n = getelementptr i32, ptr addrspace(4) %p, i32 1
          ret ptr addrspace(4) %n
        }
        define spir_kernel void @k(ptr addrspace(1) %in, i1 %c) {
          %slot = alloca ptr addrspace(4)
          %own = addrspacecast ptr %slot to ptr addrspace(4)
          store ptr addrspace(4) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(4)), ptr addrspace(4) %own
          %local = load ptr addrspace(4), ptr %slot
          load volatile i8, ptr addrspace(4) %local
          %global = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
          %moved = call ptr addrspace(4) @next(ptr addrspace(4) %global)
          %maybe = select i1 %c, ptr addrspace(4) %moved, ptr addrspace(4) null
          load volatile i8, ptr addrspace(4) %maybe
          %pair = insertvalue { i32, ptr addrspace(4) } poison, ptr addrspace(4) %local, 1
          %back = extractvalue { i32, ptr addrspace(4) } %pair, 1
          %either = select i1 %c, ptr addrspace(4) %moved, ptr addrspace(4) %back
          load volatile i8, ptr addrspace(4) %either
          ret void
        }";
    assert_eq!(probed(text, AddressSpaces::new), [LOCAL, GLOBAL, GLOBAL | LOCAL]);
}

#[test]
fn address_space_zero_is_private_only_where_that_is_proved() {
    let text = "@counter = internal global i32 0
        define spir_kernel void @k(ptr %flat, ptr byval(i32) %copy, i64 %number, ptr addrspace(1) %table) {
          %own = alloca i32
          load volatile i8, ptr %own
          load volatile i8, ptr %copy
          load volatile i8, ptr %flat
          load volatile i8, ptr @counter
          %exposed = ptrtoint ptr %own to i64
          %made = inttoptr i64 %number to ptr
          load volatile i8, ptr %made
          %entry = load ptr, ptr addrspace(1) %table
          load volatile i8, ptr %entry
          ret void
        }";
    assert_eq!(
        probed(text, AddressSpaces::new),
        [PRIVATE, PRIVATE, GLOBAL, GLOBAL, PRIVATE | GLOBAL, PRIVATE | GLOBAL]
    );
}

#[test]
fn a_slot_whose_address_escapes_holds_whatever_has_escaped() {
    let text = "define internal void @put(ptr %slot, ptr addrspace(4) %p) {
          store ptr addrspace(4) %p, ptr %slot
          ret void
        }
        define spir_kernel void @k(ptr addrspace(3) %tile) {
          %slot = alloca ptr addrspace(4)
          store ptr addrspace(4) null, ptr %slot
          %local = addrspacecast ptr addrspace(3) %tile to ptr addrspace(4)
          call void @put(ptr %slot, ptr addrspace(4) %local)
          %p = load ptr addrspace(4), ptr %slot
          load volatile i8, ptr addrspace(4) %p
          ret void
        }";
    assert_eq!(probed(text, AddressSpaces::new), [GLOBAL | LOCAL]);
}

#[test]
fn another_module_may_pass_anything() {
    let text = "define void @exported(ptr addrspace(4) %generic, ptr %plain) {
          load volatile i8, ptr addrspace(4) %generic
          load volatile i8, ptr %plain
          ret void
        }
        define spir_kernel void @k(ptr addrspace(3) %tile) {
          %local = addrspacecast ptr addrspace(3) %tile to ptr addrspace(4)
          call void @exported(ptr addrspace(4) %local, ptr null)
          ret void
        }";
    assert_eq!(probed(text, AddressSpaces::new), [Memories::all(), PRIVATE]);
    assert_eq!(probed(text, AddressSpaces::of_whole_program), [LOCAL, Memories::empty()]);
}

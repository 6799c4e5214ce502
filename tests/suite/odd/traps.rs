use super::kernel;
use crate::support::{Launch, compile, run};

#[test]
fn a_trap_stops_its_work_item_however_deep_it_is() {
    let outside = "declare spir_func i64 @_Z13get_global_idj(i32)
        define internal spir_func void @panic() noinline noreturn {
          call void @llvm.trap()
          unreachable
        }
        define spir_func i32 @checked(i32 %x) noinline {
          %bad = icmp eq i32 %x, 1
          br i1 %bad, label %fail, label %good
        fail:
          call spir_func void @panic()
          unreachable
        good:
          %r = add i32 %x, 100
          ret i32 %r
        }";
    let body = "%id = call spir_func i64 @_Z13get_global_idj(i32 0)
        %p = getelementptr i32, ptr addrspace(1) %out, i64 %id
        %x = load i32, ptr addrspace(1) %p
        store i32 50, ptr addrspace(1) %p
        %y = call spir_func i32 @checked(i32 %x)
        store i32 %y, ptr addrspace(1) %p
        %bad = icmp eq i32 %x, 2
        br i1 %bad, label %fail, label %good
      fail:
        call void @llvm.ubsantrap(i8 3)
        br label %good
      good:
        call void @llvm.debugtrap()
        store i32 7, ptr addrspace(1) %p";
    let launch = Launch::new("k").global_size(&[4]).buffer(&[0_u32, 1, 2, 3]);
    assert_eq!(run(&compile(kernel(outside, body)), launch).get::<u32>(0), [7, 50, 102, 7]);
}

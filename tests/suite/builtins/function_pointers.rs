//! Addresses of functions, and calls through them.

use spirula::Target;

use crate::support::{HEADER, Launch, allowing, compile_for, run};

#[test]
fn calls_go_through_choices_and_tables_with_the_extension_and_without() {
    let text = format!(
        "{HEADER}@table = internal addrspace(1) constant [2 x ptr] [ptr @double, ptr @add_id]
        declare i64 @_Z13get_global_idj(i32)
        define internal i64 @double(ptr addrspace(1) %p) {{
          %x = load i64, ptr addrspace(1) %p
          %y = add i64 %x, %x
          ret i64 %y
        }}
        define internal i64 @add_id(ptr addrspace(1) %p) {{
          %x = load i64, ptr addrspace(1) %p
          %id = call i64 @_Z13get_global_idj(i32 0)
          %y = add i64 %x, %id
          ret i64 %y
        }}
        define spir_kernel void @k(ptr addrspace(1) %data) {{
          %id = call i64 @_Z13get_global_idj(i32 0)
          %own = getelementptr i64, ptr addrspace(1) %data, i64 %id
          %is_first = icmp eq i64 %id, 0
          %chosen = select i1 %is_first, ptr @add_id, ptr @double
          %once = call i64 %chosen(ptr addrspace(1) %own)
          store i64 %once, ptr addrspace(1) %own
          %entry = getelementptr ptr, ptr addrspace(1) @table, i64 %id
          %listed = load ptr, ptr addrspace(1) %entry
          %twice = call i64 %listed(ptr addrspace(1) %own)
          store i64 %twice, ptr addrspace(1) %own
          ret void
        }}"
    );
    for target in [allowing("+SPV_INTEL_function_pointers"), Target::default()] {
        let output = compile_for(&target, &text);
        assert_eq!(run(&output, Launch::new("k").global_size(&[2]).buffer(&[5_u64, 7])).get::<u64>(0), [10, 15]);
        assert_eq!(output.assembly().unwrap().contains("FunctionPointerCall"), !target.extensions.is_empty());
    }
}

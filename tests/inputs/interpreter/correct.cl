// Kernels without a fault. Each takes the numbers from 0 to 79, and runs in two groups of 40.

#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable

kernel void tree_sum(global int *data) {
    local int partial[40];
    size_t id = get_local_id(0);
    partial[id] = data[get_global_id(0)];
    for (uint stride = 32; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride && id + stride < 40)
            partial[id] += partial[id + stride];
    }
    if (id == 0)
        data[get_global_id(0)] = partial[0];
}

kernel void reverse_bytes(global int *data) {
    local uchar bytes[40];
    size_t id = get_local_id(0);
    bytes[id] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = bytes[39 - id];
}

kernel void count(global int *data) {
    atomic_add(&data[0], 2);
    atomic_max(&data[1], get_global_id(0) * 3);
}

kernel void lock(global int *data) {
    global atomic_int *flag = (global atomic_int *)data;
    while (atomic_exchange_explicit(flag, 1, memory_order_acquire, memory_scope_device) != 0);
    data[1] += 1;
    atomic_store_explicit(flag, 0, memory_order_release, memory_scope_device);
}

// The first work item waits for one that runs after it.
kernel void message(global int *data) {
    global atomic_int *flag = (global atomic_int *)data;
    if (get_global_id(0) == 0) {
        while (atomic_load_explicit(flag, memory_order_acquire, memory_scope_device) == 0);
        data[2] = data[1];
    } else if (get_global_id(0) == 9) {
        data[1] = 42;
        atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
    }
}

kernel void collectives(global int *data) {
    int own = data[get_global_id(0)];
    data[get_global_id(0)] = work_group_scan_exclusive_add(own) + 10000 * sub_group_reduce_max(own);
}

// In each turn, only some lanes reach the reduction.
kernel void divergent_loop(global int *data) {
    int total = 0;
    for (uint turn = 0; turn < 3; turn++)
        if (get_sub_group_local_id() % 3 == turn)
            total += sub_group_non_uniform_reduce_add(1);
    data[get_global_id(0)] = total + 100 * sub_group_shuffle_xor(data[get_global_id(0)], 1);
}

// Padding and unset bit fields are uninitialised, and are copied to the output.
typedef struct { char tag; int low : 3, high : 5; int value; } Padded;
kernel void padding(global int *data) {
    Padded padded;
    padded.tag = 1;
    padded.low = 2;
    padded.value = padded.low + 5;
    if (get_global_id(0) == 0)
        *(global Padded *)data = padded;
}

kernel void maths(global int *data) {
    size_t id = get_global_id(0);
    float whole, x = data[id];
    float3 side = (float3)(3 * x, 4 * x, 0);
    data[id] = rint(length(side) + 1000 * sinpi(x + 0.5f) + 4 * modf(x / 4, &whole));
}

kernel void prints(global int *data) {
    if (get_global_id(0) % 50 == 1)
        printf("%s %03d %.1v2hlf\n", "item", data[get_global_id(0)], (float2)(0.5f, 2));
}

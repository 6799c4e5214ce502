// Each kernel has one fault, on the line whose comment gives the kernel's name and the report.

kernel void past_the_end(global int *data) {
    data[get_global_id(0) + 1] = 1; // past_the_end: out of bounds: work item 7 writes 4 bytes at offset 32 of argument 0
}

kernel void before_a_variable(global int *data) {
    int table[2] = {data[0], data[1]};
    if (get_global_id(0) == 3)
        data[7] = table[data[0] - 1]; // before_a_variable: out of bounds: work item 3 reads 4 bytes at offset -4 of
}

kernel void misaligned(global char *data) {
    *(global int *)(data + 2) = 1; // misaligned: misaligned access: work item 0 writes 4 bytes at offset 2
}

kernel void overflows(global int *data) {
    int sum = data[get_global_id(0)] + (INT_MAX - 4);
    if (sum > 0) // overflows: branch on poison: work item 5
        data[get_global_id(0)] = 0;
}

kernel void divides(global int *data) {
    size_t id = get_global_id(0);
    data[id] = 100 / (data[id] - 6); // divides: division by zero: work item 6
}

kernel void forgets_a_sum(global int *data) {
    local int sums[4];
    size_t id = get_global_id(0);
    if (id != 2)
        sums[id % 4] = 0;
    data[id] = sums[id % 4] + 1; // forgets_a_sum: output of uninitialised memory: work item 2 writes to argument 0
}

kernel void skips_a_barrier(global int *data) {
    if (get_global_id(0) != 6)
        barrier(CLK_LOCAL_MEM_FENCE); // skips_a_barrier: barrier divergence: work item 4 waits here for work item 6
}

kernel void lacks_a_barrier(global int *data) {
    local int shared[4];
    size_t id = get_local_id(0);
    shared[id] = data[id];
    if (id == 3)
        data[7] = shared[0]; // lacks_a_barrier: data race: work item 3 reads offset 0 of
}

kernel void fences_other_memory(global int *data) {
    size_t id = get_global_id(0);
    data[id] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 1)
        data[1] = data[2]; // fences_other_memory: data race: work item 1 reads offset 8 of argument 0
}

kernel void races_between_groups(global int *data) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        data[0] = get_group_id(0) + 1; // races_between_groups: data race: work item 4 writes offset 0 of argument 0
}

kernel void never_ends(global int *data) {
    while (data[0] != get_global_id(0) - 1); // never_ends: step limit: work item 0 is still running after its group has taken 5000 steps
}

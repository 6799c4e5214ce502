#include "check.h"
KERNEL {
    size_t item = get_local_id(0);
    global int *own = SCRATCH + 16 * get_global_id(0);
    vstore4((int4)(1, 2, 3, 4), 0, own + 1);
    vstore3((int3)(5, 6, 7), 2, own);
    SAME(vload8(0, own + 2), (int8)(2, 3, 4, 0, 5, 6, 7, 0));
    SAME(vload3(1, own), (int3)(3, 4, 0));

    global half *halves = (global half *)(own + 12);
    float third = 1.f / (3 + ZERO);
    vstore_half(third, 0, halves);
    vstore_half_rtp(third, 1, halves);
    vstore_half2_rtn((float2)(-third, 2), 1, halves);
    vstorea_half3((float3)(1, 2, 3), 1, halves);
    SAME(vload8(0, (global ushort *)halves), (ushort8)(0x3555, 0x3556, 0xb556, 0x4000, 0x3c00, 0x4000, 0x4200, 0));
    CHECK(vload_half(3, halves) == 2);
    SAME(vloada_half3(1, halves), (float3)(1, 2, 3));
    SAME(vload_half3(1, halves), (float3)(2, 1, 2));

    local int shared[8];
    global int *group = SCRATCH + 64 * get_group_id(0);
    own[0] = 10 + item;
    barrier(CLK_GLOBAL_MEM_FENCE);
    prefetch(group, 4);
    event_t events[2] = {async_work_group_strided_copy(shared, group, 4, 16, 0), async_work_group_copy(shared + 4, group + 1, 4, 0)};
    wait_group_events(2, events);
    CHECK(shared[3 - item] == 13 - item && shared[4 + item] == 1 + item);
    work_group_barrier(CLK_LOCAL_MEM_FENCE + ZERO, memory_scope_work_group + ZERO);
    shared[item] = item;
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(shared[3 - item] == 3 - item);
}

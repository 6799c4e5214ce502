#include "check.h"
KERNEL {
    global int *own = SCRATCH + 16 * get_global_id(0);
    global uint *own_unsigned = (global uint *)own;
    CHECK(atomic_add(own, 5) == 0 && atomic_sub(own, 7) == 5 && atomic_inc(own) == -2 && atom_dec(own) == -1);
    CHECK(atomic_min(own, 1) == -2 && atomic_max(own_unsigned, 1) == -2u && atomic_min(own_unsigned, 6) == -2u);
    CHECK(atomic_max(own, -1) == 6 && atomic_and(own, 3) == 6 && atomic_or(own, 8) == 2 && atomic_xor(own, 9) == 10);
    CHECK(atomic_cmpxchg(own, 4, 1) == 3 && atomic_cmpxchg(own, 3, 0) == 3);
    CHECK(atomic_xchg((global float *)own, 2.f) == 0 && atomic_xchg(own, 0) == 0x40000000);

    global atomic_int *object = (global atomic_int *)own;
    int expected = 1;
    atomic_init(object, 4);
    CHECK(!atomic_compare_exchange_strong(object, &expected, 9) && expected == 4);
    CHECK(atomic_compare_exchange_strong_explicit(object, &expected, 9, memory_order_acq_rel, memory_order_relaxed));
    CHECK(expected == 4 && atomic_fetch_min(object, -3) == 9 && atomic_load(object) == -3);
    CHECK(atomic_fetch_add_explicit(object, 1, memory_order_seq_cst + ZERO, memory_scope_device + ZERO) == -3);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_store_explicit(object, 0, memory_order_release, memory_scope_work_group);
    CHECK(!atomic_flag_test_and_set((global atomic_flag *)own) && atomic_flag_test_and_set((global atomic_flag *)own));
    atomic_flag_clear((global atomic_flag *)own);

    // Bits are compared, so a negative zero is not the zero that is there.
    global atomic_float *real = (global atomic_float *)own;
    float guess = -0.f;
    CHECK(!atomic_compare_exchange_strong(real, &guess, 1.f) && atomic_compare_exchange_strong(real, &guess, 1.5f));
    CHECK(atomic_fetch_add(real, 2.f) == 1.5f && atomic_fetch_sub(real, 4.f) == 3.5f);
    CHECK(atomic_fetch_min(real, -1.f) == -0.5f && atomic_fetch_max(real, 7.f) == -1 && atomic_exchange(real, 0.f) == 7);

    local int count;
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&count, 1 << get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(count == 15);
}

#include "check.h"
KERNEL {
    int item = get_local_id(0);
    CHECK(work_group_reduce_add(item) == 6);
    CHECK(work_group_scan_inclusive_add(0.5f) == 0.5f * (item + 1));
    CHECK(work_group_scan_exclusive_add(2L) == 2 * item);
    CHECK(work_group_reduce_min(item - 1) == -1);
    CHECK(work_group_reduce_min(item - 1u) == 0);
    CHECK(work_group_reduce_max(item - 1.f) == 2);
    CHECK(work_group_broadcast(10 * item, 2) == 20);
    CHECK(work_group_broadcast(10 * item, 3, 0, 0) == 30);
    CHECK(work_group_any(item & 2));
    CHECK(!work_group_all(item));

    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(size <= get_max_sub_group_size() && get_sub_group_id() < get_num_sub_groups());
    CHECK(sub_group_reduce_add(1u) == size);
    CHECK(sub_group_scan_exclusive_add(1u) == lane);
    CHECK(sub_group_broadcast(lane + 5, size - 1) == size + 4);
    CHECK(sub_group_all(2));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}

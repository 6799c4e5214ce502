#include "check.h"
KERNEL {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(sub_group_elect() == (lane == 0));
    CHECK(sub_group_non_uniform_all_equal(size));
    CHECK(sub_group_non_uniform_any(2 * (lane == 0)));
    CHECK(sub_group_broadcast_first(lane + 3) == 3);
    CHECK(sub_group_shuffle(lane, size - 1 - lane) == size - 1 - lane);
    uint4 odd = sub_group_ballot(lane & 1);
    CHECK(odd.x == (0xaaaaaaaa & (1 << size) - 1));
    CHECK(sub_group_ballot_bit_count(odd) == size / 2);
    CHECK(sub_group_ballot_exclusive_scan(odd) == lane / 2);
    CHECK(!!sub_group_inverse_ballot(odd) == (lane & 1));
    CHECK(get_sub_group_eq_mask().x == 1 << lane);
    CHECK(sub_group_non_uniform_reduce_mul(2) == 1 << size);
    CHECK(sub_group_non_uniform_scan_inclusive_or(1 << lane) == (2 << lane) - 1);
    CHECK(sub_group_non_uniform_reduce_logical_and(2 << lane));
    CHECK(sub_group_clustered_reduce_add(lane, 1) == lane);
}

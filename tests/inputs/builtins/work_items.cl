#include "check.h"
KERNEL {
    size_t id = get_global_id(0);
    CHECK(get_work_dim() == 1 && get_global_size(0) == 8 && get_local_size(0) == 4 && get_num_groups(0) == 2);
    CHECK(id < 8 && id == get_group_id(0) * 4 + get_local_id(0) && get_global_offset(0) == 0);
    CHECK(get_global_linear_id() == id && get_local_linear_id() == id % 4 && get_enqueued_local_size(0) == 4);
    CHECK(get_global_id(3) == 0 && get_group_id(77) == 0 && get_global_size(3) == 1 && get_num_groups(-1) == 1);
    CHECK(get_global_id(ZERO) == id && get_local_size(ZERO) == 4 && get_global_size(ZERO + 2) == 1);
    CHECK(get_global_id(ZERO + 3) == 0 && get_local_id(ZERO + 4) == 0 && get_global_offset(ZERO - 1) == 0);
    CHECK(get_global_size(ZERO + 3) == 1 && get_local_size(ZERO + 4) == 1 && get_num_groups(ZERO - 1) == 1);
}

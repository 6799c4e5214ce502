#include "check.h"
KERNEL {
    local int shared;
    int own, *pointers[] = {buffer, &shared, &own};
    CHECK(to_global(pointers[ZERO]) == buffer && to_local(pointers[ZERO + 1]) == &shared);
    CHECK(to_private(pointers[ZERO + 2]) == &own);
    CHECK(get_fence(pointers[ZERO]) & CLK_GLOBAL_MEM_FENCE);

    int captured = ZERO + 40;
    int (^add)(int) = ^(int other) { return captured + other; };
    int (^twice)(int) = ^(int other) { return 2 * other; };
    CHECK(add(twice(1)) == 42);
}

// Each kernel `check` runs as two work-groups of four work-items, on a buffer of zeros. A check that fails leaves its
// line in the first word, and the rest of the buffer is the kernel's to use.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL kernel __attribute__((reqd_work_group_size(4, 1, 1))) void check(global int *buffer)
#define CHECK(holds) if (!(holds)) buffer[0] = __LINE__
#define SAME(found, ...) CHECK(all((found) == (__VA_ARGS__)))
#define NEAR(found, wanted) CHECK(fabs((found) - (wanted)) < 1e-3f)
// Zero, but no optimiser can know it.
#define ZERO (buffer[1])
#define SCRATCH (buffer + 16)

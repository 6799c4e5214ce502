// Stands in for Csmith's header, so that one of its programs becomes the kernel `k`, which gives a checksum of the
// program's variables. With `ON_HOST` a `main` prints that.

#include <float.h>
#include <limits.h>
#include <stdint.h>

#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define STATIC static
#define UNDEFINED(safe_result) (safe_result)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
#include <csmith/safe_math.h>

static uint32_t crc32_context;

static void add_to_checksum(uint64_t value) {
    crc32_context = (crc32_context * 1000003 + (uint32_t)value) * 31 + (uint32_t)(value >> 32);
}

#define transparent_crc(value, name, is_printed) add_to_checksum(value)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(checksum, is_printed)

static int run_program(void);

void k(int *out) {
    run_program();
    *out = crc32_context;
}

#ifdef ON_HOST
int printf(const char *, ...);

int main(void) {
    int checksum;
    k(&checksum);
    printf("%d\n", checksum);
}
#endif

#define main run_program
#define printf(...)

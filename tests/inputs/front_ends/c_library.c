// C's library, a callback, and code that no kernel reaches and that has no form in SPIR-V.
// build: clang-22 -x c -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --kernel k
// in: 3 1 2 0x00636261 0x00646261 6.25
// out: 1 2 3 1 3 2 2.5 6.0 -5.0 10.0 3 0x01010101 16 0xAAAAAAAA
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
unsigned long get_global_id(unsigned);
static const char *const names[] = {"zero", "one", "sixteen letters!"};
_Thread_local int unreached_variable;
long double unreached(long double x) { __asm__("nop"); return x * unreached_variable; }
int main(void) { return fprintf(stderr, "%Lf", unreached(1)); }
static int ascending(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }
static void sort(char *base, int count, int size, int (*compare)(const void *, const void *)) {
  char spare[16];
  for (int i = 0; i < count; i++)
    for (char *at = base; at + size < base + count * size; at += size)
      if (compare(at, at + size) > 0) memcpy(spare, at, size), memmove(at, at + size, size), memcpy(at + size, spare, size);
}
void k(const int *in, int *out) {
  const float x = ((const float *)in)[5];
  float *y = (float *)out, (*const roundings[])(float) = {sqrtf, floorf};
  memcpy(out + get_global_id(0), in, 12);
  sort((char *)out, in[0], sizeof(int), ascending);
  out[3] = memcmp(in + 3, in + 4, in[0]) < 0 && !strncmp((char *)(in + 3), (char *)(in + 4), in[2]);
  out[4] = strlen((char *)(in + 3));
  out[5] = (char *)memchr(in + 3, 'c', 4) - (char *)(in + 3);
  y[6] = roundings[in[1] - 1](x), y[7] = roundings[in[1]](x);
  float complex product = (in[1] + in[2] * I) * (in[0] + 4 * I);
  y[8] = crealf(product), y[9] = cimagf(product);
  out[10] = lroundf(crealf(product / (in[1] + in[2] * I)));
  memset(out + 11, in[1], 4);
  out[12] = strlen(names[in[2]]);
  assert(in[0] != 3);
  out[13] = 0;
}

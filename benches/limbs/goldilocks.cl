// Powers modulo 2^64 - 2^32 + 1.
#include "common.h"
KERNEL {
  const ulong prime = 0xFFFFFFFF00000001;
  ulong x = in[0], y = in[1];
  for (uint t = 0; t < 8 * turns; t++) {
#ifdef WIDE
    x = (U(128))x * y % prime;
#else
    ulong low = x * y, high = mul_hi(x, y), top = high >> 32, middle = (uint)high;
    ulong less = low - top - (low < top ? 0xFFFFFFFF : 0), scaled = (middle << 32) - middle;
    x = less + scaled;
    x += x < scaled ? 0xFFFFFFFF : 0;
    x -= x >= prime ? prime : 0;
#endif
  }
  out[0] = x;
}

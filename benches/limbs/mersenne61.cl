// Polynomial hashing modulo 2^61 - 1.
#include "common.h"
KERNEL {
  const ulong prime = (1UL << 61) - 1;
  ulong x = in[0] >> 4, y = in[1] >> 4;
  for (uint t = 0; t < 8 * turns; t++) {
#ifdef WIDE
    x = ((U(128))x * y + t) % prime;
#else
    ulong low = x * y;
    x = (low & prime) + (low >> 61 | mul_hi(x, y) << 3) + t;
    x -= x >= prime ? prime : 0;
#endif
  }
  out[0] = x;
}

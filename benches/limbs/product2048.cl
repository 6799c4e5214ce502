// The low half of products of 2,048 bits.
#include "common.h"
KERNEL {
#ifdef WIDE
  U(2048) x = LOAD(2048, 0) | 1, y = ~x | 1;
  for (uint t = 0; t < turns / 16; t++) x *= y;
  STORE(2048, x);
#else
  ulong x[32], y[32];
  EACH(i, 32) x[i] = in[i] | !i, y[i] = ~in[i] | !i;
  for (uint t = 0; t < turns / 16; t++) {
    ulong product[32] = {0};
    EACH(i, 32) {
      ulong carry = 0;
      EACH(j, 32 - i) product[i + j] = mac(x[j], y[i], product[i + j], &carry);
    }
    EACH(i, 32) x[i] = product[i];
  }
  EACH(i, 32) out[i] = x[i];
#endif
}

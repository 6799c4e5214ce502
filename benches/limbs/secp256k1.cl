// Products modulo 2^256 - 2^32 - 977.
#include "common.h"
KERNEL {
  const ulong c = 0x1000003D1;
#ifdef WIDE
  U(256) x = LOAD(256, 0), y = LOAD(256, 4);
  for (uint t = 0; t < turns; t++) x = (U(512))x * y % (((U(512))1 << 256) - c);
  STORE(256, x);
#else
  ulong x[4], y[4];
  EACH(i, 4) x[i] = in[i], y[i] = in[4 + i];
  for (uint t = 0; t < turns; t++) {
    ulong product[8] = {0}, more[4], top = 0, carry = 0, over = 0;
    EACH(i, 4) EACH(j, 4) product[i + j] = mac(x[i], y[j], product[i + j], &product[i + 4]);
    EACH(i, 4) x[i] = mac(product[i + 4], c, product[i], &top);
    ulong folded[4] = {top * c, mul_hi(top, c)};
    EACH(i, 4) x[i] = adc(x[i], folded[i], &carry);
    EACH(i, 4) more[i] = adc(x[i], i ? 0 : c, &over);
    EACH(i, 4) x[i] = carry | over ? more[i] : x[i];
  }
  EACH(i, 4) out[i] = x[i];
#endif
}

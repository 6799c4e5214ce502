// Taking 19 decimal digits at a time off a 256-bit number.
#include "common.h"
KERNEL {
  const ulong unit = 10000000000000000000UL;
#ifdef WIDE
  U(256) x = LOAD(256, 0);
  for (uint t = 0; t < 2 * turns; t++) x = x / unit ^ (U(256))(ulong)(x % unit) << 192;
  STORE(256, x);
#else
  ulong x[4];
  EACH(i, 4) x[i] = in[i];
  for (uint t = 0; t < 2 * turns; t++) {
    ulong top = x[3] >= unit, rest = x[3] - (top ? unit : 0);
    EACH(i, 3) {
      ulong low = x[2 - i], fraction = rest * 0xD83C94FB6D2AC34A + low;
      ulong quotient = mul_hi(rest, 0xD83C94FB6D2AC34AUL) + rest + (fraction < low) + 1;
      rest = low - quotient * unit;
      if (rest > fraction) quotient--, rest += unit;
      if (rest >= unit) quotient++, rest -= unit;
      x[2 - i] = quotient;
    }
    x[3] = top ^ rest;
  }
  EACH(i, 4) out[i] = x[i];
#endif
}

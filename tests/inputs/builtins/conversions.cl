#include "check.h"
#define CLAMPED(value, least, most) ((value) < 0 ? ((long)(value) < (least) ? (least) : (value)) : ((ulong)(value) > (most) ? (most) : (value)))
#define TO(type, least, most, value) \
    CHECK(convert_##type##_sat(value) == (type)CLAMPED(value, least, most) && convert_##type(value) == (type)(value))
#define FROM(type) { \
    type value = (type)edges[edge]; \
    TO(char, CHAR_MIN, CHAR_MAX, value); TO(uchar, 0, UCHAR_MAX, value); \
    TO(short, SHRT_MIN, SHRT_MAX, value); TO(ushort, 0, USHRT_MAX, value); \
    TO(int, INT_MIN, INT_MAX, value); TO(uint, 0, UINT_MAX, value); \
    TO(long, LONG_MIN, LONG_MAX, value); TO(ulong, 0, ULONG_MAX, value); }

constant long edges[] = {0, -1, 127, 128, -129, 256, 32768, -32769, 65536, 1L << 31, -1 - (1L << 31), 1L << 32, LONG_MIN, LONG_MAX};

KERNEL {
    for (int edge = ZERO; edge < sizeof edges / sizeof *edges; edge++) {
        FROM(char)
        FROM(uchar)
        FROM(short)
        FROM(ushort)
        FROM(int)
        FROM(uint)
        FROM(long)
        FROM(ulong)
    }
    float4 v = (float4)(-1.5f, 2.5f, 2.75f, -0.25f) + ZERO;
    SAME(convert_int4(v), (int4)(-1, 2, 2, 0));
    SAME(convert_int4_rte(v), (int4)(-2, 2, 3, 0));
    SAME(convert_short4_rtp(v), (short4)(-1, 3, 3, 0));
    SAME(convert_long4_rtn(v), (long4)(-2, 2, 2, -1));
    SAME(convert_uchar4_sat_rtp(v * 101), (uchar4)(0, 253, 255, 0));
    SAME(convert_char4_sat(v * 100), (char4)(-128, 127, 127, -25));
    CHECK(convert_int_sat(NAN + v.x) == 0 && convert_uint_sat(1e20f + v.x) == UINT_MAX);

    int odd = (1 << 24) + 3 + ZERO;
    CHECK(convert_float(odd) == 16777220.f && convert_float_rtz(odd) == 16777218.f);
    CHECK(convert_float_rtp(-odd) == -16777218.f && convert_float_rtn(-odd) == -16777220.f);
    CHECK(convert_float((uint)-odd) > 4e9f && convert_double_rtz(odd) == 16777219);
    CHECK(convert_float_rtn((double)odd) == 16777218.f && convert_float_rte((double)odd) == 16777220.f);
}

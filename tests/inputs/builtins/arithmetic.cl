#include "check.h"
KERNEL {
    float one = ZERO + 1, whole;
    float4 v = (float4)(-2, 0.5f, 3, 8) * one;
    int exponent;
    NEAR(sin(one), 0.84147f);
    NEAR(atan2(one, -one), 2.35619f);
    NEAR(native_exp2(3 * one), 8);
    NEAR(rootn(27 * one, 3), 3);
    CHECK(fma(4097 * one, 4097.f, -16785408.f) == 1);
    CHECK(modf(2.25f * one, &whole) == 0.25f && whole == 2);
    CHECK(frexp(12 * one, &exponent) == 0.75f && exponent == 4);
    CHECK(ilogb(9.0 * one) == 3 && isnan(nan((uint)ZERO)));

    // A scalar serves every lane.
    SAME(fmax(v, one), (float4)(1, 1, 3, 8));
    SAME(min(v, 2.f), (float4)(-2, 0.5f, 2, 2));
    SAME(clamp(v, 0.f, 4 * one), (float4)(0, 0.5f, 3, 4));
    SAME(ldexp(v, ZERO + 1), 2 * v);
    SAME(mix(v, 3 * v, one / 2), 2 * v);
    SAME(step(one, v), (float4)(0, 0, 1, 1));
    SAME(smoothstep(0.f, one, v), (float4)(0, 0.5f, 1, 1));

    CHECK(dot(v, v) == 77.25f && dot(3 * one, 5.f) == 15);
    NEAR(distance((float2)(3, 4) * one, (float2)0), 5);
    SAME(cross((float3)(one, 0, 0), (float3)(0, 1, 0)), (float3)(0, 0, 1));

    // The mangled name alone tells the sign.
    int minus = ZERO - 1;
    uint most = minus;
    CHECK(max(minus, 1) == 1 && max(most, 1u) == most && min((char)minus, (char)1) == -1);
    CHECK(abs(minus) == 1 && abs(most) == most && abs_diff(minus, 1) == 2 && abs_diff(most, 1u) == most - 1);
    CHECK(add_sat(minus, 1) == 0 && add_sat(most, 1u) == most && sub_sat(INT_MIN, -minus) == INT_MIN);
    CHECK(hadd(minus, 2) == 0 && rhadd(minus, 2) == 1 && hadd(most, 1u) == 0x80000000);
    CHECK(mul_hi(minus, 2) == -1 && mul_hi(most, 2u) == 1 && mad_hi(most, 2u, 4u) == 5 && mad24(minus, 3, 1) == -2);
    CHECK(upsample((char)minus, (uchar)1) == -255 && upsample((uchar)most, (uchar)1) == 0xff01);
    CHECK(clz(most >> 5) == 5 && ctz(most << 7) == 7 && popcount(most) == 32 && rotate(most << 1, 4u) == ~16u);
    SAME(clamp((int2)(minus, 9), 0, 5), (int2)(0, 5));
    SAME(clamp((uint2)(most, 0), 1u, 5u), (uint2)(5, 1));

    // True is 1 in a scalar and -1 in a lane.
    float not_a_number = NAN * one;
    CHECK(isless(one, 2.f) == 1 && isnotequal(not_a_number, one) == 1 && islessgreater(not_a_number, one) == 0);
    CHECK(isunordered(not_a_number, one) == 1 && isfinite(one) == 1 && signbit(-one) == 1 && isnormal(0 * one) == 0);
    SAME(isgreater(v, (float4)1), (int4)(0, 0, -1, -1));
    SAME(isinf((double2)(INFINITY * one, 1)), (long2)(-1, 0));
    CHECK(any((int2)(1, minus)) == 1 && all((int2)(1, minus)) == 0 && any(-minus) == 0 && all((long)minus) == 1);
    CHECK(select(1, 2, -minus) == 2 && bitselect(0xf0u, 0x0fu, most & 0x3c) == 0xcc);
    SAME(select((int2)1, (int2)2, (int2)(1, minus)), (int2)(1, 2));
    SAME(shuffle(v, (uint2)(most, 4)), (float2)(8, -2));
    SAME(shuffle2(v, 2 * v, (uint2)(most, 2)), (float2)(16, 3));
}

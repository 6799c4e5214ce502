// Builtins whose instructions need an extension, and which are expanded without it.
#include "check.h"
KERNEL {
    uint word = 0x80ff0102 + ZERO;
    char4 signs = as_char4(word);
    uchar4 bytes = (uchar4)(3, 4, 200, 5);
    CHECK(dot(signs, signs) == 16390 && dot(bytes, as_uchar4(word)) == 51650);
    CHECK(dot(signs, bytes) == -830 && dot(bytes, signs) == -830);
    CHECK(dot_4x8packed_su_int(word, as_uint(bytes)) == -830 && dot_4x8packed_us_int(as_uint(bytes), word) == -830);
    CHECK(dot_4x8packed_ss_int(word, word) == 16390 && dot_4x8packed_uu_uint(word, as_uint(bytes)) == 51650);
    CHECK(dot_acc_sat(signs, bytes, INT_MIN + 9) == INT_MIN && dot_acc_sat(bytes, signs, 830) == 0);
    CHECK(dot_acc_sat_4x8packed_uu_uint(word, word, UINT_MAX - 9) == UINT_MAX);

    CHECK(bit_reverse(word) == 0x4080ff01);
    CHECK(bitfield_extract_unsigned(word, 20, 12) == 0x80f && bitfield_extract_signed(word, 16, 4) == -1);
    CHECK(bitfield_extract_signed(word, 32, ZERO) == 0 && bitfield_extract_unsigned(word, 0, 32 + ZERO) == word);
    CHECK(bitfield_insert(word, 0xabcu, 4, 8) == 0x80ff0bc2 && bitfield_insert(word, 7u, 5, ZERO) == word);
    CHECK(bitfield_insert(word, 7u, 0, 32 + ZERO) == 7);
    SAME(bitfield_extract_signed(bytes, 2, 2), (char4)(0, 1, -2, 1));
    SAME(bitfield_insert((ulong2)(word, 0), (ulong2)3, 62, 2), (ulong2)(0xc000000080ff0102, 0xc000000000000000));
}

// `source` is 3 by 2 texels of CL_RGBA and CL_SIGNED_INT8. Component c of texel (x, y) is -(12 y + 4 x + c).
#include "check.h"
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

__attribute__((noinline)) int4 texel(read_only image2d_t image, sampler_t sampler, float2 at) {
    return read_imagei(image, sampler, at);
}

kernel void check(global int *buffer, read_only image2d_t source, write_only image2d_t copy, sampler_t given) {
    CHECK(get_image_width(source) == 3 && get_image_height(source) == 2);
    CHECK(get_image_channel_data_type(source) == CLK_SIGNED_INT8 && get_image_channel_order(source) == CLK_RGBA);
    SAME(get_image_dim(copy), (int2)(3, 2));
    SAME(read_imagei(source, (int2)(1, 1)), -(int4)(16, 17, 18, 19));
    CHECK(read_imagei(source, edge, (int2)(9, -1)).x == -8 && read_imagei(source, given, (int2)(-1, 9)).x == -12);
    CHECK(texel(source, edge, (float2)(1.5f, 0.5f)).x == -4 && texel(source, repeat, (float2)(1.5f, 0.75f)).x == -16);
    for (int index = 0; index < 6; index++) {
        int2 at = (int2)(index % 3, index / 3);
        write_imagei(copy, at, read_imagei(source, at) - 1);
    }
}

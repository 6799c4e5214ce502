// Builtins whose results the interpreter and a driver must agree on. Each of 8 work items writes a row of floats.

#pragma OPENCL EXTENSION cl_khr_subgroups : enable

#define START                                  \
    int id = get_global_id(0);                 \
    global float *row = out + 128 * id;        \
    float x = 1.37f * id - 4.2f, y = 0.3f + id
#define PUT(value) *row++ = (value)
#define PUT4(value) vstore4(convert_float4(value), 0, row), row += 4

kernel void maths(global float *out) {
    START;
    float part;
    int whole;
    PUT(fract(x, &part)), PUT(part), PUT(modf(x, &part)), PUT(part), PUT(sincos(x, &part)), PUT(part);
    PUT(frexp(x, &whole)), PUT(whole), PUT(remquo(9 * x, y, &whole)), PUT(whole), PUT(lgamma_r(x, &whole)), PUT(whole);
    PUT(tanpi(x)), PUT(cospi(x)), PUT(atan2pi(x, y)), PUT(rootn(x, 3)), PUT(powr(y, x)), PUT(pown(x, id - 3));
    PUT(ilogb(x)), PUT(logb(x)), PUT(ldexp(x, id)), PUT(maxmag(x, y)), PUT(minmag(x, y)), PUT(fdim(x, 1)), PUT(tgamma(x));
    PUT(smoothstep(-2, 3, x)), PUT(mix(x, y, 0.25f)), PUT(step(0.0f, x)), PUT(sign(x)), PUT(clamp(x, -1.0f, 2.0f));
    PUT(as_int(nextafter(x, 0.0f)) - as_int(x)), PUT(isnormal(x * 1e-38f)), PUT(signbit(x));
    float4 a = (float4)(x, y, 2, -x), b = (float4)(y, 1, x, 3);
    PUT(dot(a, b)), PUT(distance(a, b)), PUT4(normalize(a)), PUT4(cross(a, b));
    PUT4(select(a, b, isless(a, b))), PUT(any(a > b)), PUT(all(a != b)), PUT4(shuffle2(a, b, (uint4)(id, 7, 2 * id, 9)));
    PUT4(convert_char4_sat_rtp(a * 40)), PUT4(convert_int4_rtn(a)), PUT(convert_float_rtz(16777219 + id) - 16777216);
    ushort halves[8] __attribute__((aligned(8)));
    vstore_half4_rtz(a, 0, (half *)halves), vstorea_half3_rtp(b.xyz, 1, (half *)halves);
    PUT4(vload_half4(0, (half *)halves)), PUT(vloada_half3(1, (half *)halves).z);
}

kernel void integers(global float *out) {
    START;
    short4 a = (short4)(id * 5000, -id * 4001, id, 32767), b = (short4)(-32768, 30000, 3, id);
    PUT4(hadd(a, b)), PUT4(rhadd(a, b)), PUT4(abs_diff(a, b)), PUT4(add_sat(a, b)), PUT4(mad_sat(a, b, a));
    PUT4(mad_hi(a, b, b)), PUT4(rotate(a, b)), PUT4(clz(a)), PUT4(bitselect(a, b, a + b)), PUT4(upsample(a, as_ushort4(b)));
    PUT(mad24(id, -1000, 7)), PUT4(convert_uchar4_sat(a));
}

__attribute__((intel_reqd_sub_group_size(4))) kernel void groups(global float *out) {
    START;
    local float staged[8];
    PUT(x);
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(staged, out, 8, 128, 0);
    wait_group_events(1, &copied);
    PUT(staged[7 - id]), PUT(get_sub_group_id()), PUT(get_num_sub_groups()), PUT(get_sub_group_size());
    PUT(work_group_broadcast(x, 5)), PUT(work_group_any(id == 6)), PUT(work_group_all(id != 6));
    PUT(work_group_scan_exclusive_max(id - 3)), PUT(sub_group_scan_inclusive_min(-x)), PUT(sub_group_broadcast(y, 2));
    PUT(sub_group_shuffle(x, 3 - id % 4)), PUT(sub_group_clustered_reduce_add(y, 2));
    if (id % 3 != 0) {
        uint4 ballot = sub_group_ballot(id != 2);
        PUT(ballot.x), PUT(sub_group_elect()), PUT(sub_group_ballot_exclusive_scan(ballot)), PUT(sub_group_broadcast_first(id));
        PUT(sub_group_ballot_find_msb(ballot)), PUT(sub_group_non_uniform_all_equal(id / 5));
    }
}

#define SAMPLE(settings, at) { const sampler_t sampler = settings; PUT4(read_imagef(picture, sampler, at)); }

kernel void images(global float *out, read_only image2d_t picture, write_only image2d_t written) {
    START;
    float2 at = (float2)(x, y - 2);
    SAMPLE(CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, at);
    SAMPLE(CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, convert_int2(at));
    SAMPLE(CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR, at);
    SAMPLE(CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR, at);
    SAMPLE(CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR, at);
    SAMPLE(CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST, at);
    PUT(get_image_height(picture)), PUT(get_image_channel_order(picture)), PUT(get_image_channel_data_type(written));
    write_imagef(written, (int2)(id % 4, id / 4), (float4)(x / 3, y / 7, 0.25f, -1));
}

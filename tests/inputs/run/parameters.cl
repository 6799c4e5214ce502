typedef struct { int count; float weight; } Record;

kernel void values(global long *out, char small, ulong large, float3 lanes, Record record, double precise) {
    out[0] = small;
    out[1] = large;
    out[2] = lanes.x + 10 * lanes.y + 100 * lanes.z;
    out[3] = record.count * record.weight;
    out[4] = as_long(precise);
}

kernel void copy(global int *to, global const int *from) {
    to[get_global_id(0) - get_global_offset(0)] = from[get_global_id(0)];
}

kernel void add(global int *sum, int term) {
    *sum += term;
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void reverse(global int *data, local int *tile) {
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[3 - get_local_id(0)];
}

kernel void pictures(read_only image2d_t flat, sampler_t sampler, read_only image3d_t volume,
                     read_only image2d_array_t layers, write_only image2d_t out) {
    float4 wrapped = read_imagef(flat, sampler, (float2)(1.25f, 0.25f));
    float deep = read_imagef(volume, (int4)(3, 2, 1, 0)).x, layered = read_imagef(layers, (int4)(1, 0, 2, 0)).x;
    write_imagef(out, (int2)(1, 0), (float4)(rint(255 * wrapped.x), rint(255 * wrapped.z), deep, layered));
}

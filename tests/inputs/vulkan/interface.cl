typedef struct { uchar bytes[3]; } Three;
typedef struct { short low, high; uint words[5]; } Mixed;
typedef struct { uint words[32]; } Large;

kernel void small(global uint *out, char a, short b, uchar2 c, ulong d, Three e, float3 f, Mixed g, int index) {
  g.words[1] += 10;
  uint all[] = {a, b, c.x, c.y, d, d >> 32, e.bytes[index], f.x * 2, f.z * 2, g.low, g.words[index - 1], g.words[4]};
  for (int i = 0; i < 12; i++) out[i] = all[i];
}

kernel void large(global uint *out, Large table, ulong8 lanes, int index) {
  out[0] = table.words[index];
  out[1] = lanes.s7 + table.words[31];
}

static uint last_size(void) { return get_local_size(get_work_dim() - 1); }

kernel void work_items(global uint *out) {
  out += 12 * get_global_linear_id();
  for (int axis = 0; axis < 2; axis++) {
    *out++ = get_global_id(axis) + get_global_offset(axis);
    *out++ = get_local_id(axis);
    *out++ = get_group_id(axis);
    *out++ = get_global_size(axis);
    *out++ = get_num_groups(axis);
  }
  *out++ = last_size() + 10 * get_local_size(2);
  *out++ = get_local_linear_id();
}

constant sampler_t BORDER = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t REPEAT = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

static float4 fetch(read_only image2d_t picture, sampler_t sampler, int2 at) { return read_imagef(picture, sampler, at); }

kernel void pictures(global uint *out, read_only image2d_t floats, sampler_t edge, read_only image2d_t integers,
                     write_only image2d_t result) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = fetch(floats, edge, at + 1) + 2 * fetch(floats, BORDER, at - 1) + 3 * read_imagef(floats, at);
  sum += read_imagef(floats, REPEAT, convert_float2(at) * 0.5f + 0.1f) + convert_float4(read_imagei(integers, at));
  write_imagef(result, at, sum);
  out[0] = get_image_width(floats) + 10 * get_image_height(result);
  out[1] = get_image_channel_order(floats);
  out[2] = get_image_channel_data_type(integers);
}

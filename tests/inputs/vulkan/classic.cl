#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#define TILE 8

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void multiply(global const float *left, global const float *right, global float *product, uint side) {
  local float left_tile[TILE][TILE], right_tile[TILE][TILE];
  uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (uint start = 0; start < side; start += TILE) {
    left_tile[y][x] = left[row * side + start + x];
    right_tile[y][x] = right[(start + y) * side + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < TILE; k++) sum += left_tile[y][k] * right_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * side + column] = sum;
}

static void fold(local uint *partial, uint id) {
  for (uint stride = get_local_size(0) / 2; stride; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] += partial[id + stride];
  }
}

kernel void reduce(global const uint *values, global uint *sums, local uint *partial) {
  uint id = get_local_id(0);
  partial[id] = values[get_global_id(0)];
  fold(partial, id);
  if (id == 0) sums[get_group_id(0)] = partial[0];
}

kernel void histogram(global const uchar *bytes, global atomic_uint *counts) {
  local uint bins[16];
  uint id = get_local_id(0);
  if (id < 16) bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[bytes[get_global_id(0)] >> 4]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < 16) atomic_fetch_add(&counts[id], bins[id]);
}

kernel void scan_sub_groups(global uint4 *out) {
  uint id = get_local_id(0);
  out[id] = (uint4)(get_sub_group_size(), sub_group_reduce_add(id), sub_group_scan_exclusive_add(id),
                    sub_group_broadcast(id, 0));
}

// Small kernels that between them have most kinds of instruction. `PART` chooses one.
#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : enable

#if PART == 0
typedef struct { char tag; short2 pair; float weights[3]; } Record;
constant int table[4] = {3, 1, 4, 1};
kernel void memory(global Record *records, global long *out, int n, float4 scale) {
  Record copy = records[n];
  copy.weights[n & 1] *= scale.y;
  records[0] = copy;
  out[get_global_id(0)] = table[n & 3] + (long)copy.weights[n >> 1] + convert_int_sat(scale.x);
  vstore4(scale.wzyx * vload4(n, (global float *)out), 1, (global float *)out);
}
#elif PART == 1
__attribute__((noinline)) static int step_of(int x) { return x & 1 ? 3 * x + 1 : x / 2; }
kernel void control(global volatile int *out, int n) {
  for (int i = 0; i < n; i++) {
    switch (out[i]) {
      case 1: out[1] = step_of(i); break;
      case 5: if (out[2]) continue; out[3] = 1; break;
      case 7: return;
      default: while (out[4] > i) out[5] = i;
    }
    out[6] = i;
  }
}
#elif PART == 2
__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void sharing(global atomic_int *counter, global int *out, local int *scratch) {
  local int total;
  scratch[get_local_id(0)] = atomic_fetch_add_explicit(counter, 1, memory_order_acq_rel, memory_scope_device);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_cmpxchg(&total, 0, scratch[1]);
  out[1] = sub_group_reduce_add(total) + sub_group_ballot(out[2]).x + atomic_load(counter);
  atomic_store(counter, 2);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
}
#elif PART == 3
kernel void images(read_only image2d_t from, write_only image2d_t to, sampler_t sampler, float2 at) {
  float4 texel = read_imagef(from, sampler, at);
  write_imagei(to, (int2)(get_image_width(from), 1), convert_int4(texel));
}
#else
kernel void arithmetic(global float *out, global double *wide, global uint2 *bits, uchar small) {
  out[0] = sqrt(out[1]) + fmin(out[2], (float)wide[0]) * dot(vload2(1, out), vload2(2, out));
  out[3] = isnan(out[4]) ? small : exp(out[5]);
  bits[0] = popcount(bits[1]) + clz(bits[2]) + mul_hi(bits[3], bits[4]) + (bits[5] >> small);
  wide[1] = as_double(bits[6]) + any(bits[7] > 2);
}
#endif

// The sizes of the grid in three spellings, shared memory, fences, scoped atomics and OCML.
// build: clang-22 -x hip --cuda-device-only --offload-arch=gfx900 -nogpuinc -nogpulib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --workgroup-size 16
// in: 3 2.25
// out: 360 16 16 16 1 1.5 0.5625 2 0xAAAAAABA 30
#define DEVICE __attribute__((device))
#define PRIVATE __attribute__((address_space(5)))
extern "C" DEVICE unsigned long __ockl_get_local_size(unsigned), __ockl_get_num_groups(unsigned);
extern "C" DEVICE float __ocml_sqrt_f32(float), __ocml_frexp_f32(float, PRIVATE int *);
__attribute__((constant)) const unsigned table[4] = {10, 20, 30, 40};
struct Pair { unsigned first, second[6]; };
DEVICE void synchronise() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE __attribute__((noinline)) void add(unsigned *to, Pair by) { __hip_atomic_fetch_add(to, by.second[by.first]++, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
extern "C" __attribute__((global)) void k(const unsigned *in, unsigned *out) {
  __attribute__((shared)) unsigned total;
  unsigned thread = __builtin_amdgcn_workitem_id_x();
  if (thread == 0) total = 0;
  synchronise();
  Pair pair = {1, {1, in[0] * thread}};
  add(&total, pair);
  pair.first = 0;
  add(out + 8, pair);
  synchronise();
  if (thread) return;
  int exponent;
  out[0] = total, out[1] = __builtin_amdgcn_workgroup_size_x(), out[2] = __builtin_amdgcn_grid_size_x();
  out[3] = __ockl_get_local_size(0), out[4] = __ockl_get_num_groups(0) + __builtin_amdgcn_workgroup_id_x();
  ((float *)out)[5] = __ocml_sqrt_f32(((const float *)in)[1]);
  ((float *)out)[6] = __ocml_frexp_f32(((const float *)in)[1], (PRIVATE int *)&exponent);
  out[7] = exponent, out[9] = table[in[0] - 1];
}

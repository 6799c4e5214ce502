// Helpers that are given pointers into each kind of memory, and a pointer chosen at run time.
// build: clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx70 -nocudainc -nocudalib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --workgroup-size 8
// in: 1 5 2
// out: 28 56 140 12 7 30 8 1 0 3
#define DEVICE __attribute__((device))
__attribute__((constant)) unsigned weights[4] = {3, 4, 5, 0};
struct Span { const unsigned *first; unsigned count; DEVICE const unsigned &operator[](unsigned at) const { return first[at]; } };
DEVICE __attribute__((noinline)) unsigned sum(const unsigned *from, unsigned count) {
  unsigned total = 0;
  for (const unsigned *at = from; at != from + count; at++) total += *at;
  return total;
}
DEVICE __attribute__((noinline)) unsigned sum_span(Span span) {
  unsigned total = 0;
  for (unsigned at = 0; at < span.count; at++) total += span[at];
  return total;
}
extern "C" __attribute__((global)) void k(const unsigned *in, unsigned *out) {
  __attribute__((shared)) unsigned tile[8], count;
  unsigned thread = __nvvm_read_ptx_sreg_tid_x(), mine[8];
  tile[thread] = thread;
  if (thread == 0) count = 0;
  for (unsigned at = 0; at < 8; at++) mine[at] = at * in[2];
  __syncthreads();
  __nvvm_atom_add_gen_i((int *)&count, 1);
  unsigned any = __nvvm_bar0_or(thread == 5), all = __nvvm_bar0_and(thread != 5), some = __nvvm_bar0_popc(thread > 4);
  if (thread) return;
  out[0] = sum(tile, 8);
  out[1] = sum(mine, 8);
  out[2] = in[1] * sum_span({tile, 8});
  out[3] = sum(weights, 3);
  out[4] = sum(in + 1, 2);
  out[5] = sum(in[0] ? mine : tile, 6);
  out[6] = count, out[7] = any, out[8] = all, out[9] = some;
}

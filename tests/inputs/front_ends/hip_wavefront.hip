// A wavefront of 64.
// build: clang-22 -x hip --cuda-device-only --offload-arch=gfx900 -nogpuinc -nogpulib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// on: intel pocl
// flags: --workgroup-size 64
// in: 3
// out: 6048 0x49249249 0x92492492 120 15 63
extern "C" __attribute__((global)) void k(const int *in, int *out) {
  int lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)), own = in[0] * lane, total = own;
  for (int offset = 32; offset; offset /= 2) total += __builtin_amdgcn_ds_bpermute((lane ^ offset) << 2, total);
  unsigned long thirds = __builtin_amdgcn_ballot_w64(lane % 3 == 0);
  int fortieth = __builtin_amdgcn_readlane(own, 40), first = __builtin_amdgcn_readfirstlane(own + 15);
  if (lane == 63) out[0] = total, out[1] = thirds, out[2] = thirds >> 32, out[3] = fortieth, out[4] = first, out[5] = lane;
}

// Shuffles, votes and reductions of two warps.
// build: clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx70 -nocudainc -nocudalib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// on: intel pocl
// flags: --workgroup-size 64
// in: 3
// out: 1488 4560 0x49249249 0x92492492 1 0 21 117 0x11111111 0x11111111 93 189 3 99 33 129
extern "C" __attribute__((global)) void k(const int *in, int *out) {
  unsigned thread = __nvvm_read_ptx_sreg_tid_x(), lane = __nvvm_read_ptx_sreg_laneid(), warp = thread / 32;
  int own = in[0] * thread, total = own;
  for (int offset = 16; offset; offset /= 2) total += __nvvm_shfl_sync_down_i32(~0u, total, offset, 31);
  unsigned thirds = __nvvm_vote_ballot_sync(~0u, thread % 3 == 0);
  int any = __nvvm_vote_any_sync(~0u, thread == 7), seventh = __nvvm_shfl_sync_idx_i32(~0u, own, 7, 31);
  int alike = __nvvm_match_any_sync_i32(~0u, thread & 3), most = __nvvm_redux_sync_max(own, ~0u);
  // The second stays within segments of 8.
  int neighbour = __nvvm_shfl_sync_bfly_i32(~0u, own, 1, 31), above = __nvvm_shfl_sync_up_i32(~0u, own, 1, 24 << 8);
  if (lane == 0) {
    out[warp] = total, out[2 + warp] = thirds, out[4 + warp] = any;
    out[6 + warp] = seventh, out[8 + warp] = alike, out[10 + warp] = most, out[12 + warp] = neighbour;
  }
  if (lane == 12) out[14 + warp] = above;
}

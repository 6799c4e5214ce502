// libdevice's and NVVM's arithmetic and conversions.
// build: clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx70 -nocudainc -nocudalib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// in: 2.5 -7.5 0x80000001 16777217 0x44332211 0x88776655
// out: 2 -8 -7 0 16777218.0 16777216.0 1.0 0.625 2 -1.5 0 2 0x80000001 1 0x11448855 0xff0000ff 0x33 6.25 0x4100 -0.5 -7.0
#define DEVICE extern "C" __attribute__((device))
DEVICE int __nv_float2int_rn(float), __nv_float2int_rd(float), __nv_float2int_ru(float), __nv_clz(int), __nv_popc(int), __nv_brev(int), __nv_ffs(int);
DEVICE unsigned __nv_float2uint_rz(float), __nv_byte_perm(int, int, int), __nv_umul24(unsigned, unsigned);
DEVICE float __nv_int2float_ru(int), __nv_int2float_rz(int), __nv_saturatef(float), __nv_frexpf(float, int *), __nv_fmodf(float, float);
DEVICE float __nv_fmul_rn(float, float), __nv_modff(float, float *);
DEVICE unsigned short __nv_float2half_rn(float);
extern "C" __attribute__((global)) void k(const int *in, int *out) {
  const float *x = (const float *)in;
  float *y = (float *)out;
  out[0] = __nv_float2int_rn(x[0]), out[1] = __nv_float2int_rd(x[1]), out[2] = __nv_float2int_ru(x[1]);
  out[3] = __nv_float2uint_rz(x[1]), y[4] = __nv_int2float_ru(in[3]), y[5] = __nv_int2float_rz(in[3]);
  y[6] = __nv_saturatef(x[0]), y[7] = __nv_frexpf(x[0], out + 8), y[9] = __nv_fmodf(x[1], 2);
  out[10] = __nv_clz(in[2]), out[11] = __nv_popc(in[2]), out[12] = __nv_brev(in[2]), out[13] = __nv_ffs(in[2]);
  out[14] = __nv_byte_perm(in[4], in[5], 0x0374), out[15] = __nvvm_prmt(in[4], in[5], 0xf88f);
  out[16] = __nv_umul24(in[2] + 2, in[4]) & 0xff, y[17] = __nv_fmul_rn(x[0], x[0]);
  out[18] = __nv_float2half_rn(x[0]), y[19] = __nv_modff(x[1], y + 20);
}

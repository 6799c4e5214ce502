// Recursion in tail position needs no stack, for the other target that is a host.
// build: clang-22 -x c --target=aarch64-linux-gnu -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --kernel k
// in: 1071 462 10001
// out: 21 0 10001
static unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }
static int is_odd(unsigned n);
static __attribute__((noinline)) int is_even(unsigned n) { if (n == 0) return 1; return is_odd(n - 1); }
static __attribute__((noinline)) int is_odd(unsigned n) { if (n == 0) return 0; return is_even(n - 1); }
static void count(unsigned n, unsigned *to) { if (n) { *to += 1; count(n - 1, to); } }
void k(const unsigned *in, unsigned *out) {
  out[0] = gcd(in[0], in[1]);
  out[1] = is_even(in[2]);
  out[2] = 0;
  count(in[2], out + 2);
}

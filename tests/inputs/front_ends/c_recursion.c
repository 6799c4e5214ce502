// Cycles with several entries and results, variables that are lent to deeper frames, and an overflow.
// build: clang-22 -x c -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --kernel k --recursion-depth 20
// in: 9 30
// out: 34 1 0 45 9 9 4.5 55 0xAAAAAAAA
struct Link { int value; const struct Link *next; };
struct Big { int values[6]; };
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int is_odd(unsigned n);
static int is_even(unsigned n) { if (n == 0) return 1; return is_odd(n - 1); }
static int is_odd(unsigned n) { if (n == 0) return 0; return is_even(n - 1); }
static int total(const struct Link *link) { return link ? link->value + total(link->next) : 0; }
static int build(int n, const struct Link *next) { struct Link link = {n, next}; return n ? build(n - 1, &link) : total(next); }
static int ackermann(int m, int n) { return !m ? n + 1 : !n ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1)); }
static float halves(int n);
static __attribute__((noinline)) void count(int n, int *to) { *to = n ? 2 * halves(n - 1) + 1 : 0; }
static __attribute__((noinline)) float halves(int n) { int steps; count(n, &steps); return steps * 0.5f; }
static int copies(struct Big big) { if (big.values[0]-- == 0) return 1; int rest = copies(big); return rest + big.values[0] + 2; }
static int deep(int n, volatile int *to) { if (n) *to += deep(n - 1, to); return n; }
void k(const int *in, int *out) {
  out[0] = fibonacci(in[0]);
  out[1] = is_odd(in[0] * 1001), out[2] = is_even(in[0] * 1001);
  out[3] = build(in[0], 0);
  out[4] = ackermann(2, in[0] / 3);
  count(in[0], out + 5), ((float *)out)[6] = halves(in[0]);
  out[7] = copies((struct Big){{in[0]}});
  volatile int sum = 0;
  out[8] = deep(in[1], &sum);
}

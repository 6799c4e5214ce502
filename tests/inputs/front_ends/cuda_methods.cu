// Virtual methods of one signature that call each other, a table of functions, and a failed assertion.
// build: clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx70 -nocudainc -nocudalib -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// in: 1 7 2
// out: 98 14 8 343 0xAAAAAAAA
#define DEVICE __attribute__((device))
extern "C" DEVICE __attribute__((noreturn)) void __assertfail(const char *, const char *, unsigned, const char *, unsigned long);
struct Shape {
  DEVICE virtual unsigned area(unsigned side) const = 0;
  DEVICE virtual unsigned volume(unsigned side) const { return 2 * area(side); }
};
struct Square : Shape { DEVICE unsigned area(unsigned side) const override { return side * side; } };
struct Strip : Shape { DEVICE unsigned area(unsigned side) const override { return side; } };
DEVICE unsigned next(unsigned x) { return x + 1; }
DEVICE unsigned cube(unsigned x) { return x * x * x; }
DEVICE __attribute__((noinline)) unsigned apply(unsigned (*function)(unsigned), unsigned x) { return function(x); }
extern "C" __attribute__((global)) void k(const unsigned *in, unsigned *out) {
  Square square;
  Strip strip;
  const Shape *volatile shapes[2] = {&strip, &square};
  unsigned (*const table[3])(unsigned) = {nullptr, next, cube};
  out[0] = shapes[in[0]]->volume(in[1]);
  out[1] = shapes[in[0] - 1]->volume(in[1]);
  out[2] = apply(table[in[0]], in[1]);
  out[3] = apply(table[in[2]], in[1]);
  if (in[2] == 2) __assertfail("in[2] != 2", "k.cu", 1, "k", 1);
  out[4] = 0;
}

// C++ with its library, unwinding, and a kernel whose name is mangled.
// build: clang-22 -x c++ -O$LEVEL -w -S -emit-llvm $SOURCE -o $OUT
// flags: --kernel k
// in: 5 3 9 1
// out: 1 3 5 9 25 6 0xAAAAAAAA
#include <algorithm>
#include <array>
#include <cstdlib>
struct Step { virtual ~Step() = default; virtual int apply(int x) const = 0; };
struct Square : Step { int apply(int x) const override { return x * x; } };
struct Add : Step { int by; explicit Add(int by) : by(by) {} int apply(int x) const override { return x + by; } };
void k(const int *in, int *out) {
  std::array<int, 4> values;
  std::copy(in, in + 4, values.begin());
  for (auto at = values.begin(); at != values.end(); ++at) std::iter_swap(at, std::min_element(at, values.end(), [](int a, int b) { return a < b; }));
  std::copy(values.begin(), values.end(), out);
  Square square;
  Add add(in[3]);
  const Step *volatile steps[] = {&square, &add};
  out[4] = steps[0]->apply(in[0]), out[5] = steps[1]->apply(in[0]);
  out[6] = values.at(in[2]);
}

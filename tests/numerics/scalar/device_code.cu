// Compiled, not run: what scalar.h promises for CUDA and HIP device code.

#include <cstdint>
#include <limits>

#include "mxref/numerics/scalar.h"

using E3M3 = mxref::Float<mxref::FloatFormat{3, 3, 3}>;

__attribute__((global)) void UseScalars(const float* in, mxref::BF16* out,
                                        std::uint64_t* steps, double* wide) {
  const mxref::F8E4M3FN a(in[0], {.overflow = mxref::Overflow::kSaturate});
  const mxref::F4E2M1FN b(in[1], {.rounding = mxref::Rounding::kStochastic},
                          {.value = 5, .count = 4});
  E3M3 c(a);
  c += -c * E3M3(3) / std::numeric_limits<E3M3>::max();
  const auto [root, flags] = mxref::Sqrt<mxref::BF16>(mxref::WithFlags{}, c);
  out[0] = flags.inexact || a < b ? root : mxref::Fma<mxref::BF16>(a, b, root);
  steps[0] = UlpDistance(a.next_up(), a.next_down()) + a.is_finite();
  wide[0] = static_cast<double>(std::numeric_limits<E3M3>::epsilon() - c);
}

// Independent draws, which need no look at the program.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/rounding.h"
#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

constexpr std::int64_t kChunk = 2048;

double DrawOne(const ElementType& type, Port::Role role, double deviation,
               const RandomStream& random, std::int64_t i) {
  if (role == Port::Role::kScale) {
    // Sixty-four steps in each of six binades.
    const std::int64_t step = random.Uniform(i, 0, 6 * 64 - 1);
    const int exponent = static_cast<int>(step / 64) - 4;
    if (type.is_integer()) return exponent + kF8E8M0FNU.bias;  // A code.
    return std::ldexp(1 + static_cast<double>(step % 64) / 64, exponent);
  }
  if (type.is_float() || type.is_complex()) {
    return deviation * random.Gaussian(i);
  }
  const int magnitude_bits = type.bits() - (type.is_signed() ? 1 : 0);
  const bool is_index = role == Port::Role::kIndex;
  const auto high = static_cast<std::int64_t>(
      LowBits(std::min(magnitude_bits, is_index ? 2 : 7)));
  return static_cast<double>(
      random.Uniform(i, type.is_signed() && !is_index ? -high : 0, high));
}

}  // namespace

absl::StatusOr<Tensor> Draw(const TensorType& type, Port::Role role,
                            const RandomStream& random,
                            const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Uninitialized(type.element, type.shape));
  const ElementType part =
      type.element.is_complex() ? type.element.format() : type.element;
  const double deviation =
      part.is_float() && part.bits() < 8
          ? ToDouble(part.format(), part.format().max_finite_code()) / 3
          : 1;
  const auto fill = [&](std::int64_t begin, std::int64_t end) {
    std::array<double, kChunk> values;
    for (; begin < end; begin += kChunk) {
      const std::int64_t count = std::min(kChunk, end - begin);
      for (std::int64_t i = 0; i < count; ++i) {
        values[i] = DrawOne(type.element, role, deviation, random, begin + i);
      }
      ConvertElements(reinterpret_cast<const std::byte*>(values.data()), kF64,
                      tensor.mutable_data() + begin * part.bytes(), part, count,
                      {.overflow = Overflow::kSaturate}, execution.isa);
    }
  };
  ParallelFor(execution, tensor.part_count(), 8 * kChunk, fill);
  return tensor;
}

}  // namespace mxref::recipes

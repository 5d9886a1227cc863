#include "mxref/numerics/convert.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "mxref/numerics/internal/plain_conversion.h"
#include "mxref/numerics/internal/watched_conversion.h"
#include "numerics/conversion/converter.h"
#include "numerics/conversion/steps.h"

namespace mxref {
namespace {

using conversion::Converter;
using conversion::kChunk;
using conversion::kGrain;

// Moves each element's random bits to the high end of a word.
template <typename Word>
void AlignRandomBits(const Tensor& random, std::int64_t begin,
                     std::int64_t count, std::uint32_t* aligned) {
  const Word* words = random.span<Word>().data() + begin;
  const int shift = 32 - random.element_type().bits();
  for (std::int64_t i = 0; i < count; ++i) {
    aligned[i] = std::uint32_t{words[i]} << shift;
  }
}

absl::Status NeedsRandomBits() {
  return Invalid("stochastic rounding needs random bits");
}

}  // namespace

void ConvertElements(const std::byte* source, ElementType from,
                     std::byte* destination, ElementType to, std::int64_t count,
                     const Policy& policy, Isa isa) {
  if (count < conversion::kMinVectorCount ||
      policy.rounding == Rounding::kStochastic) {
    conversion::ConvertPlainly(source, from, destination, to, count, policy);
  } else {
    const DefaultFloatEnvironment environment;
    Converter converter(from, to, policy, isa);
    converter.Tabulate(count);
    converter.Run(source, destination, count);
  }
}

absl::StatusOr<Tensor> Convert(const Tensor& x, ElementType to,
                               const Policy& policy,
                               const Execution& execution) {
  const ElementType from = x.element_type();
  if (policy.rounding == Rounding::kStochastic) return NeedsRandomBits();
  if (from == to) return x;
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(to, x.shape()));
  ParallelFor(execution, x.size(), kGrain,
              [&](std::int64_t begin, std::int64_t end) {
                ConvertElements(x.data() + begin * from.bytes(), from,
                                result.mutable_data() + begin * to.bytes(), to,
                                end - begin, policy, execution.isa);
              });
  return result;
}

absl::StatusOr<WatchedConversion> ConvertAndFindNan(
    const Tensor& x, const FloatFormat& to, const Policy& policy,
    const Execution& execution) {
  const ElementType from = x.element_type();
  if (policy.rounding == Rounding::kStochastic) return NeedsRandomBits();
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(to, x.shape()));
  const Tensor& searched = to.has_nan() ? result : x;
  const ElementType type = searched.element_type();
  const bool may_have_nan = type.is_float() && type.format().has_nan();
  std::atomic<bool> found = false;
  ParallelFor(
      execution, x.size(), kGrain, [&](std::int64_t begin, std::int64_t end) {
        constexpr std::int64_t kPiece = 16 * kChunk;
        Converter converter(from, to, policy, execution.isa);
        converter.Tabulate(end - begin);
        const int result_bytes = result.element_type().bytes();
        for (std::int64_t i = begin; i < end; i += kPiece) {
          const std::int64_t count = std::min(kPiece, end - i);
          const bool is_suspect = converter.RunAndSuspectNan(
              x.data() + i * from.bytes(),
              result.mutable_data() + i * result_bytes, count);
          if (is_suspect && may_have_nan && !found &&
              conversion::ContainsNan(type.format(),
                                      searched.data() + i * type.bytes(), count,
                                      execution.isa)) {
            found = true;
          }
        }
      });
  return WatchedConversion{std::move(result), found};
}

absl::StatusOr<Tensor> ConvertStochastically(const Tensor& x, FloatFormat to,
                                             const Tensor& random,
                                             const Policy& policy,
                                             const Execution& execution) {
  const ElementType from = x.element_type();
  const ElementType word = random.element_type();
  if (!from.is_float()) {
    return Invalid("stochastic rounding takes floats, not %s", from.name());
  }
  if (!word.is_unsigned() || word.bits() > 32 || random.shape() != x.shape()) {
    return Invalid(
        "the random bits must be unsigned integers of up to 32 bits in the "
        "shape %s, not %s",
        ShapeToString(x.shape()), random.type().ToString());
  }
  Policy stochastic = policy;
  stochastic.rounding = Rounding::kStochastic;
  const Converter converter(from, to, stochastic, execution.isa);
  auto align = AlignRandomBits<std::uint32_t>;
  if (word.bytes() == 2) align = AlignRandomBits<std::uint16_t>;
  if (word.bytes() == 1) align = AlignRandomBits<std::uint8_t>;

  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(to, x.shape()));
  const int result_bytes = result.element_type().bytes();
  ParallelFor(
      execution, x.size(), kGrain, [&](std::int64_t begin, std::int64_t end) {
        std::uint32_t bits[kChunk];
        for (std::int64_t i = begin; i < end; i += kChunk) {
          const std::int64_t count = std::min(kChunk, end - i);
          align(random, i, count, bits);
          converter.Run(x.data() + i * from.bytes(),
                        result.mutable_data() + i * result_bytes, count, bits);
        }
      });
  return result;
}

bool LosesNan(const Tensor& x, ElementType to, const Execution& execution) {
  const ElementType from = x.element_type();
  if (!to.is_float() || to.format().has_nan() || !from.is_float() ||
      !from.format().has_nan()) {
    return false;
  }
  std::atomic<bool> found = false;
  ParallelFor(
      execution, x.size(), 4 * kGrain,
      [&](std::int64_t begin, std::int64_t end) {
        if (!found && conversion::ContainsNan(from.format(),
                                              x.data() + begin * from.bytes(),
                                              end - begin, execution.isa)) {
          found = true;
        }
      });
  return found;
}

}  // namespace mxref

#include "mxref/io/range_loss.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>

#include "io/element_rules.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/format_order.h"

namespace mxref::io {

bool KeepsEveryValue(ElementType from, ElementType to) {
  if (from == to) return true;
  if (from.kind() != to.kind()) return false;
  return from.is_integer() ? from.bits() < to.bits()
                           : Holds(to.format(), from.format());
}

std::int64_t CountOutOfRange(const Tensor& x, const Tensor& converted,
                             const Execution& execution) {
  constexpr std::int64_t kChunk = 1024;
  const ElementType from = x.element_type();
  const ElementType to = converted.element_type();
  if (KeepsEveryValue(from, to) || to.is_bool()) return 0;
  // Without Inf only a NaN tells of a loss, and LosesNan finds one quickly.
  if (to.is_float() && !to.format().has_infinity() &&
      !LosesNan(converted, kF4E2M1FN, execution)) {
    return 0;
  }
  const auto widen = [&](const Tensor& tensor, std::int64_t begin,
                         std::int64_t count, double* values) {
    const bool in_parts = from.is_complex() && to.is_complex();
    const ElementType type =
        in_parts ? PartType(tensor.element_type()) : tensor.element_type();
    ConvertElements(tensor.data() + begin * type.bytes(), type,
                    reinterpret_cast<std::byte*>(values), kF64, count, {},
                    execution.isa);
  };
  std::atomic<std::int64_t> total = 0;
  ParallelFor(execution, std::min(x.part_count(), converted.part_count()),
              64 * kChunk, [&](std::int64_t begin, std::int64_t end) {
                double before[kChunk];
                double after[kChunk];
                std::int64_t lost = 0;
                for (; begin < end; begin += kChunk) {
                  const std::int64_t count = std::min(kChunk, end - begin);
                  widen(converted, begin, count, after);
                  const auto is_finite = [](double v) {
                    return std::isfinite(v);
                  };
                  if (!to.is_integer() &&
                      std::count_if(after, after + count, is_finite) == count) {
                    continue;
                  }
                  widen(x, begin, count, before);
                  for (std::int64_t i = 0; i < count; ++i) {
                    lost += to.is_integer()
                                ? std::trunc(before[i]) != after[i]
                                : is_finite(before[i]) && !is_finite(after[i]);
                  }
                }
                total += lost;
              });
  return total;
}

}  // namespace mxref::io

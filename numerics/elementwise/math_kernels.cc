// Math functions, for f64 and the formats that f32 holds.
//
// An approximation in a wider format decides nearly every rounding, and MPFR
// the rest. Any op on one argument of up to 16 bits that comes here also
// remembers each result, in a table that fills as codes are met.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/rounding.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/table_cache.h"
#include "numerics/elementwise/widen.h"
#include "numerics/math/approximate.h"
#include "numerics/math/f64/estimate.h"

namespace mxref::elementwise {

class MathTable {
 public:
  // Marks an entry that holds a code.
  static constexpr std::uint32_t kKnown = 1 << 16;

  explicit MathTable(const Application& call)
      : entries_(std::size_t{1} << (8 * call.result.bytes())) {}

  std::int64_t bytes() const {
    return std::ssize(entries_) * sizeof entries_[0];
  }

  // Threads that race for an entry store the same value.
  std::atomic<std::uint32_t>* entries() { return entries_.data(); }

 private:
  std::vector<std::atomic<std::uint32_t>> entries_;
};

namespace {

Chunk OneElement(const Application& call, const Chunk& chunk,
                 std::int64_t index) {
  Chunk element = {chunk.operands, chunk.result + index * call.result.bytes(),
                   1};
  for (int k = 0; k < call.arity; ++k) {
    element.operands[k] += index * call.operands[k].bytes();
  }
  return element;
}

template <typename Code>
void TableKernel(const Application& call, const Chunk& chunk) {
  std::atomic<std::uint32_t>* const entries = call.table->entries();
  const auto* codes = reinterpret_cast<const Code*>(chunk.operands[0]);
  auto* results = reinterpret_cast<Code*>(chunk.result);
  const std::int64_t count = chunk.count;
  for (std::int64_t i = 0; i < count; ++i) {
    std::atomic<std::uint32_t>& entry = entries[codes[i]];
    const std::uint32_t known = entry.load(std::memory_order_relaxed);
    results[i] = static_cast<Code>(known);
    if (known != 0) [[likely]]
      continue;
    call.inner(call, OneElement(call, chunk, i));
    entry.store(results[i] | MathTable::kKnown, std::memory_order_relaxed);
  }
}

// Replaces each approximation in `low` with the ends of an interval that holds
// the true value. An unknown one gets ends that round apart.
void Bracket(const Application& call, std::int64_t count,
             double* __restrict low, double* __restrict high) {
  const FloatFormat format = call.result.format();
  const double largest = ToDouble(format, format.max_finite_code());
  const double previous = ToDouble(format, format.max_finite_code() - 1);
  Dispatch(call.isa, [=]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < count; ++i) {
      const double value = low[i];
      const bool known = !__builtin_isnan(value);
      low[i] = known ? value * (1 - math::kApproximationError) : previous;
      high[i] = known ? value * (1 + math::kApproximationError) : largest;
    }
  });
}

void ApproximatingKernel(const Application& call, const Chunk& chunk) {
  alignas(64) double first[kChunkSize];
  alignas(64) double second[kChunkSize];
  alignas(64) double low[kChunkSize];
  alignas(64) std::byte high_codes[kChunkSize * sizeof(float)];
  Widen(call, chunk, 0, first);
  if (call.arity == 2) Widen(call, chunk, 1, second);
  math::FindApproximation(call.op)(
      call.isa, first, call.arity == 2 ? second : first, low, chunk.count);
  double* const high = first;
  Bracket(call, chunk.count, low, high);
  Narrow(call, low, chunk.count, chunk.result);
  Narrow(call, high, chunk.count, high_codes);

  const int bytes = call.result.bytes();
  if (std::memcmp(chunk.result, high_codes, chunk.count * bytes) == 0) return;
  for (std::int64_t i = 0; i < chunk.count; ++i) {
    const Chunk element = OneElement(call, chunk, i);
    if (std::memcmp(element.result, high_codes + i * bytes, bytes) != 0) {
      PlainKernel(call, element);
    }
  }
}

math::f64::Estimator FindEstimator(Elementwise op) {
  return math::f64::FindEstimator(
      op == Elementwise::kPowInteger ? Elementwise::kPow : op);
}

// The values of an operand of an f64 op, which may be put in `buffer`.
const double* F64Values(const Application& call, const Chunk& chunk, int index,
                        double* buffer) {
  if (call.operands[index] != kF64) {
    Widen(call, chunk, index, buffer);
    return buffer;
  }
  const std::byte* const codes = chunk.operands[index];
  if (call.policy.subnormals == Subnormals::kKeep) {
    return reinterpret_cast<const double*>(codes);
  }
  Map<double>(call.isa,
              {{codes, codes, codes},
               reinterpret_cast<std::byte*>(buffer),
               chunk.count},
              [](double x, double, double) MXREF_KERNEL {
                return __builtin_fabs(x) < 0x1p-1022 ? __builtin_copysign(0, x)
                                                     : x;
              });
  return buffer;
}

void EstimatingKernel(const Application& call, const Chunk& chunk) {
  using math::f64::Estimates;
  alignas(64) double buffers[2][kChunkSize];
  const double* const x = F64Values(call, chunk, 0, buffers[0]);
  const double* const y =
      call.arity == 2 ? F64Values(call, chunk, 1, buffers[1]) : x;
  auto* const codes = reinterpret_cast<std::uint64_t*>(chunk.result);
  const math::f64::Estimator estimator = FindEstimator(call.op);
  Estimates estimates;
  bool decided = true;
  for (std::int64_t i = 0; i < chunk.count; i += Estimates::kCapacity) {
    const std::int64_t count = std::min(Estimates::kCapacity, chunk.count - i);
    estimator(call.isa, x + i, y + i, count, estimates);
    decided &= math::f64::RoundEstimates(call.isa, call.policy, estimates,
                                         count, codes + i);
  }
  const bool integers = call.op == Elementwise::kPowInteger;
  if (decided && !integers) return;
  for (std::int64_t i = 0; i < chunk.count; ++i) {
    // So large an integer may have been rounded.
    if (codes[i] == math::f64::kUndecided ||
        (integers && std::abs(y[i]) >= 0x1p53)) {
      PlainKernel(call, OneElement(call, chunk, i));
    }
  }
}

}  // namespace

Kernel ChooseMathKernel(Application& call) {
  const ElementType type = call.operands[0];
  if (type == kF64 && FindEstimator(call.op) != nullptr)
    return EstimatingKernel;
  const bool approximated =
      Holds(kF32, type.format()) && math::FindApproximation(call.op) != nullptr;
  call.inner = approximated ? ApproximatingKernel : PlainKernel;
  if (call.arity == 1 && type.bytes() <= 2 &&
      call.result.bytes() == type.bytes()) {
    call.table = FindTable<MathTable>(call);
  }
  if (call.table == nullptr) return call.inner;
  if (call.result.bytes() == 1) return TableKernel<std::uint8_t>;
  return TableKernel<std::uint16_t>;
}

}  // namespace mxref::elementwise

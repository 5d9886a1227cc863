// Running reductions, in time that is linear in their length.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/format_order.h"
#include "mxref/numerics/movement.h"
#include "mxref/numerics/reduce.h"
#include "mxref/numerics/rounding.h"
#include "numerics/contraction/long_accumulator.h"
#include "numerics/contraction/vectors.h"

namespace mxref {
namespace {

using contraction::AdditionError;

// Gives high + low rounded to odd, so that it can be rounded once more.
double SumToOdd(double high, double low) {
  const double sum = high + low;
  const double error = AdditionError(high, low, sum);
  const std::uint64_t is_inexact = error != 0 ? 1 : 0;
  const std::uint64_t went_outward = (error < 0) != (sum < 0) ? is_inexact : 0;
  return std::bit_cast<double>(
      (std::bit_cast<std::uint64_t>(sum) - went_outward) | is_inexact);
}

// One row under the default policy, with the sum kept in two f64. Fails as soon
// as they cannot hold it exactly.
bool TryRunningSumInF64(const Tensor& x, std::int64_t row, double initial,
                        Isa isa, Tensor& result) {
  constexpr std::int64_t kChunk = 1024;
  const ElementType type = x.element_type();
  const bool rounds_again = type != kF64;
  const std::int64_t end = (row + 1) * x.shape().back();
  double values[kChunk];
  auto* bytes = reinterpret_cast<std::byte*>(values);
  double high = initial;
  double low = 0;
  for (std::int64_t at = row * x.shape().back(); at < end; at += kChunk) {
    const std::int64_t count = std::min(kChunk, end - at);
    ConvertElements(x.data() + at * type.bytes(), type, bytes, kF64, count, {},
                    isa);
    for (std::int64_t i = 0; i < count; ++i) {
      const double next_high = high + values[i];
      const double error = AdditionError(high, values[i], next_high);
      const double next_low = low + error;
      if (AdditionError(low, error, next_low) != 0) return false;
      high = next_high;
      low = next_low;
      // A zero is added as -0, which keeps the sign of a sum of negative zeros.
      const double addend = -(0 - low);
      values[i] = rounds_again ? SumToOdd(high, addend) : high + addend;
    }
    ConvertElements(bytes, kF64, result.mutable_data() + at * type.bytes(),
                    type, count, {}, isa);
  }
  return true;
}

// Each part of a complex number is a sum of its own.
absl::StatusOr<Tensor> RunningSums(const Tensor& x, const Tensor& initial,
                                   const Policy& policy,
                                   const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Uninitialized(x.element_type(), x.shape()));
  const FloatFormat format = x.element_type().format();
  const std::int64_t parts = x.part_count() / x.size();
  const std::int64_t length = x.shape().back();
  const bool may_use_f64 = parts == 1 && policy == Policy{} &&
                           (format == kF64 || Holds(kF32, format));
  const auto add = [&](LongAccumulator& sum, std::uint64_t code) {
    const Unrounded term = Decode(format, code, policy);
    sum.AddProduct(
        {term.category, term.negative, term.exponent, term.significand},
        {.significand = 1});
  };
  ParallelFor(execution, x.size() / length * parts, 1 + 4096 / length,
              [&](std::int64_t begin, std::int64_t end) {
                LongAccumulator sum(policy.rounding);
                for (std::int64_t line = begin; line < end; ++line) {
                  const std::int64_t start = line % initial.part_count();
                  if (may_use_f64 &&
                      TryRunningSumInF64(x, line, initial.GetDouble(start),
                                         execution.isa, result)) {
                    continue;
                  }
                  sum.Clear();
                  add(sum, initial.GetCode(start));
                  std::int64_t at =
                      line / parts * length * parts + line % parts;
                  for (std::int64_t i = 0; i < length; ++i, at += parts) {
                    add(sum, x.GetCode(at));
                    result.SetCode(at, Round(format, sum.Value(), policy).code);
                  }
                }
              });
  return result;
}

// For an op that rounds nothing. Neighbours are joined, the half as long row is
// scanned, and that gives every other result.
absl::StatusOr<Tensor> ScanPairs(Elementwise op, Tensor rows,
                                 const Policy& policy,
                                 const Execution& execution) {
  const std::int64_t height = rows.shape()[0];
  const std::int64_t length = rows.shape()[1];
  if (length == 1) return rows;
  const auto every_other = [&](std::int64_t first, std::int64_t count) {
    return View{{height, count}, {length, 2}, first};
  };
  const auto join = [&](std::int64_t first,
                        std::int64_t count) -> absl::StatusOr<Tensor> {
    MXREF_ASSIGN_OR_RETURN(const Tensor earlier,
                           Read(rows, every_other(first, count), execution));
    MXREF_ASSIGN_OR_RETURN(
        const Tensor later,
        Read(rows, every_other(first + 1, count), execution));
    return ApplyElementwise(op, {{earlier, later}}, policy, execution);
  };
  MXREF_ASSIGN_OR_RETURN(Tensor odd, join(0, length / 2));
  MXREF_ASSIGN_OR_RETURN(odd, ScanPairs(op, std::move(odd), policy, execution));
  MXREF_ASSIGN_OR_RETURN(
      rows, Write(std::move(rows), odd, every_other(1, length / 2), execution));
  if (length == 2) return rows;
  MXREF_ASSIGN_OR_RETURN(const Tensor even, join(1, (length - 1) / 2));
  return Write(std::move(rows), even, every_other(2, (length - 1) / 2),
               execution);
}

}  // namespace

absl::StatusOr<Tensor> Scan(Elementwise op, const Tensor& x,
                            const Tensor& initial, const Policy& policy,
                            const Execution& execution) {
  const ElementType type = x.element_type();
  if (!IsOrderFreeReduction(op, type)) {
    return Invalid("a scan of %s by %s depends on the order of evaluation",
                   type.name(), ElementwiseName(op));
  }
  if (policy.rounding == Rounding::kStochastic) {
    return Unsupported("a scan cannot round stochastically");
  }
  if (x.rank() == 0 || initial.element_type() != type ||
      (initial.rank() != 0 &&
       initial.shape() != Shape(x.shape().begin(), x.shape().end() - 1))) {
    return Invalid("cannot scan %s from %s", x.type().ToString(),
                   initial.type().ToString());
  }
  if (x.size() == 0) return x;
  if (op == Elementwise::kAdd && (type.is_float() || type.is_complex())) {
    return RunningSums(x, initial, policy, execution);
  }
  // Nothing is rounded, so only flushing applies.
  const Policy flushing = {.subnormals = policy.subnormals};
  const std::int64_t length = x.shape().back();
  MXREF_ASSIGN_OR_RETURN(Tensor rows, x.Reshape({x.size() / length, length}));
  MXREF_ASSIGN_OR_RETURN(rows,
                         ScanPairs(op, std::move(rows), flushing, execution));
  Tensor starts = initial;
  if (initial.rank() != 0) {
    MXREF_ASSIGN_OR_RETURN(starts,
                           Read(initial, {rows.shape(), {1, 0}}, execution));
  }
  MXREF_ASSIGN_OR_RETURN(
      rows, ApplyElementwise(op, {{starts, rows}}, flushing, execution));
  return rows.Reshape(x.shape());
}

}  // namespace mxref

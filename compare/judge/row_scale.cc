#include "compare/judge/row_scale.h"

#include <cmath>

namespace mxref::judge {
namespace {

// In a constant row, the mean may round to below every element.
constexpr double kAboveMean = 1.001;

}  // namespace

double ScaleOfRow(std::span<const double> row) {
  double total = 0;
  for (const double x : row) total += std::isfinite(x) ? std::abs(x) : 0;
  const double most = total * kAboveMean / static_cast<double>(row.size());
  double sum = 0;
  double count = 0;
  for (const double x : row) {
    const bool is_small = std::abs(x) <= most;
    sum += is_small ? std::abs(x) : 0;
    count += is_small ? 1 : 0;
  }
  return count > 0 ? sum / count : 0;
}

tape::ValueId ScalesOfRows(tape::Rewriter& out, tape::ValueId sizes) {
  using enum Elementwise;
  using tape::ValueId;
  const Shape shape = out.TypeOf(sizes).shape;
  const ValueId zero = out.Scalar(0);
  const auto sum_where = [&](ValueId condition, ValueId x) {
    return out.Add(primitive::Reduce{kAdd, {1}},
                   {out.Map(kSelect, {condition, x, zero}), zero},
                   {kF64, {shape[0]}});
  };
  const ValueId totals =
      sum_where(out.Map(kLess, {sizes, out.Scalar(HUGE_VAL)}), sizes);
  const ValueId most =
      out.Map(kMultiply,
              {totals, out.Scalar(kAboveMean / static_cast<double>(shape[1]))});
  const ValueId is_small =
      out.Map(kLessEqual, {sizes, out.Read(most, {shape, {1, 0}})});
  return out.Map(kDivide, {sum_where(is_small, sizes),
                           sum_where(is_small, out.Scalar(1))});
}

}  // namespace mxref::judge

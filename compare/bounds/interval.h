// The values that one element may have, and tensors of such sets.

#ifndef MXREF_COMPARE_BOUNDS_INTERVAL_H_
#define MXREF_COMPARE_BOUNDS_INTERVAL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/functional/function_ref.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/tensor.h"

namespace mxref::bounds {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Both ends NaN: only NaN. -Inf to Inf, the default: anything, NaN too. Equal
// ends stand for the golden element, even if f64 does not hold it.
struct Interval {
  double lo = -kInfinity;
  double hi = kInfinity;

  static Interval Point(double value) { return {value, value}; }

  bool is_point() const { return !(lo < hi); }
  bool is_nan() const { return std::isnan(lo); }
  bool is_anything() const { return lo == -kInfinity && hi == kInfinity; }
  bool Contains(double value) const {
    if (std::isnan(value)) return is_nan() || is_anything();
    return lo <= value && value <= hi;
  }
  double magnitude() const { return std::max(std::abs(lo), std::abs(hi)); }
};

inline Interval Hull(Interval a, Interval b) {
  if (a.is_nan() != b.is_nan()) return {};
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}

// Each end moved outward by `relative` of itself.
Interval Widened(Interval x, double relative);
// What rounding a member of `x` can give.
Interval Rounded(Interval x, const FloatFormat& format, const Policy& policy);
// `x`, and zero if it holds a subnormal that hardware may flush.
Interval OrFlushed(Interval x, const FloatFormat& format);
// What an arithmetic result `x` of this format may be when it is next used:
// unrounded, rounded to f32, to the format or to both, or flushed.
Interval Carried(Interval x, const FloatFormat& format, const Policy& policy);

inline int PartCount(const ElementType& type) {
  return type.is_complex() ? 2 : 1;
}

// The format that arithmetic on `format` is done in.
inline FloatFormat WorkingFormat(const FloatFormat& format) {
  return format.precision() > kF32.precision() ? kF64 : kF32;
}
double PowerOfTwo(int exponent);
// (1 + error)^count - 1, or a little more.
double Compounded(double error, std::int64_t count);

// An interval for each element of a tensor, or for each part of a complex one.
// They are numbered as by Tensor::GetDouble.
struct Intervals : Attachment {
  Tensor lo;  // f64 or complex<f64>.
  Tensor hi;
  // False while only conversions and movement lie behind the tensor. The
  // intervals then serve later arithmetic, and a result has to be exact.
  bool computed = false;

  // Those attached to `x`, in its shape, or else its elements as points.
  static absl::StatusOr<Intervals> Of(const Tensor& x,
                                      const Execution& execution);
  // rule(i) for each part, joined with that of `golden`.
  static absl::StatusOr<Intervals> Around(
      const Tensor& golden, const Execution& execution,
      absl::FunctionRef<Interval(std::int64_t i, Interval golden)> rule);

  // A single element stands for every element.
  Interval operator[](std::int64_t i) const {
    if (lo.size() == 1) i &= lo.part_count() - 1;
    return {lo.span<double>()[i], hi.span<double>()[i]};
  }
  // Only while `lo` and `hi` are unique.
  void Include(std::int64_t i, Interval more) {
    more = Hull((*this)[i], more);
    lo.mutable_span<double>()[i] = more.lo;
    hi.mutable_span<double>()[i] = more.hi;
  }
  bool AllPoints() const;
};

// Whether some element of `x` may differ from golden.
bool IsUncertain(const Tensor& x);

}  // namespace mxref::bounds

#endif  // MXREF_COMPARE_BOUNDS_INTERVAL_H_

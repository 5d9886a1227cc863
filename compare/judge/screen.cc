#include "compare/judge/screen.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "compare/judge/row_scale.h"
#include "compare/judge/sum_noise.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/hardware_f64_backend.h"

namespace mxref::judge {
namespace {

using enum Elementwise;

// A shorter last axis says little of a row's scale, so the whole tile stands
// in.
std::int64_t RowLength(const Shape& shape) {
  constexpr std::int64_t kLeastRow = 16;
  return !shape.empty() && shape.back() >= kLeastRow ? shape.back()
                                                     : ElementCount(shape);
}

double Quantile(Row& values, double share) {
  const auto place =
      values.begin() + std::llround(share * (std::ssize(values) - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

ValueId ReachOf(Rewriter& out, ValueId truth, const Reach& reach) {
  const Shape shape = out.TypeOf(truth).shape;
  const ValueId size = out.Map(kAbs, {truth});
  if (reach.of_row == 0) {
    return out.Map(kMultiply, {size, out.Scalar(reach.of_value)});
  }
  const std::int64_t length = RowLength(shape);
  const std::int64_t rows = ElementCount(shape) / length;
  const ValueId scales = ScalesOfRows(out, out.Reshape(size, {rows, length}));
  const ValueId of_rows =
      out.Read(out.Map(kMultiply, {scales, out.Scalar(reach.of_row)}),
               {{rows, length}, {1, 0}});
  return out.Map(
      kFma, {size, out.Scalar(reach.of_value), out.Reshape(of_rows, shape)});
}

// A tape that gives a tile's expected values, and which of its elements pass.
Tape Sieve(const Tape& wide, std::size_t result, const Tensor& actual,
           const Box& box, const Reach& reach) {
  const ElementType& type = actual.element_type();
  std::vector<ValueId> results;
  Rewriter out(wide);
  const auto rule = [&](ValueId id) {
    if (id != wide.results[result]) return Rewriter::kAsItIs;
    const ValueId truth = out.Before(id);
    const ElementType exact = wide[id].type.element;
    const ValueId expected =
        out.Convert(truth, type, {.rounding = reach.rounding});
    const ValueId right = out.Convert(expected, exact);
    const ValueId got =
        out.Convert(out.Read(out.Given(actual), box.In(actual.shape())), exact);
    ValueId passes = out.Map(kEqual, {got, right});
    if (IsWide(exact)) {
      const auto error = [&](ValueId x) {
        return out.Map(kAbs, {out.Map(kSubtract, {x, truth})});
      };
      // An infinite limit gives NaN here, which passes nothing.
      const ValueId limit =
          out.Map(kAdd, {ReachOf(out, truth, reach), error(right)});
      const ValueId share = out.Map(kDivide, {error(got), limit});
      const ValueId is_near =
          out.Map(kAnd, {out.Map(kLessEqual, {share, out.Scalar(1)}),
                         out.Map(kLess, {limit, out.Scalar(HUGE_VAL)})});
      const ValueId are_nan = out.Map(
          kAnd,
          {out.Map(kNotEqual, {got, got}), out.Map(kNotEqual, {right, right})});
      passes = out.Map(kOr, {out.Map(kOr, {passes, is_near}), are_nan});
    }
    results = {expected, out.Map(kNot, {passes})};
    return Rewriter::kAsItIs;
  };
  Tape sieve = out.Rewrite({}, rule, wide.results[result]);
  sieve.results = std::move(results);
  return sieve;
}

}  // namespace

Reach Reach::Of(const Reference& reference, const Exam& exam,
                std::size_t result) {
  constexpr double kStricter = 0.05;
  constexpr double kNearlyAll = 0.998;
  constexpr double kManyTies = 0.002;
  const Output& output = reference.outputs[result];
  const Spread& spread = exam.spread();
  Reach reach{.rounding = output.rounding};
  const std::int64_t parts = output.type.element.is_complex() ? 2 : 1;
  const std::int64_t length = parts * RowLength(output.type.shape);
  struct Point {
    double size;
    double row;
    double deviation;
  };
  std::vector<Point> points;
  std::int64_t ties = 0;
  for (std::int64_t first = output.begin; first < output.end; first += length) {
    const double row =
        ScaleOfRow(std::span(reference.truth).subspan(first, length));
    for (std::int64_t i = first; i < first + length; ++i) {
      ties += spread.IsSmooth(i) ? 0 : 1;
      if (spread.IsSmooth(i) && spread.deviation(i) > 0 && row > 0) {
        points.push_back(
            {std::abs(reference.truth[i]), row, spread.deviation(i)});
      }
    }
  }
  reach.is_tied = static_cast<double>(ties) >
                  kManyTies * static_cast<double>(output.end - output.begin);
  if (points.empty() || !output.rounds()) return reach;
  // The mix of the two terms that the deviations follow most closely.
  double closest = 0;
  for (const double mix :
       {0.0, 0x1p-8, 0x1p-6, 0x1p-4, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0, 256.0}) {
    Row ratios;
    for (const Point& point : points) {
      ratios.push_back(point.deviation / (point.size + mix * point.row));
    }
    const double low = Quantile(ratios, kStricter);
    const double fit = low / Quantile(ratios, kNearlyAll);
    if (!(fit > closest)) continue;
    closest = fit;
    reach.misfit = 1 / fit;
    reach.of_value = exam.limit() * low;
    reach.of_row = mix * reach.of_value;
  }
  return reach;
}

absl::StatusOr<Screening> Screen(const Tape& tape, const tape::Slicer& slicer,
                                 std::size_t result, const Tiling& tiling,
                                 const Tensor& actual, const Reach& reach,
                                 const CheckOptions& options) {
  Screening screening;
  MXREF_ASSIGN_OR_RETURN(
      screening.expected,
      Tensor::Uninitialized(actual.element_type(), actual.shape()));
  std::mutex storing;
  const auto screen = [&](std::int64_t number) -> absl::Status {
    HardwareF64Backend cpu(options.execution);
    Backend& backend = options.device != nullptr ? *options.device : cpu;
    const Box box = tiling.At(number);
    MXREF_ASSIGN_OR_RETURN(
        const Tape slice,
        slicer.Slice(OnlyBox(tape.results.size(), result, box), backend));
    MXREF_ASSIGN_OR_RETURN(
        const tape::Playback playback,
        tape::Replay(Sieve(Widen(slice).tape, result, actual, box, reach),
                     backend));
    const Tensor& marks = playback.results[1];
    const bool has_suspects =
        std::memchr(marks.data(), 1, marks.size()) != nullptr;
    const std::scoped_lock lock(storing);
    const auto store = [&](Tensor& whole, const Tensor& part) -> absl::Status {
      MXREF_ASSIGN_OR_RETURN(
          whole, Write(std::move(whole), part, box.In(actual.shape()),
                       options.execution));
      return absl::OkStatus();
    };
    if (has_suspects && !screening.suspects) {
      MXREF_ASSIGN_OR_RETURN(screening.suspects,
                             Tensor::Zeros(kBool, actual.shape()));
    }
    if (has_suspects) MXREF_RETURN_IF_ERROR(store(*screening.suspects, marks));
    return store(screening.expected, playback.results[0]);
  };
  // Large tiles keep all threads busy, and would take much memory side by side.
  constexpr std::int64_t kLargeTile = std::int64_t{1} << 21;
  MXREF_RETURN_IF_ERROR(
      ForEach(tiling.count(),
              options.device == nullptr && tiling.cost.largest <= kLargeTile,
              options.execution, options.poll, screen));
  return screening;
}

absl::StatusOr<Row> RelativeErrors(const Tiling& tiling, const Tensor& actual,
                                   const Tensor& expected, const Reach& reach,
                                   const Execution& execution) {
  constexpr double kDeviations = 9;  // In a reach.
  constexpr double kMostSquare = 36;
  const double relative =
      Hypot(RoundingError(actual.element_type().format().precision()),
            reach.of_value / kDeviations);
  Row errors(tiling.count());
  const auto measure = [&](std::int64_t number) -> absl::Status {
    const View view = tiling.At(number).In(actual.shape());
    const auto tile_of = [&](const Tensor& x) -> absl::StatusOr<Tensor> {
      MXREF_ASSIGN_OR_RETURN(const Tensor part, Read(x, view, execution));
      return Convert(part, kF64, {}, execution);
    };
    MXREF_ASSIGN_OR_RETURN(const Tensor got, tile_of(actual));
    MXREF_ASSIGN_OR_RETURN(const Tensor right, tile_of(expected));
    const std::int64_t length = RowLength(view.shape);
    double squares = 0;
    for (std::int64_t first = 0; first < got.size(); first += length) {
      const auto values = right.span<double>().subspan(first, length);
      const double* given = &got.span<double>()[first];
      const double floor = reach.of_row / kDeviations * ScaleOfRow(values);
      for (std::int64_t i = 0; i < length; ++i) {
        const double miss =
            (given[i] - values[i]) / (relative * std::abs(values[i]) + floor);
        // Where nothing is missed and nothing expected, this is NaN.
        squares += miss * miss > 0 ? std::min(miss * miss, kMostSquare) : 0;
      }
    }
    errors[number] = 1 + squares / static_cast<double>(got.size());
    return absl::OkStatus();
  };
  MXREF_RETURN_IF_ERROR(
      ForEach(tiling.count(), true, execution, absl::OkStatus, measure));
  return errors;
}

}  // namespace mxref::judge

#include "compare/check/evidence.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "compare/bounds/sums.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/rounding.h"

namespace mxref::check {
namespace {

using bounds::Interval;
using bounds::Sums;

// How many times the worst correct order's error is still accepted.
constexpr double kSizeMargin = 3;
constexpr double kBiasMargin = 2;
constexpr double kElementMargin = 16;
constexpr double kPeakMargin = 4;
constexpr std::int64_t kNoiseSide = 32;
constexpr double kSomeWide = 0.02;

// Relative errors, signed so that negative is toward zero.
class Tally {
 public:
  void Add(double error, double exact, double magnitude) {
    const double relative = (exact < 0 ? -error : error) / magnitude;
    if (!std::isfinite(relative)) return;
    ++count_;
    sum_ += relative;
    squares_ += relative * relative;
    peak_ = std::max(peak_, std::abs(relative));
  }
  ErrorLevel level() const {
    return {std::sqrt(squares_ / count()), sum_ / count()};
  }
  double peak() const { return peak_; }
  double count() const { return std::max(count_, 1.0); }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double peak_ = 0;
};

// What correct orders do to a sum.
struct Noise {
  ErrorLevel level;  // The worst of them.
  double plain = 0;  // The size for f32 sums taken in order.
  double floor = 0;  // The size that some order of f32 sums may reach.
  double limit = 0;  // For a single element.
};

// The orders whose errors are largest: single chains, and the usual slices.
std::vector<Target> NoisyOrders(const Contraction& sample,
                                const Target& target) {
  std::vector<Target> orders;
  if (target.chip) {
    for (const std::int64_t slice : {0, 32, 128}) {
      orders.push_back({target.chip, target.tf32, slice});
    }
    return orders;
  }
  // Matrix units that keep f32's precision still cut toward zero.
  for (const char* name : {"v100", "a100", "h100", "h100-mma"}) {
    const Target chip = *Target::Named(name);
    const auto route = RouteOf(chip, sample);
    if (route.ok() && *route &&
        (*route)->instruction.fraction_bits >= kF32.mantissa_bits) {
      orders.push_back(chip);
    }
  }
  return orders;
}

absl::StatusOr<Noise> MeasureNoise(const Contraction& sample, const Sums& sums,
                                   const Target& target) {
  const Contraction wide = bounds::Unrounded(sample);
  const FloatFormat working = wide.result_type.format();
  Noise noise;
  double peak = 0;
  const auto measure = [&](const Target& order, const Contraction& terms) {
    Tally tally;
    const absl::StatusOr<Tensor> result =
        ContractOn(order, terms, {.threads = 1});
    for (std::int64_t i = 0; result.ok() && i < result->size(); ++i) {
      tally.Add(result->GetDouble(i) - sums.exact(i), sums.exact(i),
                sums.magnitude(i));
    }
    const ErrorLevel level = tally.level();
    noise.level.size = std::max(noise.level.size, level.size);
    if (std::abs(level.bias) > std::abs(noise.level.bias)) {
      noise.level.bias = level.bias;
    }
    peak = std::max(peak, tally.peak());
  };
  Contraction in_order = wide;
  in_order.allow_tf32 = false;
  for (Tensor* values : {&in_order.lhs.values, &in_order.rhs.values}) {
    MXREF_ASSIGN_OR_RETURN(*values, Convert(*values, working));
  }
  measure({.chip = BuiltInChips()[0]}, in_order);
  const double unit = bounds::PowerOfTwo(-working.precision());
  noise.plain = std::max(noise.level.size, unit);
  for (const Target& order : NoisyOrders(wide, target)) measure(order, wide);

  // An order that keeps the partial sums large rounds about this much, even
  // where the ones above happen to cancel early.
  const double depth = static_cast<double>(bounds::DepthOf(sample));
  noise.floor = unit * (1 + std::sqrt(depth) / 4);
  noise.level.size = std::max(noise.level.size, noise.floor);
  MXREF_ASSIGN_OR_RETURN(const double worst,
                         bounds::WorstCaseError(sample, target));
  // No order was measured that sums in a narrow type.
  if (bounds::AccumulatorOf(sample).precision() < working.precision()) {
    noise.level.size = noise.floor = noise.plain = worst;
  }
  noise.limit = std::min(
      worst, std::max(kElementMargin * noise.level.size, kPeakMargin * peak));
  return noise;
}

absl::StatusOr<Noise> NoiseOf(const Contraction& contraction,
                              const Target& target) {
  if (bounds::DepthOf(contraction) == 0) return Noise();
  MXREF_ASSIGN_OR_RETURN(
      const Contraction sample,
      Restrict(contraction, Sample::Of(contraction, kNoiseSide)));
  MXREF_ASSIGN_OR_RETURN(const Sums sums, Sums::Of(sample, std::nullopt,
                                                   {target, {.threads = 1}}));
  return MeasureNoise(sample, sums, target);
}

absl::StatusOr<double> TypicalError(const Contraction& contraction,
                                    const Target& target) {
  MXREF_ASSIGN_OR_RETURN(const double worst,
                         bounds::WorstCaseError(contraction, target));
  // Measuring takes time, and a short f32 sum has little to gain from it.
  if (worst < 0x1p-17 || bounds::DepthOf(contraction) == 0) return worst;
  MXREF_ASSIGN_OR_RETURN(const Noise noise, NoiseOf(contraction, target));
  return noise.limit;
}

absl::Status WeighDrift(const Subject& subject, Findings& evidence) {
  MXREF_ASSIGN_OR_RETURN(
      const std::vector<Drift> drifts,
      MeasureDrift(
          subject,
          [&](const Contraction& contraction) -> absl::StatusOr<double> {
            MXREF_ASSIGN_OR_RETURN(
                const Noise noise,
                NoiseOf(contraction, subject.options.target));
            return noise.level.size;
          }));
  const Drift worst = std::ranges::max(drifts, {}, [](const Drift& drift) {
    return drift.actual / drift.allowed;
  });
  if (std::isfinite(worst.allowed)) evidence.drift = worst;
  evidence.too_large = worst.actual > worst.allowed;
  return absl::OkStatus();
}

// The share of elements whose range could hide an error of their own size.
double WideShare(const Tensor& golden,
                 absl::FunctionRef<Interval(std::int64_t)> range) {
  const Positions positions = Spread(golden.size(), 1024);
  const auto count = static_cast<double>(positions.size());
  double mean = 0;
  for (const double value : ValuesAt(golden, positions)) {
    if (std::isfinite(value)) mean += std::abs(value) / count;
  }
  const auto wide = std::ranges::count_if(positions, [&](std::int64_t i) {
    const Interval x = range(i);
    return x.is_anything() ||
           x.hi - x.lo > std::max(mean, std::abs(golden.GetDouble(i)));
  });
  return wide == 0 ? 0 : static_cast<double>(wide) / count;
}

double WideShare(const BoundedTensor& x) {
  if (!x.lower) return 0;
  return WideShare(x.value, [&](std::int64_t i) {
    return Interval{x.lower->span<double>()[i], x.upper->span<double>()[i]};
  });
}

absl::StatusOr<Findings> WeighProgram(const Subject& subject) {
  const CheckOptions& options = subject.options;
  const Computation computation = [&](Backend& backend) {
    return subject.computation(backend, options.semantics);
  };
  const BoundsOptions bounded{options.target, options.execution};
  MXREF_ASSIGN_OR_RETURN(const std::vector<BoundedTensor> rigorous,
                         RunWithBounds(computation, bounded));
  std::vector<BoundedTensor> typical = rigorous;
  if (subject.contraction) {
    MXREF_ASSIGN_OR_RETURN(
        typical, bounds::RunWithErrorModel(
                     computation, bounded, [&](const Contraction& contraction) {
                       return TypicalError(contraction, options.target);
                     }));
  }
  Findings evidence;
  for (std::size_t r = 0; r < rigorous.size(); ++r) {
    const Tensor& actual = subject.actual[r];
    MXREF_ASSIGN_OR_RETURN(Tensor suspects,
                           Tensor::Zeros(kBool, actual.shape()));
    for (std::int64_t i = 0; i < actual.size(); ++i) {
      const bool violates = !rigorous[r].Admits(actual, i);
      if (!violates && typical[r].Admits(actual, i)) continue;
      evidence.violations += violates;
      ++evidence.suspect_count;
      suspects.SetCode(i, 1);
    }
    evidence.suspects.push_back(std::move(suspects));
    evidence.wide_bounds =
        std::max(evidence.wide_bounds, WideShare(rigorous[r]));
    evidence.wide_limits =
        std::max(evidence.wide_limits, WideShare(typical[r]));
  }
  if (evidence.suspect_count == 0 && evidence.wide_limits > kSomeWide) {
    MXREF_RETURN_IF_ERROR(WeighDrift(subject, evidence));
  }
  return evidence;
}

// The error that rounding the sum to the result's type cannot account for.
Tally TallyErrors(const Contraction& sample, const Sums& sums,
                  std::span<const double> observed) {
  const FloatFormat format = sample.result_type.format();
  const bool nearest = sample.policy.rounding == Rounding::kNearestEven;
  Tally tally;
  for (std::int64_t i = 0; i < std::ssize(observed); ++i) {
    const double value = observed[i];
    const Interval exact = sums.Within(0, i);
    double error = 0;
    if (std::isfinite(value) &&
        !bounds::Carried(exact, format, sample.policy).Contains(value)) {
      const int exponent = std::max(std::ilogb(value), format.min_exponent());
      const double slack =
          bounds::PowerOfTwo(exponent - format.mantissa_bits - nearest);
      error = value - std::clamp(value, exact.lo - slack, exact.hi + slack);
    }
    tally.Add(error, sums.exact(i), sums.magnitude(i));
  }
  return tally;
}

absl::Status WeighElements(const Subject& subject, double limit,
                           Findings& evidence) {
  const CheckOptions& options = subject.options;
  const Contraction& contraction = *subject.contraction;
  const FloatFormat format = contraction.result_type.format();
  MXREF_ASSIGN_OR_RETURN(const double worst,
                         bounds::WorstCaseError(contraction, options.target));
  MXREF_ASSIGN_OR_RETURN(const Sums sums,
                         Sums::Of(contraction, subject.golden[0],
                                  {options.target, options.execution}));
  const auto stored = [&](double error, std::int64_t i) {
    return bounds::Rounded(bounds::OrFlushed(sums.Within(error, i), format),
                           format, contraction.policy);
  };
  const Tensor& actual = subject.actual[0];
  MXREF_ASSIGN_OR_RETURN(Tensor suspects, Tensor::Zeros(kBool, actual.shape()));
  // Past the largest number, rounding may give NaN or saturate.
  const double largest = ToDouble(format, format.max_finite_code());
  const double step = bounds::PowerOfTwo(-format.mantissa_bits);
  const double least = bounds::PowerOfTwo(format.min_exponent());
  std::atomic<std::int64_t> violations = 0;
  std::atomic<std::int64_t> suspect_count = 0;
  constexpr std::int64_t kChunk = 2048;
  const auto weigh = [&](std::int64_t begin, std::int64_t count) {
    double values[2][kChunk];
    for (int k = 0; k < 2; ++k) {
      const Tensor& x = k == 0 ? actual : subject.golden[0];
      ConvertElements(x.data() + begin * x.element_type().bytes(), format,
                      reinterpret_cast<std::byte*>(values[k]), kF64, count);
    }
    std::int64_t outside[2] = {};
    for (std::int64_t i = begin; i < begin + count; ++i) {
      const double value = values[0][i - begin];
      if (value == values[1][i - begin]) continue;
      // Only a value near an end needs that end to be rounded.
      const auto admits = [&](double error) {
        const Interval range = sums.Within(error, i);
        if (range.Contains(value)) return true;
        const double reach = range.magnitude() * step + least;
        if (range.magnitude() < largest &&
            !(value >= range.lo - reach && value <= range.hi + reach)) {
          return false;
        }
        return stored(error, i).Contains(value);
      };
      if (admits(limit)) continue;
      suspects.mutable_span<std::uint8_t>()[i] = 1;
      ++outside[0];
      outside[1] += !admits(worst);
    }
    suspect_count += outside[0];
    violations += outside[1];
  };
  ParallelFor(options.execution, actual.size(), kChunk,
              [&](std::int64_t begin, std::int64_t end) {
                for (; begin < end; begin += kChunk) {
                  weigh(begin, std::min(kChunk, end - begin));
                }
              });
  evidence.violations = violations;
  evidence.suspect_count = suspect_count;
  evidence.suspects = {suspects};
  evidence.wide_bounds = WideShare(
      subject.golden[0], [&](std::int64_t i) { return stored(worst, i); });
  evidence.wide_limits = WideShare(
      subject.golden[0], [&](std::int64_t i) { return stored(limit, i); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Findings> Weigh(const Subject& subject, const Lab& lab) {
  if (!subject.direct) return WeighProgram(subject);
  const Target& target = subject.options.target;
  const Contraction sample = *lab.sample();
  MXREF_ASSIGN_OR_RETURN(const Sums sums, Sums::Of(sample, std::nullopt,
                                                   {target, {.threads = 1}}));
  MXREF_ASSIGN_OR_RETURN(const Noise noise, MeasureNoise(sample, sums, target));
  const Tally tally = TallyErrors(sample, sums, lab.observed());
  const ErrorLevel error = tally.level();
  // A small sample says little about either level.
  const double doubt = 1 + 16 / tally.count();
  const double chance =
      (0.25 + 6 / std::sqrt(tally.count())) * noise.level.size;
  Findings evidence{
      .error = error,
      .correct_error = noise.level,
      .too_large = error.size > kSizeMargin * doubt * noise.level.size,
      .biased =
          std::abs(error.bias) >
          kBiasMargin * (std::abs(noise.level.bias) + noise.floor) + chance,
      .negligible = error.size <= noise.plain};
  MXREF_RETURN_IF_ERROR(WeighElements(subject, noise.limit, evidence));
  return evidence;
}

}  // namespace mxref::check

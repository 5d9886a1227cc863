#include "compare/check/evidence.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <utility>

#include "compare/bounds/sums.h"
#include "compare/verdict/power.h"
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
constexpr std::int64_t kSide = 32;  // Of a sample.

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

// One term at a time is the order in which a narrow sum errs most.
absl::StatusOr<Tally> TallyNarrowChain(const Contraction& sample,
                                       const Sums& sums,
                                       const FloatFormat& format) {
  MXREF_ASSIGN_OR_RETURN(const std::vector<double> lhs,
                         Dequantized(sample.lhs));
  MXREF_ASSIGN_OR_RETURN(const std::vector<double> rhs,
                         Dequantized(sample.rhs));
  const std::int64_t rows = sample.lhs.values.shape()[1];
  const std::int64_t columns = sample.rhs.values.shape()[1];
  const std::int64_t depth = bounds::DepthOf(sample);
  std::vector<double> narrow(std::ssize(lhs) / depth * columns);
  if (sample.accumulator) {
    MXREF_ASSIGN_OR_RETURN(narrow, ValuesOf(*sample.accumulator));
  }
  std::vector<double> wide = narrow;
  std::vector<double> terms(narrow.size());
  for (std::int64_t k = 0; k < depth; ++k) {
    for (std::int64_t i = 0; i < std::ssize(terms); ++i) {
      terms[i] = lhs[i / columns * depth + k] *
                 rhs[(i / columns / rows * columns + i % columns) * depth + k];
      wide[i] += terms[i];
    }
    verdict::RoundTo(format, terms, sample.policy.rounding);
    std::ranges::transform(narrow, terms, narrow.begin(), std::plus());
    verdict::RoundTo(format, narrow, sample.policy.rounding);
  }
  const double alpha =
      sample.epilogue.alpha ? sample.epilogue.alpha->GetDouble(0) : 1;
  Tally tally;
  for (std::int64_t i = 0; i < std::ssize(wide); ++i) {
    tally.Add(alpha * (narrow[i] - wide[i]), sums.exact(i), sums.magnitude(i));
  }
  return tally;
}

absl::StatusOr<Noise> MeasureNoise(const Contraction& sample, const Sums& sums,
                                   const Target& target) {
  const Contraction wide = bounds::Unrounded(sample);
  const FloatFormat working = wide.result_type.format();
  Noise noise;
  double peak = 0;
  const auto note = [&](const Tally& tally) {
    const ErrorLevel level = tally.level();
    noise.level.size = std::max(noise.level.size, level.size);
    if (std::abs(level.bias) > std::abs(noise.level.bias)) {
      noise.level.bias = level.bias;
    }
    peak = std::max(peak, tally.peak());
  };
  const auto measure = [&](const Target& order, const Contraction& terms) {
    Tally tally;
    const absl::StatusOr<Tensor> result =
        ContractOn(order, terms, {.threads = 1});
    for (std::int64_t i = 0; result.ok() && i < result->size(); ++i) {
      tally.Add(result->GetDouble(i) - sums.exact(i), sums.exact(i),
                sums.magnitude(i));
    }
    note(tally);
  };
  Contraction in_order = wide;
  in_order.allow_tf32 = false;
  for (Tensor* values : {&in_order.lhs.values, &in_order.rhs.values}) {
    MXREF_ASSIGN_OR_RETURN(*values, Convert(*values, working));
  }
  measure({.chip = BuiltInChips()[0]}, in_order);
  const double unit = bounds::PowerOfTwo(-working.precision());
  noise.plain = std::max(noise.level.size, unit);
  Contraction truncated = wide;
  truncated.tf32_rounding = Rounding::kTowardZero;
  for (const Target& order : NoisyOrders(wide, target)) {
    measure(order, wide);
    if (wide.allow_tf32 && wide.tf32_rounding != truncated.tf32_rounding)
      measure(order, truncated);
  }
  const FloatFormat accumulator = bounds::AccumulatorOf(sample);
  if (accumulator.precision() < working.precision()) {
    MXREF_ASSIGN_OR_RETURN(const Tally narrow,
                           TallyNarrowChain(sample, sums, accumulator));
    note(narrow);
    // Where the terms cancel early, another order keeps the sum as it ends up.
    noise.level.size = noise.plain = std::max(
        noise.level.size, bounds::PowerOfTwo(-accumulator.precision()) / 4);
  }

  // An order that keeps the partial sums large rounds about this much, even
  // where the ones above happen to cancel early.
  const double depth = static_cast<double>(bounds::DepthOf(sample));
  noise.floor = unit * (1 + std::sqrt(depth) / 4);
  noise.level.size = std::max(noise.level.size, noise.floor);
  MXREF_ASSIGN_OR_RETURN(const double worst,
                         bounds::WorstCaseError(sample, target));
  noise.limit = std::min(
      worst, std::max(kElementMargin * noise.level.size, kPeakMargin * peak));
  return noise;
}

absl::StatusOr<Findings> WeighOneOp(const Subject& subject) {
  const CheckOptions& options = subject.options;
  MXREF_ASSIGN_OR_RETURN(const std::vector<BoundedTensor> bounded,
                         RunWithBounds(
                             [&](Backend& backend) {
                               return subject.computation(backend,
                                                          options.semantics);
                             },
                             {options.target, options.execution}));
  Findings evidence;
  verdict::WorstElements worst;
  for (std::size_t r = 0; r < bounded.size(); ++r) {
    const Tensor& actual = subject.actual[r];
    const ElementType& type = actual.element_type();
    const std::int64_t parts = type.is_complex() ? 2 : 1;
    MXREF_ASSIGN_OR_RETURN(const Tensor radii, bounded[r].Radii());
    MXREF_ASSIGN_OR_RETURN(Tensor suspects,
                           Tensor::Zeros(kBool, actual.shape()));
    for (std::int64_t i = 0; i < actual.size(); ++i) {
      if (bounded[r].Admits(actual, i)) continue;
      ++evidence.violations;
      suspects.SetCode(i, 1);
      const double golden = bounded[r].value.GetDouble(parts * i);
      const double expected = std::max(radii.span<double>()[i] / 4,
                                       verdict::StoreError(type, golden));
      worst.Add(r, i,
                std::abs(actual.GetDouble(parts * i) - golden) / expected);
    }
    evidence.suspects.push_back(std::move(suspects));

    evidence.sensitivity.emplace_back();
    if (!type.is_float() && !type.is_complex()) continue;
    const Positions sample = Spread(actual.part_count(), kSide * kSide);
    const std::vector<double> values = ValuesAt(actual, sample);
    MXREF_ASSIGN_OR_RETURN(Tensor changed, actual.Clone());
    const std::optional<double> least =
        verdict::Sensitivity(type, values, [&](std::span<const double> scaled) {
          for (std::size_t k = 0; k < sample.size(); ++k)
            changed.SetDouble(sample[k], scaled[k]);
          return std::ranges::any_of(sample, [&](std::int64_t i) {
            return !bounded[r].Admits(changed, i / parts);
          });
        });
    evidence.sensitivity.back() = least;
    std::vector<double> reaches;
    for (const std::int64_t i : sample)
      reaches.push_back(radii.span<double>()[i / parts]);
    if (!evidence.weakness && !verdict::IsBlank(values)) {
      evidence.weakness =
          verdict::Weakness(r, least, verdict::WideShare(values, reaches));
    }
  }
  evidence.suspect_count = evidence.violations;
  evidence.worst = worst.List(subject.actual, subject.golden());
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

absl::Status WeighElements(const Subject& subject, const Noise& noise,
                           Findings& evidence) {
  const CheckOptions& options = subject.options;
  const Contraction& contraction = *subject.contraction;
  const FloatFormat format = contraction.result_type.format();
  MXREF_ASSIGN_OR_RETURN(const double worst,
                         bounds::WorstCaseError(contraction, options.target));
  MXREF_ASSIGN_OR_RETURN(const Sums sums,
                         Sums::Of(contraction, subject.golden()[0],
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
      const Tensor& x = k == 0 ? actual : subject.golden()[0];
      ConvertElements(x.data() + begin * x.element_type().bytes(), format,
                      reinterpret_cast<std::byte*>(values[k]), kF64, count);
    }
    std::int64_t outside[2] = {};
    std::uint8_t* const marks = suspects.mutable_span<std::uint8_t>().data();
    bool last_violated = false;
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
      // Violations come in crowds, and need no test against the narrower limit.
      last_violated = last_violated && noise.limit <= worst && !admits(worst);
      if (!last_violated) {
        if (admits(noise.limit)) continue;
        last_violated = !admits(worst);
      }
      marks[i] = 1;
      ++outside[0];
      outside[1] += last_violated;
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
  verdict::WorstElements farthest;
  // Where only the statistics object, any element may be the worst.
  const Positions positions =
      suspect_count > 0 ? Positions() : Spread(actual.size(), kSide * kSide);
  const auto add = [&](std::int64_t i) {
    const double expected =
        std::hypot(noise.level.size * sums.magnitude(i),
                   verdict::StoreError(format, sums.exact(i)));
    farthest.Add(0, i,
                 std::abs(actual.GetDouble(i) - sums.exact(i)) / expected);
  };
  for (const std::int64_t i : positions) add(i);
  // A sample of the suspects, lest a whole wrong output take long.
  const std::span<const std::uint8_t> marks =
      suspects.span<std::uint8_t>().first(positions.empty() ? actual.size()
                                                            : 0);
  const std::int64_t between = suspect_count / 65536;
  for (std::int64_t i = 0, skip = 0; i < std::ssize(marks); ++i) {
    if (marks[i] == 0 || skip-- > 0) continue;
    add(i);
    skip = between;
  }
  evidence.worst = farthest.List(subject.actual, subject.golden());
  return absl::OkStatus();
}

// Some outputs of a lone dot, and the errors that correct orders make there.
struct Yardstick {
  static absl::StatusOr<Yardstick> Of(Contraction sample,
                                      const Target& target) {
    MXREF_ASSIGN_OR_RETURN(
        Sums sums, Sums::Of(sample, std::nullopt, {target, {.threads = 1}}));
    MXREF_ASSIGN_OR_RETURN(const Noise noise,
                           MeasureNoise(sample, sums, target));
    return Yardstick{std::move(sample), std::move(sums), noise};
  }

  Findings Weigh(std::span<const double> observed) const {
    const Tally tally = TallyErrors(sample, sums, observed);
    const ErrorLevel error = tally.level();
    // A small sample says little about either level.
    const double doubt = 1 + 16 / tally.count();
    const double chance =
        (0.25 + 6 / std::sqrt(tally.count())) * noise.level.size;
    return {.suspect_count = tally.peak() > noise.limit ? 1 : 0,
            .error = error,
            .correct_error = noise.level,
            .too_large = error.size > kSizeMargin * doubt * noise.level.size,
            .biased = std::abs(error.bias) >
                      kBiasMargin * (std::abs(noise.level.bias) + noise.floor) +
                          chance,
            .negligible = error.size <= noise.plain};
  }

  bool Fails(std::span<const double> observed) const {
    const Findings findings = Weigh(observed);
    return findings.too_large || findings.biased || findings.suspect_count > 0;
  }

  Contraction sample;
  Sums sums;
  Noise noise;
};

absl::StatusOr<std::pair<Yardstick, std::vector<double>>> SampleOf(
    const Subject& subject) {
  const Sample sample = Sample::Of(*subject.contraction, kSide);
  MXREF_ASSIGN_OR_RETURN(Contraction part,
                         Restrict(*subject.contraction, sample));
  MXREF_ASSIGN_OR_RETURN(
      Yardstick yardstick,
      Yardstick::Of(std::move(part), subject.options.target));
  return std::pair(std::move(yardstick),
                   ValuesAt(subject.actual[0], sample.outputs));
}

}  // namespace

absl::StatusOr<Findings> Weigh(const Subject& subject, const Lab& lab) {
  if (!subject.is_dot()) return WeighOneOp(subject);
  MXREF_ASSIGN_OR_RETURN(const Yardstick yardstick,
                         Yardstick::Of(*lab.sample(), subject.options.target));
  Findings evidence = yardstick.Weigh(lab.observed());
  MXREF_RETURN_IF_ERROR(WeighElements(subject, yardstick.noise, evidence));
  return evidence;
}

absl::StatusOr<bool> SampleIsRight(const Subject& subject) {
  MXREF_ASSIGN_OR_RETURN(const auto sampled, SampleOf(subject));
  return !sampled.first.Fails(sampled.second);
}

absl::Status MeasurePower(const Subject& allowed, const Subject& loosest,
                          verdict::Ruling& ruling) {
  // An output may show that its sums were wider than the program's.
  Subject wide = allowed;
  wide.contraction->accumulator_type =
      bounds::WorkingFormat(wide.contraction->result_type.format());
  std::optional<std::string> weakness;
  for (const Subject* subject : {&loosest, &allowed, &std::as_const(wide)}) {
    MXREF_ASSIGN_OR_RETURN(const auto sampled, SampleOf(*subject));
    const auto& [yardstick, observed] = sampled;
    if (subject == &wide && yardstick.Fails(observed)) break;
    const std::optional<double> least =
        verdict::Sensitivity(subject->contraction->result_type, observed,
                             [&](std::span<const double> scaled) {
                               return yardstick.Fails(scaled);
                             });
    ruling.verdict.sensitivity = {least};
    if (verdict::IsBlank(observed)) return absl::OkStatus();
    weakness = verdict::Weakness(0, least, 0);
    if (!weakness) break;
  }
  // To hit every bit is evidence, however wide the limits are.
  if (weakness && ruling.verdict.basis != Basis::kEquality)
    ruling.Undecided(*weakness);
  return absl::OkStatus();
}

}  // namespace mxref::check

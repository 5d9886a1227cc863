#include "compare/check/jitter.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <variant>

#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/reduce.h"
#include "mxref/numerics/rounding.h"

namespace mxref::check {
namespace {

constexpr int kRuns = 3;
constexpr double kMargin = 6;
constexpr std::int64_t kLeastElements = 64;
// What a step that falls the other way, as a quantisation may, can do.
constexpr double kStepDrift = 0.1;

// Golden, but every rounding is off by about as much as a correct one may be.
class JitterBackend : public CpuBackend {
 public:
  // With seed 0, the errors of sums all point toward zero, as a chip's do.
  JitterBackend(const CheckOptions& options, const bounds::ErrorModel& model,
                int seed)
      : CpuBackend(options.execution),
        options_(options),
        model_(model),
        sums_shrink_(seed == 0),
        random_(seed + 1) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result,
                           CpuBackend::Apply(primitive, operands));
    const bool wide = IsWideFloat(result);
    const auto* map = std::get_if<primitive::Map>(&primitive);
    const auto* reduce = std::get_if<primitive::Reduce>(&primitive);
    const bool rounds_to_whole = map != nullptr &&
                                 map->op >= Elementwise::kCeil &&
                                 map->op <= Elementwise::kRoundHalfEven;
    has_steps_ |= rounds_to_whole ||
                  (!wide && !operands.empty() && IsWideFloat(operands[0]));
    if (!wide || rounds_to_whole || !bounds::MayVary(primitive, operands))
      return result;
    if (reduce != nullptr) {
      return reduce->op == Elementwise::kAdd
                 ? JitterSum(result, operands[0], reduce->axes)
                 : result;
    }
    if (map != nullptr && map->op >= Elementwise::kNegate &&
        map->op <= Elementwise::kMinimumNumber)
      return result;
    return Jitter(result, false, [](std::int64_t) { return 0.0; });
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, CpuBackend::Contract(contraction));
    if (!bounds::IsFloatSum(contraction) || result.size() == 0) return result;
    has_steps_ |= !IsWideFloat(result);
    MXREF_ASSIGN_OR_RETURN(const double error, model_(contraction));
    MXREF_ASSIGN_OR_RETURN(
        const auto sums,
        bounds::Sums::Of(contraction, result,
                         {options_.target, options_.execution}));
    return Jitter(result, sums_shrink_,
                  [&](std::int64_t i) { return error * sums.magnitude(i); });
  }

  bool has_steps() const { return has_steps_; }

 private:
  static bool IsWideFloat(const Tensor& x) {
    return x.element_type().is_float() && x.element_type().bits() >= 16;
  }

  absl::StatusOr<Tensor> JitterSum(const Tensor& sums, const Tensor& terms,
                                   const Axes& axes) {
    MXREF_ASSIGN_OR_RETURN(const Tensor sizes,
                           ApplyElementwise(Elementwise::kAbs, {&terms, 1}));
    MXREF_ASSIGN_OR_RETURN(const Tensor zero,
                           Tensor::Zeros(terms.element_type(), {}));
    MXREF_ASSIGN_OR_RETURN(const Tensor magnitudes,
                           Reduce(Elementwise::kAdd, sizes, zero, axes));
    const auto count =
        static_cast<double>(ElementCount(Select(terms.shape(), axes)));
    const FloatFormat format = terms.element_type().format();
    // A sum in 16 bits may stall, and then its errors add up.
    const double error = bounds::PowerOfTwo(-format.precision()) *
                         (format.bits() < 32 ? count : std::sqrt(count)) / 4;
    return Jitter(sums, sums_shrink_, [&](std::int64_t i) {
      return error * magnitudes.GetDouble(i);
    });
  }

  // Moves each element by about half an ULP, and by extra(i).
  absl::StatusOr<Tensor> Jitter(const Tensor& x, bool shrink,
                                absl::FunctionRef<double(std::int64_t)> extra) {
    MXREF_ASSIGN_OR_RETURN(Tensor moved, x.Clone());
    const FloatFormat format = x.element_type().format();
    const double ulp = bounds::PowerOfTwo(-format.mantissa_bits);
    const double largest = ToDouble(format, format.max_finite_code());
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const double value = x.GetDouble(i);
      const std::uint64_t bits = random_();
      const double own =
          ulp * value * (static_cast<double>(bits >> 11) * 0x1p-52 - 1);
      const bool down = shrink ? value > 0 : (bits & 1) != 0;
      const double next = value + own + (down ? -extra(i) : extra(i));
      if (std::abs(next) <= largest) moved.SetDouble(i, next);
    }
    return moved;
  }

  const CheckOptions& options_;
  const bounds::ErrorModel& model_;
  bool sums_shrink_;
  bool has_steps_ = false;
  std::mt19937_64 random_;
};

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Over the elements that golden has neither zero nor non-finite. NaN if they
// are few.
double MedianDistance(const Tensor& x, const Tensor& golden) {
  std::vector<double> distances;
  std::vector<double> magnitudes;
  for (const std::int64_t i : Spread(golden.size(), 4096)) {
    const double value = golden.GetDouble(i);
    if (!std::isnormal(value)) continue;
    const double distance = std::abs(x.GetDouble(i) - value);
    distances.push_back(std::isnan(distance) ? bounds::kInfinity : distance);
    magnitudes.push_back(std::abs(value));
  }
  if (std::ssize(distances) < kLeastElements) return std::nan("");
  return Median(distances) / Median(magnitudes);
}

}  // namespace

absl::StatusOr<std::vector<Drift>> MeasureDrift(
    const Subject& subject, const bounds::ErrorModel& model) {
  const std::vector<Tensor>& golden = subject.golden;
  std::vector<double> most(golden.size());
  std::vector<Drift> drifts(golden.size());
  bool has_steps = false;
  for (int seed = 0; seed < kRuns; ++seed) {
    JitterBackend backend(subject.options, model, seed);
    const auto results =
        subject.computation(backend, subject.options.semantics);
    // Jitter may upset an index or a shape that is computed in floats.
    if (!results.ok() ||
        !std::ranges::equal(*results, golden, {}, &Tensor::type, &Tensor::type))
      return drifts;
    has_steps |= backend.has_steps();
    for (std::size_t i = 0; i < golden.size(); ++i) {
      most[i] = std::max(most[i], MedianDistance((*results)[i], golden[i]));
    }
  }
  for (std::size_t i = 0; i < golden.size(); ++i) {
    const ElementType& type = golden[i].element_type();
    const double actual = MedianDistance(subject.actual[i], golden[i]);
    if (!type.is_float() || std::isnan(actual)) continue;
    const double ulp = bounds::PowerOfTwo(-type.format().mantissa_bits);
    drifts[i] = {actual, kMargin * std::max(most[i], ulp) +
                             (has_steps ? kStepDrift : 0)};
  }
  return drifts;
}

}  // namespace mxref::check

#include "compare/check/lab.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <variant>

#include "compare/bounds/sums.h"
#include "mxref/numerics/cpu_backend.h"

namespace mxref::check {
namespace {

// In multiply-adds: a few seconds.
constexpr double kBudget = 4e10;
constexpr double kLeastRuns = 4;

// A golden backend, but for a trial and an order.
class TrialBackend : public CpuBackend {
 public:
  TrialBackend(const Trial& trial, const Target& order,
               const Execution& execution, std::optional<std::string> only)
      : CpuBackend(execution, order),
        trial_(trial),
        order_(order),
        only_(std::move(only)) {}

  void BeginOp(const OpSite& site) override { location_ = site.location; }

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    Primitive changed = primitive;
    auto* convert = std::get_if<primitive::Convert>(&changed);
    if (convert != nullptr && trial_.convert) {
      auto& places = conversions_[operands[0].element_type().name()];
      const int earlier =
          places.try_emplace(location_, places.size()).first->second;
      MXREF_RETURN_IF_ERROR(trial_.convert(*convert, operands[0], earlier));
    }
    return CpuBackend::Apply(changed, std::move(operands));
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(const Shape shape, ContractionShape(contraction));
    if (!bounds::IsFloatSum(contraction) || ElementCount(shape) == 0 ||
        bounds::DepthOf(contraction) == 0 ||
        only_.value_or(location_) != location_) {
      return CpuBackend::Contract(contraction);
    }
    Contraction changed = contraction;
    if (trial_.misread) MXREF_RETURN_IF_ERROR(trial_.misread(changed));
    if (!trial_.sum) return CpuBackend::Contract(changed);
    MXREF_ASSIGN_OR_RETURN(changed, Restrict(changed, Sample::Whole(changed)));
    MXREF_ASSIGN_OR_RETURN(const Tensor sums, trial_.sum(changed, order_));
    return sums.Reshape(shape);
  }

 private:
  const Trial& trial_;
  const Target& order_;
  std::optional<std::string> only_;
  std::string location_;
  // For each type, the places that convert from it, numbered in order.
  std::map<std::string, std::map<std::string, int>> conversions_;
};

absl::StatusOr<Semantics> SemanticsOf(const Subject& subject,
                                      const Trial& trial) {
  Semantics semantics = subject.options.semantics;
  if (!trial.setting.empty()) {
    MXREF_RETURN_IF_ERROR(semantics.Set(trial.setting));
  }
  return semantics;
}

// Runs the whole computation for each trial.
class ProgramLab : public Lab {
 public:
  ProgramLab(const Subject& subject, std::vector<Positions> positions)
      : Lab(subject, std::move(positions)),
        runs_left_(std::max(kBudget / subject.work, kLeastRuns)) {}

  absl::StatusOr<std::vector<double>> Predict(const Trial& trial,
                                              const Target& order) override {
    if (!order.chip && (trial.cause.empty() || trial.restore)) {
      return Pick(subject().golden());
    }
    if (exhausted()) return OverLimit("the budget is spent");
    runs_left_ -= trial.sum ? 8 : 1;
    MXREF_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                           RunTrial(subject(), trial, order));
    return Pick(results);
  }

  bool exhausted() const override { return runs_left_ <= 0; }

 private:
  double runs_left_;
};

// Computes only the sampled outputs of the one contraction.
class ContractionLab : public Lab {
 public:
  ContractionLab(const Subject& subject, Sample sample, Contraction part)
      : Lab(subject, {sample.outputs}),
        whole_(subject, {sample.outputs}),
        sample_(std::move(sample)),
        part_(std::move(part)) {}

  absl::StatusOr<std::vector<double>> Predict(const Trial& trial,
                                              const Target& order) override {
    // The operands' conversions lie outside the contraction.
    const bool converts = !subject().converted.empty();
    if (converts && !trial.misread &&
        (trial.convert || !trial.setting.empty())) {
      return whole_.Predict(trial, order);
    }
    Contraction part = part_;
    if (trial.misread) {
      if (trial.detail != misread_detail_) {
        Contraction whole = *subject().contraction;
        MXREF_RETURN_IF_ERROR(trial.misread(whole));
        MXREF_ASSIGN_OR_RETURN(misread_,
                               Restrict(whole, sample_, Unchanged(whole)));
        misread_detail_ = trial.detail;
      }
      part = misread_;
    }
    if (!trial.setting.empty()) {
      MXREF_ASSIGN_OR_RETURN(const Semantics semantics,
                             SemanticsOf(subject(), trial));
      part.policy = semantics.ForArithmetic(part.result_type);
      if (part.policy == part_.policy) return Invalid("it changes nothing");
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor sums,
                           trial.sum ? trial.sum(part, order)
                                     : ContractOn(order, part, {.threads = 1}));
    return ValuesOf(sums);
  }

  std::optional<Contraction> sample() const override { return part_; }
  bool exhausted() const override { return whole_.exhausted(); }

 private:
  // Most misreadings change only scales, and sampling values is slow.
  KnownValues Unchanged(const Contraction& misread) const {
    const Contraction& right = *subject().contraction;
    const auto known = [&](ScaledTensor Contraction::* side) {
      const Tensor& a = (misread.*side).values;
      const Tensor& b = (right.*side).values;
      const bool same = a.data() == b.data() && a.type() == b.type() &&
                        misread.dimensions == right.dimensions;
      return same ? &(part_.*side).values : nullptr;
    };
    return {known(&Contraction::lhs), known(&Contraction::rhs)};
  }

  ProgramLab whole_;
  Sample sample_;
  Contraction part_;
  // The last misreading, which is tried in several orders.
  std::string misread_detail_;
  Contraction misread_;
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunTrial(
    const Subject& subject, const Trial& trial, const Target& order,
    const std::optional<std::string>& location) {
  MXREF_ASSIGN_OR_RETURN(const Semantics semantics,
                         SemanticsOf(subject, trial));
  TrialBackend backend(trial, order, subject.options.execution, location);
  MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         subject.computation(backend, semantics));
  if (!std::ranges::equal(results, subject.golden(), {}, &Tensor::type,
                          &Tensor::type)) {
    return Invalid("the results have other shapes");
  }
  return results;
}

Fit Fit::Between(std::span<const double> a, std::span<const double> b) {
  constexpr double kSignOfZero = 1e-3;
  Fit fit{.distance = 0, .count = std::ssize(a)};
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) && std::isnan(b[i])) continue;
    if (a[i] == b[i] && std::signbit(a[i]) == std::signbit(b[i])) continue;
    ++fit.unequal;
    const double gap = a[i] == b[i] ? kSignOfZero
                                    : std::abs(a[i] - b[i]) /
                                          (std::abs(a[i]) + std::abs(b[i]));
    fit.distance += (std::isnan(gap) ? 1 : gap) / static_cast<double>(a.size());
  }
  return fit;
}

Lab::Lab(const Subject& subject, std::vector<Positions> positions)
    : subject_(subject),
      positions_(std::move(positions)),
      observed_(Pick(subject.actual)) {}

absl::StatusOr<std::unique_ptr<Lab>> Lab::Create(
    const Subject& subject, std::int64_t side,
    const std::vector<Positions>& focus, std::span<const Tensor> suspects) {
  if (subject.is_dot()) {
    constexpr std::size_t kMostFocused = 3;
    Sample sample = Sample::Of(
        *subject.contraction, side,
        std::span(focus[0]).first(std::min(focus[0].size(), kMostFocused)));
    MXREF_ASSIGN_OR_RETURN(Contraction part,
                           Restrict(*subject.contraction, sample));
    return std::make_unique<ContractionLab>(subject, std::move(sample),
                                            std::move(part));
  }
  std::vector<Positions> positions;
  for (std::size_t i = 0; i < focus.size(); ++i) {
    const Tensor& result = subject.golden()[i];
    Positions parts = focus[i];
    if (result.element_type().is_complex()) {
      for (std::int64_t& part : parts) part *= 2;
    }
    parts = Spread(result.part_count(), side * side, parts);
    // A subnormal that was rightly flushed would outweigh every real error.
    std::erase_if(parts, [&](std::int64_t k) {
      return !suspects.empty() && result.element_type().is_float() &&
             suspects[i].GetCode(k) == 0 &&
             subject.actual[i].GetDouble(k) == 0 && result.GetDouble(k) != 0;
    });
    positions.push_back(std::move(parts));
  }
  return std::make_unique<ProgramLab>(subject, std::move(positions));
}

std::vector<double> Lab::Pick(std::span<const Tensor> results) const {
  std::vector<double> all;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::vector<double> values = ValuesAt(results[i], positions_[i]);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Fit Lab::Try(const Trial& trial, const Target& order) {
  const Fit worst{1, std::ssize(observed_), std::ssize(observed_)};
  const absl::StatusOr<std::vector<double>> predicted = Predict(trial, order);
  if (!predicted.ok()) return worst;
  if (!trial.restore) return Fit::Between(*predicted, observed_);
  if (trial.detail != restored_detail_) {
    std::vector<Tensor> restored;
    for (const Tensor& result : subject_.actual) {
      const absl::StatusOr<Tensor> undone = trial.restore(result);
      if (!undone.ok()) return worst;
      restored.push_back(*undone);
    }
    restored_ = Pick(restored);
    restored_detail_ = trial.detail;
  }
  return Fit::Between(*predicted, restored_);
}

}  // namespace mxref::check

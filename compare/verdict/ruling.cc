#include "compare/verdict/ruling.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>

#include "compare/verdict/pattern.h"
#include "mxref/numerics/element_text.h"

namespace mxref {
namespace verdict {
namespace {

bool HasAny(const Tensor& marks) {
  return std::ranges::count(marks.span<std::uint8_t>(), 1) > 0;
}

void Forgive(Comparison& comparison) {
  comparison.mismatches = 0;
  comparison.tolerance = {.ulp = comparison.max_ulp};
  comparison.first_mismatch = comparison.last_mismatch = std::nullopt;
  comparison.hints.clear();
  for (Difference& worst : comparison.worst) worst.mismatch = false;
  comparison.error_map.reset();  // It would show nothing but noise.
}

}  // namespace

void Ruling::Right(Basis basis, std::string reason) {
  verdict.ok = true;
  verdict.inconclusive = false;
  verdict.basis = basis;
  verdict.reason = std::move(reason);
}

void Ruling::Wrong(Basis basis, std::string reason) {
  Right(basis, std::move(reason));
  verdict.ok = false;
}

void Ruling::Undecided(std::string reason) {
  Wrong(verdict.basis, std::move(reason));
  verdict.inconclusive = true;
}

void Ruling::NameUnknown() {
  if (verdict.cause) return;
  verdict.cause = "unknown";
  verdict.diagnosis = "no known fault gives this output";
  for (std::size_t i = 0; i < wrong.size(); ++i) {
    if (!HasAny(wrong[i])) continue;
    absl::StrAppendFormat(&verdict.diagnosis, "; result %d is wrong in %s", i,
                          DescribePlaces(wrong[i]));
  }
}

absl::StatusOr<Verdict> Ruling::Finish(std::span<const Tensor> actual,
                                       std::span<const Tensor> golden,
                                       const CheckOptions& options) && {
  const bool blames_some = is_wrong() && std::ranges::any_of(wrong, HasAny);
  for (std::size_t i = 0; i < golden.size(); ++i) {
    CompareOptions compare{.worst_count = 5,
                           .error_map = options.error_map,
                           .execution = options.execution};
    const bool is_right = !is_wrong() || (blames_some && !HasAny(wrong[i]));
    // If every element is wrong, none needs leeway.
    if (blames_some && !is_right &&
        std::memchr(wrong[i].data(), 0, wrong[i].size()) != nullptr) {
      MXREF_ASSIGN_OR_RETURN(Tensor bounds,
                             Tensor::Uninitialized(kF64, wrong[i].shape()));
      std::ranges::transform(
          wrong[i].span<std::uint8_t>(), bounds.mutable_span<double>().begin(),
          [](std::uint8_t mark) {
            return mark != 0 ? 0 : std::numeric_limits<double>::max();
          });
      compare.tolerance.bounds = bounds;
    }
    MXREF_ASSIGN_OR_RETURN(Comparison comparison,
                           Compare(actual[i], golden[i], compare));
    if (is_right) Forgive(comparison);
    verdict.report.tensors.push_back(
        {absl::StrFormat("result %d", i), std::move(comparison)});
  }
  if (is_wrong()) {
    verdict.precision.reset();
    verdict.sensitivity.clear();
  }
  verdict.sensitivity.resize(golden.size());
  verdict.report.headline = verdict.Headline();
  return std::move(verdict);
}

void WorstElements::Add(std::size_t result, std::int64_t position,
                        double distance) {
  constexpr std::size_t kListed = 5;
  if (std::isnan(distance)) distance = std::numeric_limits<double>::infinity();
  if (entries_.size() == kListed && distance <= entries_.back().distance)
    return;
  entries_.insert(std::ranges::upper_bound(entries_, distance, std::greater(),
                                           &Entry::distance),
                  {result, position, distance});
  if (entries_.size() > kListed) entries_.pop_back();
}

std::vector<WrongElement> WorstElements::List(
    std::span<const Tensor> actual, std::span<const Tensor> golden) const {
  std::vector<WrongElement> list;
  list.reserve(entries_.size());
  for (const auto& [result, position, distance] : entries_) {
    list.push_back({static_cast<int>(result),
                    Unravel(position, golden[result].shape()),
                    ElementToString(actual[result], position),
                    ElementToString(golden[result], position), distance});
  }
  return list;
}

}  // namespace verdict

std::string_view PrecisionName(Precision precision) {
  constexpr std::string_view kNames[] = {"f32", "dots", "working"};
  return kNames[static_cast<int>(precision)];
}

absl::StatusOr<Precision> ParsePrecision(std::string_view name) {
  for (const Precision precision :
       {Precision::kF32, Precision::kDots, Precision::kWorking}) {
    if (name == PrecisionName(precision)) return precision;
  }
  return Invalid("the precision must be f32, dots or working, not '%s'", name);
}

std::string_view BasisName(Basis basis) {
  constexpr std::string_view kNames[] = {"equality", "bound", "statistics",
                                         "experiment"};
  return kNames[static_cast<int>(basis)];
}

std::uint64_t Verdict::max_ulp() const {
  std::uint64_t most = 0;
  for (const NamedComparison& tensor : report.tensors) {
    most = std::max(most, tensor.comparison.max_ulp);
  }
  return most;
}

std::string Verdict::Headline() const {
  if (ok) return "OK: " + reason;
  return (inconclusive ? "INCONCLUSIVE: " : "WRONG: ") + reason;
}

}  // namespace mxref

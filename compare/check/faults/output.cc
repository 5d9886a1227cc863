// Results that are rounded by another rule, or stored in another order.

#include <algorithm>
#include <numeric>
#include <utility>

#include "compare/check/trial.h"
#include "mxref/numerics/movement.h"
#include "mxref/numerics/semantics.h"

namespace mxref::check {

void OutputTruncated(const Clues& clues, Trials& trials) {
  const ElementType type = clues.output.element;
  if (!type.is_float() || type == kF8E8M0FNU) return;
  trials.push_back(
      {.cause = "output-truncated",
       .detail = absl::StrFormat("the result is cut to %s toward zero, not "
                                 "rounded to nearest",
                                 type.name()),
       .misread =
           [=](Contraction& contraction) {
             if (contraction.result_type == type) {
               contraction.policy.rounding = Rounding::kTowardZero;
             }
             return absl::OkStatus();
           },
       .convert =
           [=](primitive::Convert& convert, Tensor&, int) {
             if (convert.to == type) {
               convert.policy.rounding = Rounding::kTowardZero;
             }
             return absl::OkStatus();
           },
       .subtle = true});
}

void OutputTransposed(const Clues& clues, Trials& trials) {
  const std::int64_t rank = std::ssize(clues.output.shape);
  if (rank < 2) return;
  // Each of these permutations is its own inverse.
  const auto add = [&](const char* detail, const Axes& permutation) {
    trials.push_back(
        {.cause = "output-transposed",
         .detail = detail,
         .restore = [=](const Tensor& x) -> absl::StatusOr<Tensor> {
           if (x.rank() != rank) return x;
           MXREF_ASSIGN_OR_RETURN(const Tensor stored,
                                  x.Reshape(Select(x.shape(), permutation)));
           return Transpose(stored, permutation);
         }});
  };
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  Axes swapped = axes;
  std::swap(swapped[rank - 2], swapped[rank - 1]);
  add("the result is stored column by column", swapped);
  std::ranges::reverse(axes);
  if (rank > 2) add("the result is stored with its axes reversed", axes);
}

void OtherPolicy(const Clues& clues, Trials& trials) {
  std::int64_t promoted = 0;
  for (const std::string& setting : AlternativeSettings()) {
    std::string detail = "the policy is " + setting;
    for (const PolicyKey& key : PolicyKeys()) {
      for (const PolicyValue& value : key.values) {
        if (setting != absl::StrFormat("%s=%s", key.name, value.name)) continue;
        absl::StrAppendFormat(&detail, " (%s: %s)", key.meaning, value.meaning);
      }
    }
    // In a conversion, a narrow policy is likelier than any other fault.
    const bool likely = !clues.contraction &&
                        !setting.starts_with("rounding=") &&
                        !setting.starts_with("like=");
    trials.insert(
        likely ? trials.begin() + promoted++ : trials.end(),
        {.cause = "other-policy", .detail = detail, .setting = setting});
  }
}

}  // namespace mxref::check

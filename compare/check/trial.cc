#include "compare/check/trial.h"

namespace mxref::check {
namespace {

Side SideOf(Contraction& contraction, bool rhs) {
  const DotDimensions& axes = contraction.dimensions;
  return rhs ? Side{contraction.rhs, axes.rhs_batch, axes.rhs_contracting}
             : Side{contraction.lhs, axes.lhs_batch, axes.lhs_contracting};
}

}  // namespace

void OnEitherSide(const Clues& clues, const std::string& cause,
                  const std::string& detail,
                  const std::function<bool(const Side&)>& applies,
                  const std::function<absl::Status(const Side&)>& misread,
                  Trials& trials) {
  if (!clues.contraction) return;
  Contraction example = *clues.contraction;
  const auto add = [&](const char* who, const std::vector<bool>& sides) {
    for (const bool rhs : sides) {
      if (!applies(SideOf(example, rhs))) return;
    }
    trials.push_back({cause, absl::StrFormat("in %s, %s", who, detail),
                      [=](Contraction& contraction) {
                        for (const bool rhs : sides) {
                          const Side side = SideOf(contraction, rhs);
                          if (applies(side))
                            MXREF_RETURN_IF_ERROR(misread(side));
                        }
                        return absl::OkStatus();
                      }});
  };
  add("the lhs", {false});
  add("the rhs", {true});
  add("both operands", {false, true});
}

}  // namespace mxref::check

// Sums whose second half undoes the first, but for one small term. So the
// partial sums grow as usual, and their errors dwarf those of the result.

#include <algorithm>
#include <cmath>
#include <vector>

#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

// What the element at `mirror` must be multiplied by to undo the one at `id`.
double MirrorSign(const Survey& survey, Id id, Id mirror) {
  const auto side = [&](Id x) {
    return survey.Of(x).places[x - survey.Of(x).first].side;
  };
  return side(id) == Side::kLhs || side(id) != side(mirror) ? 1 : -1;
}

double RealOf(const Draft& draft, Id id) {
  return draft.survey().Of(id).is_divided ? draft.Get(id)
                                          : draft.Get(id) * draft.ScaleOf(id);
}

void Finish(Draft& draft, const std::vector<Id>& ids) {
  const std::size_t length = ids.size();
  if (length % 2 != 0) draft.Set(ids[length / 2], 0);
  for (std::size_t k = 0; k < length / 2; ++k) {
    const Id id = ids[k];
    const Id mirror = ids[length - 1 - k];
    const ElementType& type = draft.survey().Of(id).element;
    const double value = draft.Get(id);
    if (length < 4) {
      // The two differ in their last place.
      const std::uint64_t code = draft.GetCode(id);
      draft.SetCode(id, value == 0 ? code : code - 1);
    } else if (k == length / 3) {
      const double small = std::max(std::abs(value) / 16, SmallestOf(type));
      draft.Set(id, value < 0 ? -small : small);
      draft.Set(mirror, 0);
    } else if (RealOf(draft, mirror) !=
               MirrorSign(draft.survey(), id, mirror) * RealOf(draft, id)) {
      // A ragged block has a scale under which its mirror cannot be held.
      draft.Set(id, 0);
      draft.Set(mirror, 0);
    }
  }
}

}  // namespace

absl::Status MakeCancellation(Draft& draft) {
  const Survey& survey = draft.survey();
  std::vector<Line> lines = survey.Lines();
  std::erase_if(lines, [&](const Line& line) {
    const bool lacks_sign = line.side != Side::kLhs &&
                            survey.Of(line.ids.back()).element.is_unsigned();
    return lacks_sign ||
           (line.side != Side::kAdded && line.partner == kNoArgument);
  });
  if (std::ranges::all_of(
          lines, [](const Line& line) { return line.side == Side::kLhs; })) {
    return Unsupported(
        "nothing can be made to cancel. That needs a sum whose terms are "
        "elements of signed arguments, or products of two, each at one place");
  }
  MXREF_RETURN_IF_ERROR(MakeRealistic(draft));
  draft.UnsettleScales();
  MXREF_ASSIGN_OR_RETURN(Reals reals, draft.NewReals());
  for (const Argument& argument : draft.arguments()) {
    if (!IsData(argument)) continue;
    for (const Id id : Ids(argument)) {
      reals[id] = RealOf(draft, id) * (argument.is_addend ? 0x1p-10 : 1);
    }
  }
  for (const Line& line : lines) {
    for (std::size_t k = 0; k < line.ids.size() / 2; ++k) {
      const Id id = line.ids[k];
      const Id mirror = line.ids[line.ids.size() - 1 - k];
      reals[mirror] = MirrorSign(survey, id, mirror) * reals[id];
    }
  }
  for (const Argument& argument : draft.arguments()) {
    if (IsData(argument)) draft.Quantize(argument, reals, Scales::kTrue);
  }
  for (const Line& line : lines) Finish(draft, line.ids);
  return absl::OkStatus();
}

}  // namespace mxref::recipes

#include "compare/check/part_wording.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "compare/check/part_chooser.h"
#include "compare/judge/judge.h"
#include "compare/verdict/wording.h"

namespace mxref::check {
namespace {

// "[2, 128:192, :]".
std::string SliceText(const Box& box, const Shape& whole) {
  std::vector<std::string> ranges;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const std::int64_t first = box.origin[axis];
    const std::int64_t size = box.shape[axis];
    if (size == whole[axis]) {
      ranges.emplace_back(":");
    } else {
      ranges.push_back(size == 1
                           ? absl::StrFormat("%d", first)
                           : absl::StrFormat("%d:%d", first, first + size));
    }
  }
  return "[" + absl::StrJoin(ranges, ", ") + "]";
}

}  // namespace

void RestateRight(verdict::Ruling& ruling) {
  Verdict& verdict = ruling.verdict;
  if (verdict.inconclusive) return;
  std::string reason = judge::kWithinNoise;
  if (verdict.reproduced_by) {
    reason += "; a sample equals the model of " + *verdict.reproduced_by;
  }
  verdict.reproduced_by.reset();
  ruling.Right(Basis::kStatistics, reason);
}

void RestateWrong(const tape::Boxes& boxes, verdict::Ruling& ruling) {
  Verdict& verdict = ruling.verdict;
  const bool blames_elements = verdict.bound_violations > 0;
  std::vector<std::string> places;
  std::int64_t elements = 0;
  verdict.bound_violations = 0;
  for (std::size_t r = 0; r < boxes.size(); ++r) {
    const Tensor& wrong = ruling.wrong[r];
    elements += wrong.size();
    if (!boxes[r]) continue;
    verdict.bound_violations +=
        std::ranges::count(wrong.span<std::uint8_t>(), 1);
    places.push_back(
        SliceText(*boxes[r], wrong.shape()) +
        (boxes.size() > 1 ? absl::StrFormat(" of result %d", r) : ""));
  }
  verdict.reason = absl::StrFormat("in %s, %s", absl::StrJoin(places, " and "),
                                   verdict.reason);
  if (blames_elements) {
    absl::StrAppendFormat(&verdict.reason, "; in all, about %s far off",
                          verdict::SomeAre(verdict.bound_violations, elements));
  }
  for (WrongElement& worst : verdict.worst) {
    worst.index = IndexIn(*boxes[worst.result], worst.index);
  }
  verdict.reproduced_by.reset();
  // What a part says of places holds for that part alone.
  if (verdict.cause == "tile-unwritten") {
    verdict.cause.reset();
    verdict.suspects[0].fault = "it gives the wrong elements";
  }
}

}  // namespace mxref::check

// Every combination of the arguments' codes, or else every code of each.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

// No argument has more elements than Ids can number.
constexpr int kMostBits = 30;

// The largest arguments are taken to meet element by element. One smaller
// argument may be their scale.
bool Combine(Draft& draft, const std::vector<const Argument*>& all) {
  const Argument& first = **std::ranges::max_element(all, {}, &Argument::count);
  const Argument* scales = nullptr;
  std::vector<const Argument*> dense;
  int bits = 0;
  for (const Argument* argument : all) {
    bits += argument->element.bits();
    if (!first.scales.empty() && first.scales[0] != 0 &&
        argument == &draft.survey().Of(first.scales[0])) {
      scales = argument;
    } else if (argument->count == first.count) {
      dense.push_back(argument);
    } else {
      return false;
    }
  }
  if (bits > kMostBits || first.count < std::int64_t{1} << bits) return false;
  const int scale_bits = scales != nullptr ? scales->element.bits() : 0;
  if (scales != nullptr) {
    for (const Id id : Ids(*scales)) draft.SetCode(id, id - scales->first);
  }
  std::vector<std::uint64_t> counters(std::size_t{1} << scale_bits);
  for (std::int64_t i = 0; i < first.count; ++i) {
    if (scales != nullptr && first.scales[i] == 0) continue;
    const std::uint64_t scale =
        scales != nullptr ? draft.GetCode(first.scales[i]) : 0;
    std::uint64_t codes = counters[scale % counters.size()]++;
    for (const Argument* argument : dense) {
      draft.SetCode(argument->first + i, codes);
      codes >>= argument->element.bits();
    }
  }
  return std::ranges::min(counters) >> (bits - scale_bits) != 0;
}

}  // namespace

absl::Status MakeExhaustive(Draft& draft) {
  std::vector<const Argument*> all;
  for (const Argument& argument : draft.arguments()) {
    if (!argument.is_free && !argument.element.is_complex()) continue;
    const int bits = argument.element.bits();
    if (bits > kMostBits || argument.count < std::int64_t{1} << bits) {
      return Unsupported(
          "argument %d has %d element%s, too few for the 2^%d codes of %s; "
          "'mxref diff' tries every input of an elementwise program",
          &argument - draft.arguments().data(), argument.count,
          argument.count == 1 ? "" : "s", bits, argument.element.name());
    }
    all.push_back(&argument);
  }
  const bool mixes = draft.survey().mixes();
  if (all.empty() || (!mixes && Combine(draft, all))) return absl::OkStatus();
  if (mixes) MXREF_RETURN_IF_ERROR(MakeRealistic(draft));
  for (const Argument* argument : all) {
    // In sums, each NaN spoils a whole row, so it appears once.
    const std::int64_t count =
        mixes ? std::int64_t{1} << argument->element.bits() : argument->count;
    for (std::int64_t i = 0; i < count; ++i) {
      draft.SetCode(argument->first + i, i);
    }
  }
  if (const auto& warn = draft.options().run.on_warning;
      warn && all.size() > 1) {
    warn("each argument holds every code, but not every combination appears");
  }
  return absl::OkStatus();
}

}  // namespace mxref::recipes

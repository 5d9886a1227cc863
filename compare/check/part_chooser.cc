#include "compare/check/part_chooser.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "mxref/numerics/jitter.h"

namespace mxref::check {
namespace {

using judge::Tiling;
using tape::Boxes;

// Of one of the judge's tiles, in the units of tape::WorkOf.
constexpr double kSampleWork = 5e6;
// The elements of a tile's largest value: within a core's cache if possible,
// and enough to keep a card busy.
constexpr std::int64_t kCachedElements = std::int64_t{1} << 16;
constexpr std::int64_t kMostHostElements = std::int64_t{1} << 24;
constexpr std::int64_t kDeviceElements = std::int64_t{1} << 26;

// Calls `visit` with the position of each true element.
template <typename Visit>
void ForEachMark(const Tensor& marks, Visit visit) {
  const std::byte* end = marks.data() + marks.size();
  for (const std::byte* at = marks.data(); at < end; ++at) {
    at = static_cast<const std::byte*>(std::memchr(at, 1, end - at));
    if (at == nullptr) return;
    visit(at - marks.data());
  }
}

// How many of some elements in the box differ from their neighbours along every
// axis. Those of padding do not.
int VarietyOf(const Tensor& x, const Box& box) {
  constexpr int kProbes = 48;
  const View view = box.In(x.shape());
  const std::int64_t parts = x.part_count() / x.size();
  int variety = 0;
  for (int probe = 0; probe < kProbes; ++probe) {
    const Index index = Unravel(
        static_cast<std::int64_t>(MixBits(0, probe) % box.size()), box.shape);
    const std::int64_t at = std::inner_product(
        index.begin(), index.end(), view.strides.begin(), view.offset);
    const double value = x.GetDouble(parts * at);
    bool differs = std::isnormal(value);
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      differs &= index[axis] == 0 ||
                 value != x.GetDouble(parts * (at - view.strides[axis]));
    }
    variety += differs ? 1 : 0;
  }
  return variety;
}

}  // namespace

PartChooser::PartChooser(const tape::Tape& tape, const tape::Slicer& slicer)
    : slicer_(slicer) {
  const std::size_t count = tape.results.size();
  for (std::size_t r = 0; r < count; ++r) {
    tiles_.push_back(tilings_.emplace_back(tape, slicer, r)
                         .ForSample(kSampleWork / std::sqrt(count)));
  }
}

const Tiling& PartChooser::ForScreen(std::size_t result, bool on_device) const {
  return on_device
             ? tilings_[result].ForAll(kDeviceElements, 4 * kDeviceElements)
             : tilings_[result].ForAll(kCachedElements, kMostHostElements);
}

std::vector<Boxes> PartChooser::Samples(std::span<const Tensor> actual) const {
  constexpr std::size_t kChoices = 4;
  constexpr int kPlaces = 256;
  std::vector<std::pair<Boxes, int>> candidates;
  int most = 0;
  const auto consider = [&](auto tile_of) {
    auto& [boxes, variety] = candidates.emplace_back();
    for (std::size_t r = 0; r < tiles_.size(); ++r) {
      variety += VarietyOf(actual[r], *boxes.emplace_back(tile_of(tiles_[r])));
    }
    most = std::max(most, variety);
  };
  for (const double share : {0.55, 0.1, 0.9, 0.33}) {
    consider([&](const Tiling& tiling) { return tiling.Along(share); });
  }
  for (int place = 0; place <= kPlaces; ++place) {
    consider([&](const Tiling& tiling) {
      return tiling.At((tiling.count() - 1) * place / kPlaces);
    });
  }
  std::vector<Boxes> chosen;
  for (auto& [boxes, variety] : candidates) {
    if (2 * variety >= most && chosen.size() < kChoices &&
        std::ranges::count(chosen, boxes) == 0) {
      chosen.push_back(std::move(boxes));
    }
  }
  return chosen;
}

Boxes PartChooser::WithCompanions(std::size_t result, const Box& box) const {
  Boxes boxes = judge::OnlyBox(tiles_.size(), result, box);
  const double most = kSampleWork + 2 * slicer_.CostOf(boxes).work;
  const Shape& own = tiles_[result].whole;
  for (std::size_t r = 0; r < tiles_.size(); ++r) {
    const Shape& other = tiles_[r].whole;
    const auto common = std::ranges::mismatch(own, other).in1 - own.begin();
    if (r == result || common == 0) continue;
    boxes[r] = tiles_[r].At(0);
    std::copy_n(box.origin.begin(), common, boxes[r]->origin.begin());
    std::copy_n(box.shape.begin(), common, boxes[r]->shape.begin());
    if (slicer_.CostOf(boxes).work > most) boxes[r].reset();
  }
  return boxes;
}

std::vector<Box> PartChooser::Cover(std::size_t result,
                                    const Tensor& suspects) const {
  struct Crowd {
    std::map<std::int64_t, Box> boxes;
    std::int64_t count = 0;
  };
  const Tiling& small = tiles_[result];
  const Tiling& large = ForScreen(result, false);
  const std::int64_t width = small.tile.empty() ? 1 : small.tile.back();
  std::map<std::int64_t, Crowd> crowds;
  Crowd* crowd = nullptr;
  std::int64_t covered = 0;  // Up to here, by the last row.
  ForEachMark(suspects, [&](std::int64_t position) {
    if (position >= covered) {
      Box row{Unravel(position, small.whole), Shape(small.whole.size(), 1)};
      const std::int64_t number = small.NumberOf(row.origin);
      crowd = &crowds[large.NumberOf(row.origin)];
      if (!row.shape.empty()) {
        const std::int64_t first = small.At(number).origin.back();
        covered = position - row.origin.back() + first + width;
        row.origin.back() = first;
        row.shape.back() = width;
      }
      crowd->boxes.try_emplace(number, row).first->second.Join(row);
    }
    ++crowd->count;
  });
  const auto work_of = [&](const Box& box) {
    return slicer_.CostOf(judge::OnlyBox(tiles_.size(), result, box)).work;
  };
  std::multimap<std::int64_t, Box, std::greater<>> ordered;
  for (const auto& [number, each] : crowds) {
    Box hull = each.boxes.begin()->second;
    double work = 0;
    for (const auto& [tile, box] : each.boxes) {
      hull.Join(box);
      work += work_of(box);
    }
    if (work_of(hull) <= work) {
      ordered.emplace(each.count, hull);
      continue;
    }
    for (const auto& [tile, box] : each.boxes) ordered.emplace(each.count, box);
  }
  std::vector<Box> boxes;
  for (auto& [count, box] : ordered) boxes.push_back(std::move(box));
  return boxes;
}

Index IndexIn(const Box& box, Index inner) {
  for (std::size_t axis = 0; axis < inner.size(); ++axis) {
    inner[axis] += box.origin[axis];
  }
  return inner;
}

}  // namespace mxref::check

// Which parts of a large output are judged.

#ifndef MXREF_COMPARE_CHECK_PART_CHOOSER_H_
#define MXREF_COMPARE_CHECK_PART_CHOOSER_H_

#include <cstddef>
#include <span>
#include <vector>

#include "compare/judge/tiling.h"

namespace mxref::check {

class PartChooser {
 public:
  // `slicer` is that of `tape`, and must outlive it.
  PartChooser(const tape::Tape& tape, const tape::Slicer& slicer);

  // Tiles that the judge can run hundreds of times, and tiles for running the
  // whole result once.
  const judge::Tiling& ForJudge(std::size_t result) const {
    return tiles_[result];
  }
  const judge::Tiling& ForScreen(std::size_t result, bool on_device) const;

  // A few choices of the judge's tiles, each at one place in all results. The
  // first is near the middle, and none is in padding.
  std::vector<tape::Boxes> Samples(std::span<const Tensor> actual) const;

  // The box, and the same rows of the other results where they cost little.
  // What a value may be rounded to depends on every result that it feeds.
  tape::Boxes WithCompanions(std::size_t result, const Box& box) const;

  // Boxes that hold all true elements of `suspects`: whole rows of the judge's
  // tiles, or more at once where that is cheaper. The fullest come first.
  std::vector<Box> Cover(std::size_t result, const Tensor& suspects) const;

 private:
  const tape::Slicer& slicer_;
  // For each result.
  std::vector<judge::Tilings> tilings_;
  std::vector<judge::Tiling> tiles_;
};

// The index in the whole of an element of the box.
Index IndexIn(const Box& box, Index inner);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_PART_CHOOSER_H_

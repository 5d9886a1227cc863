// The two ways to run a recurrence, and what they share.

#ifndef MXREF_NUMERICS_RECURRENCE_PATHS_H_
#define MXREF_NUMERICS_RECURRENCE_PATHS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "mxref/numerics/internal/recurrence.h"

namespace mxref::recurrence {

// Calls the elementwise kernels on tiles in the first cache. Takes anything.
absl::StatusOr<std::vector<Tensor>> RunInCache(const Recurrence& recurrence,
                                               const Execution& execution);

// Several times as fast, but empty for what the machine of machine.h lacks.
absl::StatusOr<std::optional<std::vector<Tensor>>> RunInRegisters(
    const Recurrence& recurrence, const Execution& execution);

// The steps through a stream, in elements.
struct Walk {
  Walk() = default;
  Walk(const Recurrence& recurrence, const Tensor& stream);

  // Where the group at a row-major position starts.
  std::int64_t Start(const Recurrence& recurrence, std::int64_t group) const;

  Strides groups;
  std::int64_t row = 0;
  std::int64_t trip = 0;
  std::int64_t column = 0;
};

// The lanes, cut into rectangles. Neighbours in order share their columns.
class Tiling {
 public:
  struct Tile {
    std::int64_t group;
    std::int64_t row;
    std::int64_t column;
    std::int64_t height;
    std::int64_t width;
    std::int64_t first_lane;
  };

  Tiling(const Recurrence& recurrence, std::int64_t height, std::int64_t width);

  std::int64_t count() const { return count_; }
  // The fewest tiles that are worth handing to another thread.
  std::int64_t grain() const { return grain_; }
  Tile operator[](std::int64_t position) const;

 private:
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t down_;
  std::int64_t across_;
  std::int64_t count_;
  std::int64_t grain_;
};

}  // namespace mxref::recurrence

#endif  // MXREF_NUMERICS_RECURRENCE_PATHS_H_

#include "mxref/numerics/internal/recurrence.h"

#include <algorithm>
#include <cstddef>
#include <typeinfo>
#include <utility>

#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/internal/forwarding_backend.h"
#include "numerics/recurrence/paths.h"

namespace mxref {
namespace recurrence {
namespace {

constexpr std::int64_t kLaneTripsPerTask = 1 << 17;

}  // namespace

Walk::Walk(const Recurrence& recurrence, const Tensor& stream)
    : groups(recurrence.lanes.size() + 1) {
  const Strides dense = RowMajorStrides(stream.shape());
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (stream.shape()[axis] > 1) groups[axis] = dense[axis];
  }
  for (std::int64_t* step : {&column, &trip, &row}) {
    *step = groups.back();
    groups.pop_back();
  }
}

std::int64_t Walk::Start(const Recurrence& recurrence,
                         std::int64_t group) const {
  std::int64_t start = 0;
  for (std::size_t axis = groups.size(); axis-- > 0;) {
    start += group % recurrence.lanes[axis] * groups[axis];
    group /= recurrence.lanes[axis];
  }
  return start;
}

Tiling::Tiling(const Recurrence& recurrence, std::int64_t height,
               std::int64_t width)
    : rows_(recurrence.rows()),
      columns_(recurrence.columns()),
      height_(height),
      width_(width),
      down_((rows_ + height - 1) / height),
      across_((columns_ + width - 1) / width),
      count_(ElementCount(recurrence.lanes) / (rows_ * columns_) * down_ *
             across_),
      grain_(kLaneTripsPerTask / (height * width) / recurrence.trips) {}

Tiling::Tile Tiling::operator[](std::int64_t position) const {
  const std::int64_t group = position / down_ / across_;
  const std::int64_t row = position % down_ * height_;
  const std::int64_t column = position / down_ % across_ * width_;
  return {.group = group,
          .row = row,
          .column = column,
          .height = std::min(height_, rows_ - row),
          .width = std::min(width_, columns_ - column),
          .first_lane = (group * rows_ + row) * columns_ + column};
}

}  // namespace recurrence

absl::StatusOr<std::vector<Tensor>> RunRecurrence(const Recurrence& recurrence,
                                                  const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(std::optional<std::vector<Tensor>> results,
                         recurrence::RunInRegisters(recurrence, execution));
  if (results) return *std::move(results);
  return recurrence::RunInCache(recurrence, execution);
}

std::optional<Execution> ExecutionInPlaceOf(const Backend& backend) {
  const auto* wrapper = dynamic_cast<const ForwardingBackend*>(&backend);
  if (wrapper != nullptr && !wrapper->needs_every_primitive()) {
    return ExecutionInPlaceOf(wrapper->inner());
  }
  if (typeid(backend) != typeid(CpuBackend)) return std::nullopt;
  return static_cast<const CpuBackend&>(backend).execution();
}

}  // namespace mxref

#include "mxref/numerics/movement.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

namespace mxref {
namespace {

constexpr std::int64_t kBytesPerTask = 1 << 17;
// The side of the squares in which a transpose works, to stay in cache.
constexpr std::int64_t kTile = 32;

template <int kBytes>
struct [[gnu::may_alias]] Bytes {
  std::array<std::byte, kBytes> bytes;
};

// Calls body(T{}), where T is plain data of `bytes` bytes.
template <typename Body>
void WithElementSize(int bytes, Body body) {
  if (bytes == 1) return body(std::uint8_t{});
  if (bytes == 2) return body(std::uint16_t{});
  if (bytes == 4) return body(std::uint32_t{});
  if (bytes == 8) return body(Bytes<8>{});
  body(Bytes<16>{});
}

struct Loop {
  std::int64_t size = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

// The loops of a copy, outermost first: at least two, and as few as can be.
std::vector<Loop> CopyLoops(const Shape& shape, const Strides& from,
                            const Strides& to) {
  std::vector<Loop> loops;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Loop loop{shape[axis], from[axis], to[axis]};
    if (loop.size == 1) continue;
    if (!loops.empty() && loops.back().from == loop.from * loop.size &&
        loops.back().to == loop.to * loop.size) {
      loops.back() = {loops.back().size * loop.size, loop.from, loop.to};
    } else {
      loops.push_back(loop);
    }
  }
  while (loops.size() < 2) loops.insert(loops.begin(), Loop{});
  // The source's own innermost axis goes second to last, so that tiles read
  // whole cache lines.
  const auto dense = std::find_if(loops.begin(), loops.end() - 1,
                                  [](Loop loop) { return loop.from == 1; });
  if (dense != loops.end() - 1) std::iter_swap(dense, loops.end() - 2);
  return loops;
}

template <typename T>
void CopyRows(const T* from, T* to, Loop rows, Loop columns) {
  if (columns.to == 1 && (columns.from == 0 || columns.from == 1)) {
    for (std::int64_t row = 0; row < rows.size; ++row) {
      if (columns.from == 0) {
        std::fill_n(to + row * rows.to, columns.size, from[row * rows.from]);
      } else {
        std::copy_n(from + row * rows.from, columns.size, to + row * rows.to);
      }
    }
    return;
  }
  for (std::int64_t first = 0; first < columns.size; first += kTile) {
    const std::int64_t last = std::min(columns.size, first + kTile);
    for (std::int64_t row = 0; row < rows.size; ++row) {
      for (std::int64_t column = first; column < last; ++column) {
        to[row * rows.to + column * columns.to] =
            from[row * rows.from + column * columns.from];
      }
    }
  }
}

// Both views have one shape, which is not empty.
void Copy(const Tensor& source, const View& from, Tensor& destination,
          const View& to, const Execution& execution) {
  const int bytes = source.element_type().bytes();
  const std::byte* input = source.data() + from.offset * bytes;
  std::byte* output = destination.mutable_data() + to.offset * bytes;
  const std::int64_t count = ElementCount(from.shape);
  if (count == 1) {
    std::memcpy(output, input, bytes);
    return;
  }
  std::vector<Loop> loops = CopyLoops(from.shape, from.strides, to.strides);
  const Loop columns = loops.back();
  const Loop rows = loops[loops.size() - 2];
  loops.resize(loops.size() - 2);
  const std::int64_t bands = (rows.size + kTile - 1) / kTile;
  const std::int64_t band_bytes =
      std::min(rows.size, kTile) * columns.size * bytes;
  const auto copy_band = [&](std::int64_t band) {
    const std::int64_t first_row = band % bands * kTile;
    std::int64_t read = first_row * rows.from;
    std::int64_t written = first_row * rows.to;
    std::int64_t rest = band / bands;
    for (std::size_t i = loops.size(); i-- > 0; rest /= loops[i].size) {
      read += rest % loops[i].size * loops[i].from;
      written += rest % loops[i].size * loops[i].to;
    }
    const Loop band_rows{std::min(kTile, rows.size - first_row), rows.from,
                         rows.to};
    WithElementSize(bytes, [&]<typename T>(T) {
      CopyRows(reinterpret_cast<const T*>(input) + read,
               reinterpret_cast<T*>(output) + written, band_rows, columns);
    });
  };
  ParallelFor(execution, count / (rows.size * columns.size) * bands,
              kBytesPerTask / band_bytes,
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) copy_band(i);
              });
}

// Whether two indices of `view` may be one element. Errs toward true.
bool MayOverlap(const View& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1) {
      steps.emplace_back(std::abs(view.strides[axis]), view.shape[axis]);
    }
  }
  std::ranges::sort(steps);
  std::int64_t reach = 0;
  for (const auto& [stride, size] : steps) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

absl::Status CheckUpdates(const Tensor& destination, const Tensor& updates,
                          std::int64_t count) {
  if (updates.element_type() == destination.element_type() &&
      (updates.size() == count || updates.size() == 1)) {
    return absl::OkStatus();
  }
  return Invalid("cannot store %s in %d elements of %s",
                 updates.type().ToString(), count,
                 destination.type().ToString());
}

absl::Status CheckPositions(const Tensor& positions, std::int64_t size) {
  if (positions.element_type() != kI64) {
    return Invalid("positions must be i64, not %s",
                   positions.element_type().name());
  }
  // Without a comparison, every instruction set vectorises this.
  const std::span<const std::uint64_t> all = positions.span<std::uint64_t>();
  std::uint64_t signs = 0;
  for (const std::uint64_t position : all)
    signs |= (size - 1 - position) & ~position;
  if (signs >> 63 == 0) return absl::OkStatus();
  return Invalid("position %d is outside a tensor of %d elements",
                 std::ranges::max(positions.span<std::int64_t>()), size);
}

absl::StatusOr<Tensor> Writable(Tensor tensor) {
  if (!tensor.is_unique()) return tensor.Clone();
  tensor.DropAttachments();
  return tensor;
}

}  // namespace

absl::StatusOr<Tensor> Read(const Tensor& x, const View& view,
                            const Execution& execution) {
  MXREF_RETURN_IF_ERROR(view.CheckWithin(x.size()));
  if (view.IsIdentity(x.size())) return x.Reshape(view.shape);
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Uninitialized(x.element_type(), view.shape));
  if (result.size() > 0) {
    Copy(x, view, result, View::Whole(view.shape), execution);
  }
  return result;
}

absl::StatusOr<Tensor> Write(Tensor destination, const Tensor& updates,
                             const View& view, const Execution& execution) {
  MXREF_RETURN_IF_ERROR(view.CheckWithin(destination.size()));
  const std::int64_t count = ElementCount(view.shape);
  MXREF_RETURN_IF_ERROR(CheckUpdates(destination, updates, count));
  if (count == 0) return destination;
  if (updates.size() == count && view.IsIdentity(destination.size())) {
    return updates.Reshape(destination.shape());
  }
  MXREF_ASSIGN_OR_RETURN(destination, Writable(std::move(destination)));
  const View from = updates.size() == count
                        ? View::Whole(view.shape)
                        : View{view.shape, Strides(view.shape.size())};
  // On several threads, the last write to an element would be anyone's.
  Copy(updates, from, destination, view,
       MayOverlap(view) ? Execution{.threads = 1} : execution);
  return destination;
}

absl::StatusOr<Tensor> Take(const Tensor& x, const Tensor& positions,
                            const Execution& execution) {
  MXREF_RETURN_IF_ERROR(CheckPositions(positions, x.size()));
  MXREF_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Uninitialized(x.element_type(), positions.shape()));
  WithElementSize(x.element_type().bytes(), [&]<typename T>(T) {
    ParallelFor(execution, result.size(), kBytesPerTask / 8,
                [&](std::int64_t begin, std::int64_t end) {
                  // Storing a byte could change what a lambda has captured.
                  const auto* at = positions.span<std::int64_t>().data();
                  const T* from = x.span<T>().data();
                  T* to = result.mutable_span<T>().data();
                  for (std::int64_t i = begin; i < end; ++i) {
                    to[i] = at[i] < 0 ? T{} : from[at[i]];
                  }
                });
  });
  return result;
}

absl::StatusOr<Tensor> Put(Tensor destination, const Tensor& positions,
                           const Tensor& updates) {
  MXREF_RETURN_IF_ERROR(CheckPositions(positions, destination.size()));
  MXREF_RETURN_IF_ERROR(CheckUpdates(destination, updates, positions.size()));
  MXREF_ASSIGN_OR_RETURN(destination, Writable(std::move(destination)));
  const std::span<const std::int64_t> at = positions.span<std::int64_t>();
  const std::size_t step = updates.size() == 1 ? 0 : 1;
  WithElementSize(updates.element_type().bytes(), [&]<typename T>(T) {
    const std::span<const T> from = updates.span<T>();
    const std::span<T> to = destination.mutable_span<T>();
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (at[i] >= 0) to[at[i]] = from[i * step];
    }
  });
  return destination;
}

absl::StatusOr<Tensor> Transpose(const Tensor& x, const Axes& permutation,
                                 const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(const View view,
                         View::Whole(x.shape()).Transpose(permutation));
  return Read(x, view, execution);
}

absl::StatusOr<Tensor> Broadcast(const Tensor& x, const Shape& result,
                                 const Axes& axes, const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(const View view,
                         View::Whole(x.shape()).Broadcast(result, axes));
  return Read(x, view, execution);
}

}  // namespace mxref

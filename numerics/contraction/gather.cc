#include "numerics/contraction/gather.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numerics/contraction/vectors.h"

namespace mxref::contraction {
namespace {

// The most bytes that every CPU shuffles at once.
constexpr int kVectorBytes = 16;

bool HasStep(Offsets offsets, std::int64_t step) {
  std::int64_t differences = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    differences |= offsets[i] - offsets[i - 1] - step;
  }
  return differences == 0;
}

// Turns a square whose columns start at `offsets`.
template <typename T>
MXREF_INLINE void TransposeSquare(const T* source, const std::int64_t* offsets,
                                  T* tile, std::int64_t stride) {
  constexpr int kSide = kVectorBytes / sizeof(T);
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef T Vector __attribute__((vector_size(kVectorBytes)));
  Vector rows[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) rows[i] = Load<Vector>(source + offsets[i]);
  Transpose(rows);
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) Store(rows[i], tile + i * stride);
}

// In strips, so that few cache lines of the source are in use at a time.
template <typename T>
void GatherStrips(const T* source, Offsets outer, Offsets inner,
                  std::int64_t stride, T* tile) {
  constexpr std::int64_t kSide = kVectorBytes / sizeof(T);
  const std::int64_t rows = std::ssize(outer);
  const std::int64_t squares = HasStep(outer, 1) ? rows / kSide : 0;
  for (std::int64_t first = 0; first < std::ssize(inner); first += kSide) {
    const std::int64_t last = std::min(first + kSide, std::ssize(inner));
    for (std::int64_t i = first; squares > 0 && i < last; ++i) {
      PrefetchAfter(source + outer[0] + inner[i], rows * sizeof(T));
    }
    std::int64_t o = 0;
    for (; last - first == kSide && o < squares * kSide; o += kSide) {
      TransposeSquare(source + outer[o], &inner[first],
                      tile + o * stride + first, stride);
    }
    for (; o < rows; ++o) {
      const T* row = source + outer[o];
      T* copy = tile + o * stride;
      for (std::int64_t i = first; i < last; ++i) copy[i] = row[inner[i]];
    }
  }
}

template <typename T>
void GatherAs(const std::byte* bytes, Offsets outer, Offsets inner,
              std::int64_t stride, std::byte* tile_bytes) {
  const auto* source = reinterpret_cast<const T*>(bytes);
  auto* tile = reinterpret_cast<T*>(tile_bytes);
  const std::int64_t count = std::ssize(inner);
  if (count < stride) std::fill_n(tile, outer.size() * stride, 0);
  if (count >= kLanes && HasStep(inner, 1)) {
    for (const std::int64_t offset : outer) {
      const T* run = source + offset + inner[0];
      PrefetchAfter(run, count * sizeof(T));
      std::memcpy(tile, run, count * sizeof(T));
      tile += stride;
    }
  } else if (count >= kLanes && HasStep(inner, 0)) {
    for (const std::int64_t offset : outer) {
      std::fill_n(tile, count, source[offset + inner[0]]);
      tile += stride;
    }
  } else {
    GatherStrips(source, outer, inner, stride, tile);
  }
}

}  // namespace

void Gather(const std::byte* source, int bytes, Offsets outer, Offsets inner,
            std::int64_t stride, std::byte* tile) {
  const auto gather = bytes == 1   ? GatherAs<std::uint8_t>
                      : bytes == 2 ? GatherAs<std::uint16_t>
                      : bytes == 4 ? GatherAs<std::uint32_t>
                                   : GatherAs<std::uint64_t>;
  gather(source, outer, inner, stride, tile);
}

}  // namespace mxref::contraction

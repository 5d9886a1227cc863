// Copies a tile of a tensor, in any layout, into a small row-major buffer.

#ifndef MXREF_NUMERICS_CONTRACTION_GATHER_H_
#define MXREF_NUMERICS_CONTRACTION_GATHER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mxref::contraction {

using Offsets = std::span<const std::int64_t>;

// A tile's rows are too short for the CPU to see that the next tile continues
// them. The address may lie beyond the tensor, so it is made as an integer.
inline void PrefetchAfter(const void* run, std::int64_t bytes) {
  const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(run) + bytes;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(bytes, 1024); i += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(next + i), 0, 2);
  }
}

// tile[o * stride + i] = source[outer[o] + inner[i]], for elements of `bytes`
// bytes: 1, 2, 4 or 8. The rest of each row of the tile becomes zero.
void Gather(const std::byte* source, int bytes, Offsets outer, Offsets inner,
            std::int64_t stride, std::byte* tile);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_GATHER_H_

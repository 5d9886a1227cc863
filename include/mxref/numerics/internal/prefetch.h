// Lets memory arrive while earlier elements are worked on.

#ifndef MXREF_NUMERICS_INTERNAL_PREFETCH_H_
#define MXREF_NUMERICS_INTERNAL_PREFETCH_H_

#include <cstdint>

namespace mxref {

// The `bytes` bytes from `offset` on. They may lie beyond what `data` holds, so
// their address is made as an integer.
inline void Prefetch(const void* data, std::int64_t offset,
                     std::int64_t bytes) {
  constexpr std::int64_t kCacheLine = 64;
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(data) + offset;
  for (std::int64_t i = 0; i < bytes; i += kCacheLine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(first + i), 0, 2);
  }
}

// The same, where reading goes on past those bytes. A caller's array may lie in
// small pages, whose addresses take longer to translate than its bytes to come.
inline void PrefetchStream(const void* data, std::int64_t offset,
                           std::int64_t bytes) {
  constexpr std::int64_t kSomePages = 16 << 10;
  Prefetch(data, offset + kSomePages, 1);
  Prefetch(data, offset, bytes);
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_PREFETCH_H_

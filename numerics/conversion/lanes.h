// What the loops of the conversion steps share.

#ifndef MXREF_NUMERICS_CONVERSION_LANES_H_
#define MXREF_NUMERICS_CONVERSION_LANES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format.h"
#include "mxref/numerics/internal/prefetch.h"
#include "numerics/conversion/steps.h"

namespace mxref::conversion {

// f32 or f64, by the unsigned type of its bits.
template <typename Bits>
struct Lane {
  static constexpr int kBits = 8 * sizeof(Bits);
  static constexpr FloatFormat kFormat = kBits == 32 ? kF32 : kF64;
  static constexpr int kMantissaBits = kFormat.mantissa_bits;
  static constexpr Bits kSign = kFormat.sign_mask();
  static constexpr Bits kInfinity = kFormat.infinity_code();
  static constexpr Bits kNan = kFormat.nan_code();
  static constexpr Bits kMinNormal = Bits{1} << kMantissaBits;
  using Real = std::conditional_t<kBits == 32, float, double>;
};

// std::min and std::max return references, which keeps g++ from vectorising.
template <typename T>
MXREF_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
MXREF_INLINE T Max(T a, T b) {
  return a < b ? b : a;
}

// `body` with a zero of the unsigned type that takes `bytes`: 1, 2 or 4.
template <typename Body>
void WithCodeType(int bytes, Body body) {
  if (bytes == 1) return body(std::uint8_t{});
  if (bytes == 2) return body(std::uint16_t{});
  body(std::uint32_t{});
}

// The same for 4 or 8.
template <typename Body>
void WithLaneType(int bytes, Body body) {
  if (bytes == 4) return body(std::uint32_t{});
  body(std::uint64_t{});
}

// Loops take this many elements at a time.
inline constexpr std::int64_t kBlock = 128;

// Asks for the memory of a later block than that from `first`, since the CPU's
// own prefetcher stops at the end of each page. What follows a long range is
// likely to come next, but a short one may be a piece of a matrix's row.
template <typename In, typename Out>
MXREF_INLINE void PrefetchAhead(const Buffers& buffers, std::int64_t first) {
  constexpr std::int64_t kDistance = 8 * kBlock;
  if (buffers.count < kDistance) return;
  const std::int64_t later = first + kDistance;
  PrefetchStream(buffers.source, later * sizeof(In), kBlock * sizeof(In));
  Prefetch(buffers.destination, later * sizeof(Out), kBlock * sizeof(Out));
}

template <typename T>
MXREF_INLINE T LoadAt(const std::byte* elements, std::int64_t i) {
  T element;
  std::memcpy(&element, elements + i * sizeof element, sizeof element);
  return element;
}

template <typename In, typename Out, typename Function>
MXREF_INLINE void MapLoop(const std::byte* __restrict source,
                          std::byte* __restrict destination, std::int64_t begin,
                          std::int64_t end, Function function) {
  for (std::int64_t i = begin; i < end; ++i) {
    const auto out = static_cast<Out>(function(LoadAt<In>(source, i), i));
    std::memcpy(destination + i * sizeof(Out), &out, sizeof(Out));
  }
}

// destination[i] = function(source[i], i), vectorised for `isa`.
template <typename In, typename Out, typename Function>
void Map(Isa isa, const Buffers& buffers, Function function) {
  Dispatch(isa, [buffers, function]() MXREF_KERNEL {
    for (std::int64_t first = 0; first < buffers.count; first += kBlock) {
      PrefetchAhead<In, Out>(buffers, first);
      MapLoop<In, Out>(buffers.source, buffers.destination, first,
                       Min(first + kBlock, buffers.count), function);
    }
  });
}

// The same by `usual`, which may be wrong for an element whose `alarm` has its
// top bit set. Only a block that has one pays for `rare`, which is right there.
// Gives whether any has.
template <typename In, typename Out, typename Usual, typename Alarm,
          typename Rare>
bool MapAndMend(Isa isa, const Buffers& buffers, Usual usual, Alarm alarm,
                Rare rare) {
  return Dispatch(isa, [=]() MXREF_KERNEL {
    constexpr In kTop = Lane<In>::kSign;
    bool has_mended = false;
    for (std::int64_t first = 0; first < buffers.count; first += kBlock) {
      PrefetchAhead<In, Out>(buffers, first);
      const std::int64_t end = Min(first + kBlock, buffers.count);
      In alarms = 0;
      MapLoop<In, Out>(buffers.source, buffers.destination, first, end,
                       [&](In in, std::int64_t) MXREF_KERNEL {
                         alarms |= alarm(in);
                         return usual(in);
                       });
      if (alarms < kTop) continue;
      has_mended = true;
      for (std::int64_t i = first; i < end; ++i) {
        const auto in = LoadAt<In>(buffers.source, i);
        const auto kept = LoadAt<Out>(buffers.destination, i);
        const auto mended = static_cast<Out>(rare(in));
        const Out out = alarm(in) < kTop ? kept : mended;
        std::memcpy(buffers.destination + i * sizeof out, &out, sizeof out);
      }
    }
    return has_mended;
  });
}

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_LANES_H_

// What the loops of the conversion steps share.

#ifndef MXREF_NUMERICS_CONVERSION_LANES_H_
#define MXREF_NUMERICS_CONVERSION_LANES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format.h"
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

template <typename In, typename Out, typename Function>
MXREF_INLINE void MapLoop(const std::byte* __restrict source,
                          std::byte* __restrict destination, std::int64_t count,
                          Function function) {
  for (std::int64_t i = 0; i < count; ++i) {
    In in;
    std::memcpy(&in, source + i * sizeof(In), sizeof(In));
    const auto out = static_cast<Out>(function(in, i));
    std::memcpy(destination + i * sizeof(Out), &out, sizeof(Out));
  }
}

// destination[i] = function(source[i], i), vectorised for `isa`.
template <typename In, typename Out, typename Function>
void Map(Isa isa, const Buffers& buffers, Function function) {
  Dispatch(isa, [buffers, function]() MXREF_KERNEL {
    MapLoop<In, Out>(buffers.source, buffers.destination, buffers.count,
                     function);
  });
}

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_LANES_H_

#include "numerics/conversion/integer_cast.h"

#include "numerics/conversion/lanes.h"

namespace mxref::conversion {
namespace {

// Calls body(T{}) for the unsigned T of `bytes` bytes.
template <typename Body>
void WithWidth(int bytes, Body body) {
  if (bytes == 1) return body(std::uint8_t{});
  if (bytes == 2) return body(std::uint16_t{});
  if (bytes == 4) return body(std::uint32_t{});
  body(std::uint64_t{});
}

std::uint64_t SignBit(const ElementType& type, int bits) {
  return type.is_signed() ? std::uint64_t{1} << (bits - 1) : 0;
}

template <typename From, typename To>
MXREF_INLINE void Loop(const From* in, To* __restrict out, std::int64_t count,
                       To old_sign, To mask, To sign) {
#if defined(__clang__)
#pragma clang loop interleave_count(1) unroll(disable)
#endif
  for (std::int64_t i = 0; i < count; ++i) {
    const To extended = (static_cast<To>(in[i]) ^ old_sign) - old_sign;
    out[i] = ((extended & mask) ^ sign) - sign;
  }
}

}  // namespace

void CastIntegers(const std::byte* source, const ElementType& from,
                  std::byte* destination, const ElementType& to,
                  std::int64_t count, Isa isa) {
  const std::uint64_t old_sign = SignBit(from, 8 * from.bytes());
  const std::uint64_t mask = LowBits(to.bits());
  const std::uint64_t sign = SignBit(to, to.bits());
  WithWidth(from.bytes(), [&]<typename From>(From) {
    if (to.is_bool()) {
      Map<From, std::uint8_t>(isa, {source, destination, count},
                              [](From value, std::int64_t)
                                  MXREF_KERNEL { return value != 0; });
      return;
    }
    WithWidth(to.bytes(), [&]<typename To>(To) {
      Dispatch(isa, [=]() MXREF_KERNEL {
        Loop<From, To>(reinterpret_cast<const From*>(source),
                       reinterpret_cast<To*>(destination), count, old_sign,
                       mask, sign);
      });
    });
  });
}

}  // namespace mxref::conversion

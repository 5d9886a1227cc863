// A conversion from one-byte codes as a table in x86's vector registers.

#ifndef MXREF_NUMERICS_CONVERSION_LOOKUP_H_
#define MXREF_NUMERICS_CONVERSION_LOOKUP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "numerics/conversion/steps.h"

namespace mxref::conversion {

class Lookup {
 public:
  static constexpr int kCodes = 256;

  static bool RunsOn(Isa isa) { return isa == Isa::kAvx2 || HasAvx512(isa); }

  // From the result of each code, of 2, 4 or 8 `bytes`. Empty if any has a bit
  // set below its top 16. With AVX2, also unless a code's top bit always flips
  // the same bits of its result, the code of -0 aside.
  static std::optional<Lookup> Of(const std::byte* results, int bytes, Isa isa);

  void Run(const Buffers& buffers) const;

  // Codes whose magnitude is below `limit` are the bits of an f16, once that is
  // shifted left, and their f32 results are that f16 times `factor`.
  struct AsHalves {
    int shift = 0;
    int limit = 0;
    float factor = 1;
  };

 private:
  template <typename Result>
  void RunAs(const Buffers& buffers) const;

  std::array<std::uint16_t, kCodes> tops_;
  // For AVX2, whose shuffles look up in rows of 16 bytes: the low bytes of the
  // first half of the tops, and then the high, each XOR that of the row before.
  std::array<std::uint8_t, kCodes> changes_;
  AsHalves halves_;  // For AVX2, where it spares most vectors the shuffles.
  int bytes_;
  Isa isa_;
};

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_LOOKUP_H_

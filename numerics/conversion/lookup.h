// A conversion from one-byte codes as a table that fits in AVX-512 registers.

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

  // From the result of each code, of 2, 4 or 8 `bytes`. Empty if any has a bit
  // set below its top 16.
  static std::optional<Lookup> Of(const std::byte* results, int bytes);

  // Needs AVX-512.
  void Run(const Buffers& buffers) const;

 private:
  std::array<std::uint16_t, kCodes> tops_;
  int bytes_;
};

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_LOOKUP_H_

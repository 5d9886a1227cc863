// The vectorised steps that conversions are assembled from.
//
// Each step has f32 or f64, its "lane", on one side, and takes the other side's
// format as data. So the number of loops does not grow with that of formats.
// The steps need the default floating-point environment.

#ifndef MXREF_NUMERICS_CONVERSION_STEPS_H_
#define MXREF_NUMERICS_CONVERSION_STEPS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"

namespace mxref::conversion {

struct Buffers {
  const std::byte* source;
  std::byte* destination;
  std::int64_t count;
  // For stochastic rounding: each element's bits, at the high end.
  const std::uint32_t* random = nullptr;
};

// From a float format to a lane that holds all its values.
struct Widening {
  // Empty if the step cannot handle these formats.
  static std::optional<Widening> Plan(const FloatFormat& from,
                                      const FloatFormat& lane,
                                      const Policy& policy);
  void Run(Isa isa, const Buffers& buffers) const;

  int source_bytes;
  int lane_bytes;
  // The rest describes a step to f32, which the CPU then widens if need be.
  bool through_f32;
  bool only_shifts;
  bool is_half;  // See half.h.
  std::uint32_t magnitude_mask;
  std::uint32_t sign_mask;
  std::uint32_t max_finite;
  std::uint32_t infinity;      // A magnitude; out of reach if there is none.
  std::uint32_t positive_nan;  // A code, which may have the sign bit set.
  // A normal magnitude becomes (magnitude << shift) + rebias.
  int shift;
  std::uint64_t rebias;
  // One below `normal` becomes the bits of magnitude * quantum, or `lowest`.
  std::uint32_t normal;
  double quantum;
  std::uint64_t lowest;
  // A NaN may keep its payload, since a later step settles its bits.
  bool is_followed = false;
};

// From a lane to a signed format with a zero, by any rounding mode.
struct Narrowing {
  static std::optional<Narrowing> Plan(const FloatFormat& lane,
                                       const FloatFormat& to,
                                       const Policy& policy);
  // False if it is sure that no element was NaN, or became it.
  bool Run(Isa isa, const Buffers& buffers) const;

  // What differs between positive and negative inputs.
  struct Side {
    bool truncates;
    std::uint32_t limit;  // The magnitude that finite overflow gives.
    std::uint32_t nan;    // A whole code.
  };

  // All but the first round to nearest even, and keep subnormals.
  enum class Method : std::uint8_t {
    kAnyPolicy,
    kAdding,    // For a narrower exponent range than the lane's.
    kShifting,  // For the lane's own.
    kToF32,     // By the CPU's conversion from f64.
  };

  int lane_bytes;
  int destination_bytes;
  Method method;
  bool is_half;  // See half.h.
  Rounding rounding;
  bool flushes;
  bool overflows_to_nan;
  bool as_arith_expand;  // See F4F6Round.
  int mantissa_bits;
  // The lane's exponent field at the smallest normal result.
  int normal_field;
  std::uint32_t sign_mask;
  std::uint32_t lowest_signed;  // 1 where zero has no sign, else 0.
  std::uint32_t infinity;       // The magnitude that Inf gives.
  Side positive;
  Side negative;
};

// From a lane to E8M0.
struct ScaleNarrowing {
  static std::optional<ScaleNarrowing> Plan(const FloatFormat& lane,
                                            const Policy& policy);
  void Run(Isa isa, const Buffers& buffers) const;

  int lane_bytes;
  // Added to the mantissa before it is dropped: above code 00, and at it.
  std::uint64_t increment;
  std::uint64_t lowest_increment;
  bool ties_to_even_code;
  bool negative_is_nan;
  std::uint64_t lowest_nonzero;  // Smaller magnitudes count as zero.
  std::uint32_t zero;
  std::uint32_t limit;
  std::uint32_t infinity;
};

// From booleans or integers to f64.
struct IntegerWidening {
  void Run(Isa isa, const Buffers& buffers) const;

  int source_bytes;
  bool is_signed;
  // An integer that f64 may not hold is rounded to odd, at 43 bits or more, for
  // a later step to round. Otherwise it is rounded to nearest even.
  bool rounds_later;
};

// From f64 to integers that i32 holds: toward zero, saturating.
struct IntegerNarrowing {
  void Run(Isa isa, const Buffers& buffers) const;

  int destination_bytes;
  double min;
  double max;
};

// Whether any of `count` codes is NaN. `format` must have one.
bool ContainsNan(const FloatFormat& format, const std::byte* codes,
                 std::int64_t count, Isa isa);

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_STEPS_H_

// Other implementations' behaviour, as policies.

#ifndef MXREF_NUMERICS_CONVERSION_PRESETS_H_
#define MXREF_NUMERICS_CONVERSION_PRESETS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/policy.h"

namespace mxref::conversion {

// A place where a program rounds.
struct Site {
  enum class Kind : std::uint8_t { kConversion, kScaling, kArithmetic };

  Kind kind;
  ElementType from;  // For arithmetic, the same as `to`.
  ElementType to;
};

struct Preset {
  std::string_view name;
  std::string_view meaning;
  Policy (*policy)(const Site& site);
};

// The first is the golden semantics.
std::span<const Preset> Presets();

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_PRESETS_H_

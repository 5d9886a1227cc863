// The policies of a whole program: which Policy each rounding in it gets.
//
//   MXREF_ASSIGN_OR_RETURN(
//       const Semantics semantics,
//       Semantics::Parse({"like=cuda", "rounding=toward-zero"}));
//   Convert(x, kF8E4M3FN, semantics.ForConversion(kF32, kF8E4M3FN));
//
// `like=NAME` picks a preset, which reproduces another implementation and so
// may treat each type differently. Every other key sets one field of Policy for
// all roundings, and wins over the preset. docs/semantics.md lists them.

#ifndef MXREF_NUMERICS_SEMANTICS_H_
#define MXREF_NUMERICS_SEMANTICS_H_

#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/status.h"

namespace mxref {

struct PolicyValue {
  std::string_view name;
  std::string_view meaning;
};

struct PolicyKey {
  std::string_view name;
  std::string_view meaning;
  std::vector<PolicyValue> values;  // The first is the golden one.
};

// Every key, `like` first.
const std::vector<PolicyKey>& PolicyKeys();

// Each "KEY=VALUE" that departs from the golden semantics: single policies
// first, then presets. Search these for what explains a difference.
std::vector<std::string> AlternativeSettings();

class Semantics {
 public:
  // The golden semantics.
  Semantics() = default;
  // One policy for every rounding.
  explicit Semantics(const Policy& policy) : policy_(policy) {}

  static absl::StatusOr<Semantics> Parse(
      const std::vector<std::string>& settings);

  // Takes "KEY=VALUE", in any letter case and with '_' for '-'. Replaces an
  // earlier value of the key. An error lists the valid names.
  absl::Status Set(std::string_view setting);

  // An op that names a rounding mode overwrites `rounding` in what these
  // return.
  Policy ForConversion(ElementType from, ElementType to) const;
  // For ScalingExtend and ScalingTruncate.
  Policy ForScaling(ElementType from, ElementType to) const;
  Policy ForArithmetic(ElementType result) const;

  friend bool operator==(const Semantics&, const Semantics&) = default;

 private:
  Policy Override(Policy preset) const;

  Policy policy_;
  int preset_ = 0;
  unsigned set_keys_ = 0;  // Bit i: key i was set, if only to its golden value.
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_SEMANTICS_H_

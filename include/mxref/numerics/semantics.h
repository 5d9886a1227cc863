// The policies of a whole program: which Policy each rounding in it gets.

#ifndef MXREF_NUMERICS_SEMANTICS_H_
#define MXREF_NUMERICS_SEMANTICS_H_

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/policy.h"

namespace mxref {

class Semantics {
 public:
  // The golden semantics.
  Semantics() = default;
  // One policy for every rounding.
  explicit Semantics(const Policy& policy) : policy_(policy) {}

  Policy ForConversion(ElementType /*from*/, ElementType /*to*/) const {
    return policy_;
  }
  Policy ForArithmetic(ElementType /*result*/) const { return policy_; }

 private:
  Policy policy_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_SEMANTICS_H_

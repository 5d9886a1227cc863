#include "mxref/numerics/contraction.h"

namespace mxref {

absl::StatusOr<Tensor> Contract(const Contraction& contraction,
                                const Execution& /*execution*/) {
  return ContractPlainly(contraction);
}

}  // namespace mxref

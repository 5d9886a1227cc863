// The primitives on the CPU.

#ifndef MXREF_NUMERICS_CPU_BACKEND_H_
#define MXREF_NUMERICS_CPU_BACKEND_H_

#include <vector>

#include "mxref/numerics/backend.h"
#include "mxref/numerics/contraction.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const Execution& execution = {})
      : execution_(execution) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;

 private:
  Execution execution_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_CPU_BACKEND_H_

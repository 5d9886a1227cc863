// The primitives on the CPU.

#ifndef MXREF_NUMERICS_CPU_BACKEND_H_
#define MXREF_NUMERICS_CPU_BACKEND_H_

#include <utility>
#include <vector>

#include "mxref/numerics/backend.h"
#include "mxref/numerics/contraction.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/target.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

class CpuBackend : public Backend {
 public:
  // Contractions follow `target`. Every other primitive is golden.
  explicit CpuBackend(const Execution& execution = {}, Target target = {})
      : execution_(execution), target_(std::move(target)) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;

  const Execution& execution() const { return execution_; }

 private:
  Execution execution_;
  Target target_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_CPU_BACKEND_H_

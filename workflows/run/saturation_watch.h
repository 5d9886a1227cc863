// Notices when a primitive gives the largest finite value for a larger one.

#ifndef MXREF_WORKFLOWS_RUN_SATURATION_WATCH_H_
#define MXREF_WORKFLOWS_RUN_SATURATION_WATCH_H_

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "mxref/numerics/internal/forwarding_backend.h"

namespace mxref {

class SaturationWatch : public ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;

  // The first element that saturated. It is reported once, and then the watch
  // is over.
  std::optional<Index> TakeFinding() { return std::exchange(finding_, {}); }

 private:
  // Whether `result` could hide an overflow. Infinity and NaN speak for
  // themselves.
  bool IsSuspect(const Tensor& result, const Policy& policy) const;
  // `wide` is the same result, computed in f64.
  absl::Status Inspect(const Tensor& result, const Tensor& wide);

  bool found_ = false;
  std::optional<Index> finding_;
};

}  // namespace mxref

#endif  // MXREF_WORKFLOWS_RUN_SATURATION_WATCH_H_

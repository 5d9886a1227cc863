// Lets a caller stop a program between its primitives. RunOptions::on_op would
// do, but it holds on to each op's operands, which then cannot be updated in
// place.

#ifndef MXREF_NUMERICS_INTERNAL_POLLING_BACKEND_H_
#define MXREF_NUMERICS_INTERNAL_POLLING_BACKEND_H_

#include <functional>
#include <utility>
#include <vector>

#include "mxref/numerics/internal/forwarding_backend.h"

namespace mxref {

class PollingBackend : public ForwardingBackend {
 public:
  // `poll` must outlive it. Its first error stops the run.
  PollingBackend(Backend& inner, const std::function<absl::Status()>& poll)
      : ForwardingBackend(inner), poll_(poll) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    MXREF_RETURN_IF_ERROR(poll_());
    return inner().Apply(primitive, std::move(operands));
  }
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_RETURN_IF_ERROR(poll_());
    return inner().Contract(contraction);
  }
  absl::Status Fetch(const Tensor& tensor) override {
    MXREF_RETURN_IF_ERROR(poll_());
    return inner().Fetch(tensor);
  }
  bool needs_every_primitive() const override { return false; }

 private:
  const std::function<absl::Status()>& poll_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_POLLING_BACKEND_H_

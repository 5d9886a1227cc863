// The base of a backend that wraps another, and hands on whatever it does not
// override.

#ifndef MXREF_NUMERICS_INTERNAL_FORWARDING_BACKEND_H_
#define MXREF_NUMERICS_INTERNAL_FORWARDING_BACKEND_H_

#include <utility>
#include <vector>

#include "mxref/numerics/backend.h"

namespace mxref {

class ForwardingBackend : public Backend {
 public:
  explicit ForwardingBackend(Backend& inner) : inner_(inner) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    return inner_.Apply(primitive, std::move(operands));
  }
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    return inner_.Contract(contraction);
  }
  absl::Status Fetch(const Tensor& tensor) override {
    return inner_.Fetch(tensor);
  }
  void BeginOp(const OpSite& site) override { inner_.BeginOp(site); }

  // False if it follows no values, so that a run may compute without it.
  virtual bool needs_every_primitive() const { return true; }
  Backend& inner() const { return inner_; }

 private:
  Backend& inner_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_FORWARDING_BACKEND_H_

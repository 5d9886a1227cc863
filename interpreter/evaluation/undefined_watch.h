// Follows the elements that a program leaves undefined, so that using one is an
// error and not a number.

#ifndef MXREF_INTERPRETER_EVALUATION_UNDEFINED_WATCH_H_
#define MXREF_INTERPRETER_EVALUATION_UNDEFINED_WATCH_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "mxref/numerics/internal/forwarding_backend.h"

namespace mxref::interpreter {

// Moving data and selecting are followed exactly. Arithmetic on an undefined
// element is undefined, and so is all of a contraction that has one. Fetch
// fails with kDataLoss. The names given to BeginOp must outlive the watch.
class UndefinedWatch : public ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;
  absl::Status Fetch(const Tensor& tensor) override;
  void BeginOp(const OpSite& site) override {
    current_ = {site.name, site.location};
    inner().BeginOp(site);
  }

 private:
  using Site = std::pair<std::string_view, std::string_view>;

  // The current op, as one more than its position in `origins_`.
  std::uint8_t CurrentOrigin();

  Site current_;
  std::vector<Site> origins_;
};

// Whether a watch would refuse to fetch `tensor`.
bool HasUndefined(const Tensor& tensor);

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_EVALUATION_UNDEFINED_WATCH_H_

// Finds the primitives that a body of scalar ops comes down to, by running it
// once on stand-ins for its arguments.

#ifndef MXREF_INTERPRETER_EVALUATION_BODY_TRACER_H_
#define MXREF_INTERPRETER_EVALUATION_BODY_TRACER_H_

#include <functional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "mxref/numerics/internal/forwarding_backend.h"
#include "mxref/numerics/internal/recurrence.h"

namespace mxref::interpreter {

// The outermost backend of a run that may skip primitives. Outside Trace it
// hands every call on.
class BodyTracer : public ForwardingBackend {
 public:
  using Body = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
      std::vector<Tensor> stand_ins)>;

  using Runner =
      std::function<absl::StatusOr<std::vector<Tensor>>(const Recurrence&)>;

  // What runs a traced body for `backend`. Null if that needs every primitive.
  static Runner RunnerFor(Backend& backend);

  BodyTracer(Backend& inner, Runner run)
      : ForwardingBackend(inner), run_(std::move(run)) {}

  // `recurrence` comes with its accumulators and streams. This calls `body` on
  // a batch that stands in for each, and adds the steps and the yields. It
  // fails with kAborted if the body is more than elementwise, or would look at
  // its values, or if any element is undefined.
  absl::Status Trace(Recurrence& recurrence, Body body);
  absl::StatusOr<std::vector<Tensor>> Run(const Recurrence& traced) const {
    return run_(traced);
  }

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;
  absl::Status Fetch(const Tensor& tensor) override;

 private:
  absl::Status TraceBody(Body body);
  absl::StatusOr<Tensor> Record(const Primitive& primitive,
                                std::vector<Tensor> operands);
  // Any other scalar than a stand-in becomes a new stream.
  absl::StatusOr<int> NodeOf(const Tensor& x);
  absl::StatusOr<Tensor> StandInFor(int node) const;
  absl::Status Refuse();

  Runner run_;
  Recurrence* trace_ = nullptr;
  // A kernel may ignore an error.
  absl::Status refusal_;
};

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_EVALUATION_BODY_TRACER_H_

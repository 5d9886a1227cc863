// Finds the expression of every element of a program's results, by running it
// once through a Backend that moves expressions as the program moves values.

#ifndef MXREF_WORKFLOWS_DIFF_TRACER_H_
#define MXREF_WORKFLOWS_DIFF_TRACER_H_

#include <optional>
#include <vector>

#include "mxref/interpreter/program.h"
#include "workflows/diff/graph.h"

namespace mxref::diff {

// The expressions of one tensor's elements.
struct Labels : Attachment {
  // One for them all, which keeps elementwise programs of any size cheap.
  NodeId all = kNoNode;
  // Whether `all` has an input at Node::kOwnPosition.
  bool is_positional = false;
  // Otherwise one for each, as i32.
  std::optional<Tensor> each;
  Shape shape;  // Set in the labels of a result.

  bool is_splat() const { return all != kNoNode && !is_positional; }
};

// The expression at `position`, with no Node::kOwnPosition left in it.
absl::StatusOr<NodeId> LabelAt(Graph& graph, const Labels& labels,
                               std::int64_t position);

// The expressions hold for all inputs of the types of `inputs`. Fails where
// that is not certain: if an input decides a branch or an index, or enters a
// reduction or a contraction.
absl::StatusOr<std::vector<Labels>> Trace(Graph& graph, const Program& program,
                                          const std::vector<Tensor>& inputs,
                                          RunOptions options, Backend& backend);

}  // namespace mxref::diff

#endif  // MXREF_WORKFLOWS_DIFF_TRACER_H_

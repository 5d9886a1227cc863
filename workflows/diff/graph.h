// How single elements are computed from elements of a program's arguments.

#ifndef MXREF_WORKFLOWS_DIFF_GRAPH_H_
#define MXREF_WORKFLOWS_DIFF_GRAPH_H_

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "mxref/numerics/backend.h"

namespace mxref::diff {

// Equal expressions have one id, which is above those of their operands.
using NodeId = std::int32_t;
inline constexpr NodeId kNoNode = -1;
using Operands = std::array<NodeId, 3>;
inline constexpr Operands kNoOperands = {kNoNode, kNoNode, kNoNode};

struct Node {
  enum class Kind : std::uint8_t { kInput, kConstant, kApply };
  // In place of a position: that of the element being computed.
  static constexpr std::int64_t kOwnPosition = -1;

  Kind kind;
  // Which argument, type or primitive.
  std::int32_t which;
  // A position in the argument, or the constant's code.
  std::int64_t value = 0;
  Operands operands = kNoOperands;

  friend bool operator==(const Node&, const Node&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Node& node) {
    return H::combine(std::move(hash), node.kind, node.which, node.value,
                      node.operands);
  }
};

class Graph {
 public:
  NodeId Input(int argument, std::int64_t position) {
    return Add({Node::Kind::kInput, argument, position});
  }
  NodeId Constant(ElementType type, std::uint64_t code);
  // `primitive` is a Map, a Convert, a Scale, or a Bitcast of rank 0.
  NodeId Apply(const Primitive& primitive, const Operands& operands);

  const Node& node(NodeId id) const { return nodes_[id]; }
  ElementType type(const Node& constant) const {
    return types_[constant.which];
  }
  const Primitive& primitive(const Node& apply) const {
    return primitives_[apply.which];
  }

  // All that `roots` depend on, themselves included, in ascending order.
  std::vector<NodeId> Reach(std::span<const NodeId> roots) const;
  // Copies what Reach gave, with each input replaced, and updates `roots`.
  void Substitute(const std::vector<NodeId>& reach, std::span<NodeId> roots,
                  absl::FunctionRef<NodeId(Node input)> replace);

  // Counts `steps` of work to come. Fails once all the work together would take
  // more than a second or two, which bounds the graph's memory too.
  absl::Status Spend(std::int64_t steps);

 private:
  NodeId Add(const Node& node);

  std::vector<Node> nodes_;
  absl::flat_hash_map<Node, NodeId> ids_;
  std::vector<ElementType> types_;
  std::vector<Primitive> primitives_;
  std::int64_t steps_ = 0;
};

// The place of `id` in what Reach gave.
int PlaceIn(const std::vector<NodeId>& reach, NodeId id);

}  // namespace mxref::diff

#endif  // MXREF_WORKFLOWS_DIFF_GRAPH_H_

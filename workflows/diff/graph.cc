#include "workflows/diff/graph.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <variant>

namespace mxref::diff {
namespace {

constexpr std::int64_t kMaxSteps = 1 << 24;
constexpr std::int64_t kMaxNodes = 1 << 21;

using Description = std::tuple<std::size_t, int, ElementType, Policy>;

Description Describe(const Primitive& any) {
  if (const auto* map = std::get_if<primitive::Map>(&any)) {
    return {any.index(), static_cast<int>(map->op), ElementType(), map->policy};
  }
  if (const auto* convert = std::get_if<primitive::Convert>(&any)) {
    return {any.index(), 0, convert->to, convert->policy};
  }
  if (const auto* scale = std::get_if<primitive::Scale>(&any)) {
    return {any.index(), scale->divide, scale->to, scale->policy};
  }
  return {any.index(), 0, std::get<primitive::Bitcast>(any).type.element,
          Policy()};
}

}  // namespace

NodeId Graph::Add(const Node& node) {
  const auto [entry, added] = ids_.try_emplace(node, nodes_.size());
  if (added) nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::Constant(ElementType type, std::uint64_t code) {
  const std::int32_t which = std::ranges::find(types_, type) - types_.begin();
  if (which == std::ssize(types_)) types_.push_back(type);
  return Add({Node::Kind::kConstant, which, static_cast<std::int64_t>(code)});
}

NodeId Graph::Apply(const Primitive& primitive, const Operands& operands) {
  const std::int32_t which =
      std::ranges::find(primitives_, Describe(primitive), Describe) -
      primitives_.begin();
  if (which == std::ssize(primitives_)) primitives_.push_back(primitive);
  return Add({Node::Kind::kApply, which, 0, operands});
}

std::vector<NodeId> Graph::Reach(std::span<const NodeId> roots) const {
  std::priority_queue<NodeId> pending(roots.begin(), roots.end());
  std::vector<NodeId> reach;
  while (!pending.empty()) {
    const NodeId id = pending.top();
    pending.pop();
    if (!reach.empty() && reach.back() == id) continue;
    reach.push_back(id);
    for (const NodeId operand : nodes_[id].operands) {
      if (operand != kNoNode) pending.push(operand);
    }
  }
  std::ranges::reverse(reach);
  return reach;
}

void Graph::Substitute(const std::vector<NodeId>& reach,
                       std::span<NodeId> roots,
                       absl::FunctionRef<NodeId(Node input)> replace) {
  std::vector<NodeId> copies;
  copies.reserve(reach.size());
  for (const NodeId id : reach) {
    Node node = nodes_[id];
    for (NodeId& operand : node.operands) {
      if (operand != kNoNode) operand = copies[PlaceIn(reach, operand)];
    }
    copies.push_back(node.kind == Node::Kind::kInput ? replace(node)
                                                     : Add(node));
  }
  for (NodeId& root : roots) root = copies[PlaceIn(reach, root)];
}

absl::Status Graph::Spend(std::int64_t steps) {
  steps_ += steps;
  if (steps_ <= kMaxSteps && steps <= kMaxNodes &&
      std::ssize(nodes_) <= kMaxNodes) {
    return absl::OkStatus();
  }
  return OverLimit("there are too many elements to follow");
}

int PlaceIn(const std::vector<NodeId>& reach, NodeId id) {
  return std::ranges::lower_bound(reach, id) - reach.begin();
}

}  // namespace mxref::diff

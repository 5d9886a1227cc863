#include "workflows/diff/tracer.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>

#include "mxref/numerics/follow.h"

namespace mxref::diff {
namespace {

// Moving a label costs about this much less than making a node.
constexpr std::int64_t kMovesPerStep = 256;

absl::Status NotFormulawise() {
  return Unsupported("the program is not elementwise");
}

// A tensor without labels is the same for all inputs.
bool Varies(const Tensor& tensor) {
  return tensor.FindAttachment<Labels>() != nullptr;
}

absl::StatusOr<Labels> Tabulate(
    Graph& graph, const Shape& shape,
    absl::FunctionRef<absl::StatusOr<NodeId>(std::int64_t position)> label) {
  MXREF_RETURN_IF_ERROR(graph.Spend(ElementCount(shape)));
  Labels labels;
  MXREF_ASSIGN_OR_RETURN(labels.each, Tensor::Uninitialized(kI32, shape));
  std::int64_t position = 0;
  for (NodeId& id : labels.each->mutable_span<NodeId>()) {
    MXREF_ASSIGN_OR_RETURN(id, label(position++));
  }
  return labels;
}

absl::StatusOr<Labels> LabelsOf(Graph& graph, const Tensor& x) {
  if (const auto found = x.FindAttachment<Labels>()) return *found;
  const ElementType type = x.element_type();
  if (type.is_complex()) return NotFormulawise();
  if (x.size() > 0 &&
      std::equal(x.data() + type.bytes(), x.data() + x.byte_size(), x.data())) {
    Labels splat;
    splat.all = graph.Constant(type, x.GetCode(0));
    return splat;
  }
  return Tabulate(graph, x.shape(), [&](std::int64_t i) {
    return graph.Constant(type, x.GetCode(i));
  });
}

class Tracer : public Backend {
 public:
  Tracer(Graph& graph, Backend& inner) : graph_(graph), inner_(inner) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    if (fetched_) return NotFormulawise();
    if (std::ranges::none_of(operands, Varies)) {
      return inner_.Apply(primitive, std::move(operands));
    }
    MXREF_ASSIGN_OR_RETURN(Tensor result, inner_.Apply(primitive, operands));
    // A result that has labels shares an operand's elements.
    if (result.size() == 0 || Varies(result)) return result;
    if (result.element_type().is_complex()) return NotFormulawise();
    MXREF_ASSIGN_OR_RETURN(Labels labels, Follow(primitive, operands, result));
    if (labels.each && result.size() == 1) {
      labels.all = labels.each->span<NodeId>()[0];
      labels.each.reset();
    }
    // The elements may be a constant's, which must stay without labels.
    MXREF_ASSIGN_OR_RETURN(result, result.Reinterpret(result.element_type()));
    result.Attach(std::make_shared<Labels>(std::move(labels)));
    return result;
  }

  absl::StatusOr<Tensor> Contract(const Contraction& /*contraction*/) override {
    return NotFormulawise();
  }

  // Only the fetches of the results come after the last op.
  absl::Status Fetch(const Tensor& tensor) override {
    fetched_ |= Varies(tensor);
    return absl::OkStatus();
  }
  void BeginOp(const OpSite& /*site*/) override { branched_ |= fetched_; }
  bool branched() const { return branched_; }

 private:
  absl::StatusOr<Labels> Follow(const Primitive& any,
                                const std::vector<Tensor>& operands,
                                const Tensor& result) {
    if (std::holds_alternative<primitive::Bitcast>(any)) {
      if (result.size() != operands[0].size()) {
        return Regroup(operands[0], result);
      }
      return Combine(primitive::Bitcast{{result.element_type(), {}}}, operands,
                     result.shape());
    }
    if (IsA<primitive::Map, primitive::Convert, primitive::Scale>(any)) {
      return Combine(any, operands, result.shape());
    }
    return OnlyMoves(any) ? Move(any, operands, result) : NotFormulawise();
  }

  absl::StatusOr<Labels> Combine(const Primitive& primitive,
                                 const std::vector<Tensor>& operands,
                                 const Shape& shape) {
    std::vector<Labels> in;
    Labels whole;
    Operands ids = kNoOperands;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      MXREF_ASSIGN_OR_RETURN(in.emplace_back(), LabelsOf(graph_, operands[k]));
      whole.is_positional |= in[k].is_positional;
      ids[k] = in[k].all;
    }
    if (std::ranges::count(in, kNoNode, &Labels::all) == 0) {
      MXREF_RETURN_IF_ERROR(graph_.Spend(1));
      whole.all = graph_.Apply(primitive, ids);
      return whole;
    }
    return Tabulate(
        graph_, shape, [&](std::int64_t i) -> absl::StatusOr<NodeId> {
          for (std::size_t k = 0; k < in.size(); ++k) {
            MXREF_ASSIGN_OR_RETURN(ids[k], LabelAt(graph_, in[k], i));
          }
          return graph_.Apply(primitive, ids);
        });
  }

  // The label of each element of `x`, in its shape.
  absl::StatusOr<Tensor> Spread(const Tensor& x) {
    MXREF_ASSIGN_OR_RETURN(Labels labels, LabelsOf(graph_, x));
    if (!labels.each) {
      MXREF_ASSIGN_OR_RETURN(const Labels spread,
                             Tabulate(graph_, x.shape(), [&](std::int64_t i) {
                               return LabelAt(graph_, labels, i);
                             }));
      labels.each = spread.each;
      if (Varies(x)) x.Attach(std::make_shared<Labels>(labels));
    }
    return labels.each->Reshape(x.shape());
  }

  absl::StatusOr<Labels> Move(const Primitive& any,
                              const std::vector<Tensor>& operands,
                              const Tensor& result) {
    const auto* write = std::get_if<primitive::Write>(&any);
    if (std::holds_alternative<primitive::Read>(any) ||
        (write != nullptr && write->view.IsIdentity(result.size()))) {
      MXREF_ASSIGN_OR_RETURN(Labels source, LabelsOf(graph_, operands.back()));
      if (source.is_splat()) return source;
    }
    MXREF_RETURN_IF_ERROR(graph_.Spend(1 + result.size() / kMovesPerStep));
    const std::optional<int> steering = SteeringOperand(any);
    if (steering && Varies(operands[*steering])) return NotFormulawise();
    MXREF_ASSIGN_OR_RETURN(
        std::vector<Tensor> ids,
        Companions(any, operands, [&](int k) { return Spread(operands[k]); }));
    Labels labels;
    MXREF_ASSIGN_OR_RETURN(labels.each, inner_.Apply(any, std::move(ids)));
    const bool is_take = IsA<primitive::Take>(any);
    for (std::int64_t i = 0; is_take && i < result.size(); ++i) {
      if (operands[1].GetInt(i) >= 0) continue;
      labels.each->SetInt(i, graph_.Constant(result.element_type(), 0));
    }
    return labels;
  }

  NodeId Unary(const Primitive& primitive, NodeId x) {
    return graph_.Apply(primitive, {x, kNoNode, kNoNode});
  }
  NodeId Binary(Elementwise op, NodeId a, NodeId b) {
    return graph_.Apply(primitive::Map{op}, {a, b, kNoNode});
  }

  // A bitcast between widths, as shifts of the wider type.
  absl::StatusOr<Labels> Regroup(const Tensor& x, const Tensor& result) {
    using enum Elementwise;
    const int from = x.element_type().bits();
    const int to = result.element_type().bits();
    if (from % to != 0 && to % from != 0) return NotFormulawise();
    const ElementType wide = ElementType::Unsigned(std::max(from, to));
    MXREF_RETURN_IF_ERROR(graph_.Spend(4 * (x.size() + result.size())));
    MXREF_ASSIGN_OR_RETURN(const Tensor ids, Spread(x));
    const auto bits_at = [&](std::int64_t position) {
      return Unary(primitive::Convert{wide},
                   Unary(primitive::Bitcast{{ElementType::Unsigned(from), {}}},
                         ids.span<NodeId>()[position]));
    };
    return Tabulate(graph_, result.shape(), [&](std::int64_t i) {
      const std::int64_t first = i * to / from;
      NodeId bits = Binary(kShiftRightLogical, bits_at(first),
                           graph_.Constant(wide, i * to % from));
      for (int k = 1; k < to / from; ++k) {
        bits = Binary(kOr, bits,
                      Binary(kShiftLeft, bits_at(first + k),
                             graph_.Constant(wide, k * from)));
      }
      return Unary(primitive::Bitcast{{result.element_type(), {}}},
                   Unary(primitive::Convert{ElementType::Unsigned(to)}, bits));
    });
  }

  Graph& graph_;
  Backend& inner_;
  bool fetched_ = false;
  bool branched_ = false;
};

}  // namespace

absl::StatusOr<NodeId> LabelAt(Graph& graph, const Labels& labels,
                               std::int64_t position) {
  if (labels.is_splat()) return labels.all;
  if (labels.each) return labels.each->span<NodeId>()[position];
  std::array roots = {labels.all};
  const std::vector<NodeId> reach = graph.Reach(roots);
  MXREF_RETURN_IF_ERROR(graph.Spend(std::ssize(reach)));
  graph.Substitute(reach, roots, [&](Node input) {
    return graph.Input(input.which, input.value == Node::kOwnPosition
                                        ? position
                                        : input.value);
  });
  return roots[0];
}

absl::StatusOr<std::vector<Labels>> Trace(Graph& graph, const Program& program,
                                          const std::vector<Tensor>& inputs,
                                          RunOptions options,
                                          Backend& backend) {
  std::vector<Tensor> labelled;
  for (const Tensor& input : inputs) {
    if (input.element_type().is_complex()) return NotFormulawise();
    auto labels = std::make_shared<Labels>();
    labels->is_positional = input.size() != 1;
    labels->all = graph.Input(std::ssize(labelled),
                              labels->is_positional ? Node::kOwnPosition : 0);
    MXREF_ASSIGN_OR_RETURN(labelled.emplace_back(),
                           input.Reinterpret(input.element_type()));
    labelled.back().Attach(std::move(labels));
  }
  Tracer tracer(graph, backend);
  options.backend = &tracer;
  options.watch_memory = false;
  MXREF_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                         program.Run(std::move(labelled), options));
  if (tracer.branched()) return NotFormulawise();
  std::vector<Labels> all;
  for (const Tensor& result : results) {
    MXREF_ASSIGN_OR_RETURN(all.emplace_back(), LabelsOf(graph, result));
    all.back().shape = result.shape();
  }
  return all;
}

}  // namespace mxref::diff

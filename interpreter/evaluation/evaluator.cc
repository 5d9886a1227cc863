// Steps through a plan, and holds every value to its declared type.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "interpreter/evaluation/aliases.h"
#include "interpreter/evaluation/call.h"

namespace mxref::interpreter {
namespace {

// Marks an error that already names its op, so that outer ops add nothing.
constexpr char kLocated[] = "mxref/located";

absl::Status Locate(const absl::Status& error, const ir::Operation& operation) {
  if (error.GetPayload(kLocated)) return error;
  absl::Status located =
      WithContext(error, operation.location + ": " + operation.name);
  located.SetPayload(kLocated, absl::Cord());
  return located;
}

bool ShapeFits(const Shape& actual, const Shape& declared) {
  return std::ranges::equal(actual, declared, [](auto size, auto wanted) {
    return size == wanted || wanted == kDynamicSize;
  });
}

bool Fits(const Value& value, const ir::Type& type, bool is_batched) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    if (type.is_pointer) {  // Addresses, unless it points to a block.
      return tensor->type() == TensorType{kI64, type.shape} &&
             (type.kind != ir::Type::Kind::kScalar || type.shape.empty());
    }
    return tensor->element_type() == type.element &&
           (type.kind == ir::Type::Kind::kUnrankedTensor ||
            (type.is_tensor_like() &&
             (is_batched || ShapeFits(tensor->shape(), type.shape))));
  }
  if (const auto* memref = AsObject<MemRef>(value)) {
    return memref->buffer->element_type() == type.element &&
           (type.kind == ir::Type::Kind::kUnrankedMemRef ||
            (type.kind == ir::Type::Kind::kMemRef &&
             ShapeFits(memref->view.shape, type.shape)));
  }
  if (const auto* tuple = AsObject<Tuple>(value)) {
    return type.kind == ir::Type::Kind::kTuple &&
           std::ranges::equal(tuple->members, type.members,
                              [](const Value& member, const ir::Type& wanted) {
                                return Fits(member, wanted, false);
                              });
  }
  if (std::holds_alternative<std::monostate>(value)) {
    return type.kind == ir::Type::Kind::kToken;
  }
  return type.kind == ir::Type::Kind::kHandle ||
         (type.is_pointer && type.kind == ir::Type::Kind::kScalar &&
          !type.shape.empty());
}

absl::Status Mismatch(std::string_view what, std::size_t position,
                      const Value& value, const ir::Type& type) {
  std::string actual = "of another type";
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    actual = tensor->type().ToString();
  }
  return Invalid("%s %d is %s, but is declared as %s", what, position, actual,
                 type.ToString());
}

std::vector<Tensor> TensorsAmong(const Values& values) {
  std::vector<Tensor> tensors;
  for (const Value& value : values) {
    if (const auto* tensor = std::get_if<Tensor>(&value)) {
      tensors.push_back(*tensor);
    }
  }
  return tensors;
}

}  // namespace

class Evaluator {
 public:
  Evaluator(RunState& state, Frame& frame)
      : state_(state), frame_(frame), aliases_(state.Of<Aliases>()) {}

  absl::StatusOr<Values> Run(const RegionPlan& region, Values values) {
    if (region.blocks.empty()) return Values{};
    const ScopedValue depth(state_.depth, state_.depth + 1);
    if (state_.depth > state_.options.max_depth) {
      return OverLimit("calls and regions nest deeper than %d (--max-depth)",
                       state_.options.max_depth);
    }
    for (std::optional<int> next = 0; next;) {
      const BlockPlan& block = region.blocks[*std::exchange(next, {})];
      MXREF_RETURN_IF_ERROR(Bind("argument", block.block->arguments, values));
      for (const Step& step : block.steps) {
        Call call(state_, frame_, step);
        if (const absl::Status status = RunStep(call); !status.ok()) {
          return Locate(status, *step.operation);
        }
        for (const ir::ValueId id : step.releases) frame_.values[id] = {};
        if (call.ends_block_) {
          values = std::move(call.results_);
          next = call.next_block_;
          break;
        }
      }
    }
    return values;
  }

 private:
  absl::Status RunStep(Call& call) {
    const ir::Operation& operation = call.operation();
    const bool observed = state_.options.on_op && !state_.in_element_body;
    std::vector<Tensor> operands;
    if (observed) operands = TensorsAmong(call.operands_);
    state_.backend.BeginOp(
        {operation.name, operation.location, operation.origin});
    if (!aliases_.empty()) MXREF_RETURN_IF_ERROR(RefreshMemRefs(call));
    MXREF_RETURN_IF_ERROR(call.step_.kernel(call));
    if (call.ends_block_) return absl::OkStatus();
    if (observed) {
      MXREF_RETURN_IF_ERROR(state_.options.on_op(
          {operation.name, operation.location, operation.origin, operands,
           TensorsAmong(call.results_)}));
    }
    MXREF_RETURN_IF_ERROR(Bind("result", operation.results, call.results_));
    return absl::OkStatus();
  }

  absl::Status RefreshMemRefs(Call& call) {
    // A loop on a batch may be undone, so it sees to this itself.
    if (state_.is_batched && !state_.in_element_body) return absl::OkStatus();
    for (const Value& operand : call.operands_) {
      if (const auto* memref = AsObject<MemRef>(operand)) {
        MXREF_RETURN_IF_ERROR(aliases_.Refresh(call, memref->buffer.get()));
      }
    }
    return absl::OkStatus();
  }

  // Moves `values` into the frame.
  absl::Status Bind(std::string_view what, const std::vector<ir::ValueId>& ids,
                    Values& values) {
    if (values.size() != ids.size()) {
      return Invalid("there are %d %ss, but %d are declared", values.size(),
                     what, ids.size());
    }
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const ir::Type& type = frame_.function.value_types[ids[i]];
      if (!Fits(values[i], type, state_.is_batched)) {
        return Mismatch(what, i, values[i], type);
      }
      frame_.values[ids[i]] = std::move(values[i]);
    }
    values.clear();
    return absl::OkStatus();
  }

  RunState& state_;
  Frame& frame_;
  Aliases& aliases_;
};

absl::StatusOr<Values> Call::RunRegion(const RegionPlan& plan,
                                       Values arguments) {
  return Evaluator(state_, frame_).Run(plan, std::move(arguments));
}

absl::StatusOr<Values> Call::RunRegionApart(int i, Values arguments) {
  Frame own = frame_;
  return Evaluator(state_, own).Run(region(i), std::move(arguments));
}

absl::StatusOr<Values> RunFunction(RunState& state, const FunctionPlan& plan,
                                   Values arguments) {
  const ir::Function& function = *plan.function;
  Frame frame{function, Values(function.value_types.size())};
  MXREF_ASSIGN_OR_RETURN(
      Values results,
      Evaluator(state, frame).Run(plan.body, std::move(arguments)));
  if (results.size() != function.result_types.size()) {
    return Invalid("%s: @%s returns %d values, but declares %d",
                   function.location, function.name, results.size(),
                   function.result_types.size());
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!Fits(results[i], function.result_types[i], state.is_batched)) {
      return WithContext(
          Mismatch("result", i, results[i], function.result_types[i]),
          function.location);
    }
  }
  return results;
}

}  // namespace mxref::interpreter

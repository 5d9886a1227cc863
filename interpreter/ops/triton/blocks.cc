// Block pointers and tensor descriptors.

#include "interpreter/ops/triton/blocks.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "interpreter/ops/triton/memory.h"
#include "interpreter/ops/triton/triton.h"

namespace mxref::interpreter::triton {
namespace {

// Checks that `type` is a window's, and that the op has `fixed` operands and
// `per_axis` more for each axis, all numbers but the first.
absl::Status CheckOperands(const Op& op, const ir::Type& type, int fixed,
                           int per_axis) {
  if (!IsWindow(type)) {
    return Invalid("needs a block pointer or a descriptor, not %s",
                   type.ToString());
  }
  const int count = fixed + per_axis * static_cast<int>(type.shape.size());
  MXREF_RETURN_IF_ERROR(CheckOperandCount(op, count, count));
  for (int i = 1; i < count; ++i) {
    if (!op.operand_type(i).is_tensor_like()) {
      return Invalid("operand %d must hold numbers", i);
    }
  }
  return absl::OkStatus();
}

// The same for an op on the window in operand 0, whose type it gives.
absl::StatusOr<TensorType> BlockOf(Op& op, int fixed, int per_axis) {
  IgnoreMemoryHints(op);
  if (op.operand_count() == 0) return Invalid("has no operands");
  MXREF_RETURN_IF_ERROR(CheckOperands(op, op.operand_type(0), fixed, per_axis));
  return op.operand_type(0).tensor_type();
}

absl::StatusOr<Window> WindowOf(Call& call) {
  const auto* window = AsObject<Window>(call.operands()[0]);
  if (window == nullptr) return Invalid("its operand 0 is undefined");
  return *window;
}

// One block of a window. Along a `checked` axis, what lies outside the tensor
// is masked off.
class BlockAccess {
 public:
  // At the window's offsets, or for a gather in the given `rows`.
  static absl::StatusOr<BlockAccess> Make(const Window& window,
                                          const TensorType& block,
                                          const Axes& checked,
                                          const Index* rows = nullptr) {
    Shape shape = block.shape;
    if (rows != nullptr) shape[0] = std::ssize(*rows);
    BlockAccess access(block.element, window.pads_with_nan);
    MXREF_ASSIGN_OR_RETURN(access.addresses_,
                           Tensor::Uninitialized(kI64, shape));
    Index index(shape.size());
    for (std::int64_t& address :
         access.addresses_.mutable_span<std::int64_t>()) {
      address = window.base;
      bool is_inside = true;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::int64_t at =
            axis == 0 && rows != nullptr
                ? (*rows)[index[0]]
                : Advance(window.offsets[axis], index[axis], 1);
        is_inside &= (at >= 0 && at < window.shape[axis]) ||
                     std::ranges::count(checked, axis) == 0;
        address = Advance(address, Advance(0, at, window.strides[axis]),
                          block.element.bytes());
      }
      if (!is_inside) address = kMaskedOff;
      NextIndex(index, shape);
    }
    return access;
  }

  absl::Status Load(Call& call) const {
    MXREF_ASSIGN_OR_RETURN(Memory* const memory, Memory::Of(call));
    MXREF_ASSIGN_OR_RETURN(Tensor values,
                           memory->Load(call, addresses_, element_));
    if (pads_with_nan_) {
      if (!element_.is_float()) return Invalid("only floats can pad with NaN");
      MXREF_ASSIGN_OR_RETURN(const Tensor masked, IntScalar(kI64, kMaskedOff));
      MXREF_ASSIGN_OR_RETURN(
          const Tensor outside,
          call.Map(Elementwise::kEqual, {addresses_, masked}));
      MXREF_ASSIGN_OR_RETURN(
          const Tensor nan,
          FloatScalar(element_, std::numeric_limits<double>::quiet_NaN()));
      MXREF_ASSIGN_OR_RETURN(
          values, call.Map(Elementwise::kSelect, {outside, nan, values}));
    }
    // A descriptor's integers have a sign, and a result may drop axes of
    // size 1.
    return call.Return(
        call.Bitcast(std::move(values), call.result_type().tensor_type()));
  }

  // Without an update, a plain store.
  absl::Status Store(Call& call, Tensor values,
                     const Memory::Update& update = {}) const {
    MXREF_ASSIGN_OR_RETURN(Memory* const memory, Memory::Of(call));
    MXREF_ASSIGN_OR_RETURN(
        values,
        call.Bitcast(std::move(values), {element_, addresses_.shape()}));
    if (!update) return memory->Store(call, addresses_, std::move(values));
    return memory->Modify(call, addresses_, {values}, update).status();
  }

 private:
  BlockAccess(ElementType element, bool pads_with_nan)
      : element_(element), pads_with_nan_(pads_with_nan) {}

  ElementType element_;
  bool pads_with_nan_;
  Tensor addresses_;
};

// Through the descriptor in operand 0, at the operands from `first_index` on.
absl::StatusOr<BlockAccess> DescribedBlock(Call& call, const TensorType& block,
                                           int first_index) {
  MXREF_ASSIGN_OR_RETURN(Window window, WindowOf(call));
  MXREF_ASSIGN_OR_RETURN(window.offsets,
                         call.FetchIndices(first_index, call.operand_count()));
  return BlockAccess::Make(window, block,
                           AxisRange(0, std::ssize(block.shape)));
}

// Through the descriptor in operand 0, in the rows and from the column that the
// next two name.
absl::StatusOr<BlockAccess> DescribedRows(Call& call, const TensorType& block) {
  if (block.shape.size() != 2) return Invalid("needs a descriptor of rank 2");
  MXREF_ASSIGN_OR_RETURN(Window window, WindowOf(call));
  MXREF_ASSIGN_OR_RETURN(const Index rows, call.FetchInts(call.tensor(1)));
  MXREF_ASSIGN_OR_RETURN(window.offsets[1], call.FetchInt(call.tensor(2)));
  return BlockAccess::Make(window, block, {0, 1}, &rows);
}

// Operands: the base, then the shape, the strides and any offsets.
Prepare MakeWindow(bool has_offsets) {
  return [has_offsets](Op& op) -> absl::StatusOr<Kernel> {
    op.Ignore({"order"});
    MXREF_RETURN_IF_ERROR(
        CheckOperands(op, op.result_type(), 1, has_offsets ? 3 : 2));
    if (!op.operand_type(0).is_pointer || IsWindow(op.operand_type(0))) {
      return Invalid("its base must be a pointer");
    }
    const int rank = static_cast<int>(op.result_type().shape.size());
    const bool pads_with_nan = op.String("padding", "zero") == "nan";
    return [=](Call& call) {
      MXREF_ASSIGN_OR_RETURN(Index numbers,
                             call.FetchIndices(0, call.operand_count()));
      numbers.resize(1 + 3 * rank);
      const auto group = [&](int i) {
        return Select(numbers, AxisRange(1 + i * rank, 1 + (i + 1) * rank));
      };
      auto window = std::make_shared<Window>();
      window->base = numbers[0];
      window->shape = group(0);
      window->strides = group(1);
      window->offsets = group(2);
      window->pads_with_nan = pads_with_nan;
      return call.ReturnValue(window);
    };
  };
}

absl::StatusOr<Kernel> PrepareAdvance(Op& op) {
  MXREF_RETURN_IF_ERROR(BlockOf(op, 1, 1).status());
  if (op.result_type() != op.operand_type(0)) {
    return Invalid("its result must have its operand's type");
  }
  return [](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Window window, WindowOf(call));
    MXREF_ASSIGN_OR_RETURN(const Index steps,
                           call.FetchIndices(1, call.operand_count()));
    for (std::size_t axis = 0; axis < steps.size(); ++axis) {
      window.offsets[axis] = Advance(window.offsets[axis], steps[axis], 1);
    }
    return call.ReturnValue(std::make_shared<Window>(std::move(window)));
  };
}

absl::StatusOr<Kernel> PrepareDescriptorLoad(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const TensorType block, BlockOf(op, 1, 1));
  return [block](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const auto access, DescribedBlock(call, block, 1));
    return access.Load(call);
  };
}

absl::StatusOr<Kernel> PrepareDescriptorStore(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const TensorType block, BlockOf(op, 2, 1));
  Memory::Update update;
  if (op.name() == "tt.descriptor_reduce") {
    MXREF_ASSIGN_OR_RETURN(update, AtomicUpdate(op.String("kind")));
  }
  return [block, update](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const auto access, DescribedBlock(call, block, 2));
    return access.Store(call, call.tensor(1), update);
  };
}

absl::StatusOr<Kernel> PrepareDescriptorRows(Op& op) {
  const bool is_gather = op.result_count() == 1;
  MXREF_ASSIGN_OR_RETURN(const TensorType block,
                         BlockOf(op, is_gather ? 3 : 4, 0));
  return [=](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const auto access, DescribedRows(call, block));
    return is_gather ? access.Load(call) : access.Store(call, call.tensor(3));
  };
}

}  // namespace

void IgnoreMemoryHints(Op& op) {
  op.Ignore({"cache", "cachePolicy", "evict", "ignore_cta", "isVolatile",
             "operandSegmentSizes", "scope", "sem"});
}

absl::StatusOr<Kernel> PrepareBlockLoad(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const TensorType block, BlockOf(op, 1, 0));
  const Axes checked = op.Ints("boundaryCheck", {});
  const bool pads_with_nan = op.String("padding", "zero") == "nan";
  return [=](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Window window, WindowOf(call));
    window.pads_with_nan = pads_with_nan;
    MXREF_ASSIGN_OR_RETURN(const auto access,
                           BlockAccess::Make(window, block, checked));
    return access.Load(call);
  };
}

absl::StatusOr<Kernel> PrepareBlockStore(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const TensorType block, BlockOf(op, 2, 0));
  return [block, checked = op.Ints("boundaryCheck", {})](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const Window window, WindowOf(call));
    MXREF_ASSIGN_OR_RETURN(const auto access,
                           BlockAccess::Make(window, block, checked));
    return access.Store(call, call.tensor(1));
  };
}

void AddBlockOps(OpTable& table) {
  constexpr Signature kGives{.any_types = true};
  constexpr Signature kStores{.results = 0, .any_types = true};
  table.Add("tt.make_tensor_ptr", kGives, MakeWindow(/*has_offsets=*/true));
  table.Add("tt.make_tensor_descriptor", kGives,
            MakeWindow(/*has_offsets=*/false));
  table.Add("tt.advance", kGives, PrepareAdvance);
  table.Add("tt.descriptor_load", kGives, PrepareDescriptorLoad);
  table.Add("tt.descriptor_gather", kGives, PrepareDescriptorRows);
  table.Add("tt.descriptor_store", kStores, PrepareDescriptorStore);
  table.Add("tt.descriptor_reduce", kStores, PrepareDescriptorStore);
  table.Add("tt.descriptor_scatter", kStores, PrepareDescriptorRows);
}

}  // namespace mxref::interpreter::triton

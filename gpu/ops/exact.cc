// Golden contractions and sums. gpu/kernels/exact.cu tells how they work.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "gpu/ops/ops.h"

namespace mxref::gpu {
namespace {

// Two rows of 46 bits have a dot product that fits a 128-bit integer.
constexpr int kMaxSlices = 6;
// So many products of two bytes cannot overflow an i32.
constexpr std::int64_t kChunkBytes = (1 << 17) - kGemmStepBytes;
constexpr std::int64_t kMaxDepth = std::numeric_limits<std::int32_t>::max() / 4;
constexpr std::int64_t kMostLongSumBlocks = 1 << 16;

// Digits from -128 to 127 reach just short of half their range.
int BitsOfSlices(int slices) { return slices == 1 ? 7 : 8 * slices - 2; }

absl::Status CheckOperand(const ScaledTensor& operand, bool to_integer) {
  const ElementType& type = operand.values.element_type();
  const bool wide_scale =
      operand.scale && operand.scale->element_type().bits() > 32;
  if (wide_scale || (type.bits() > 32 && (type != kF64 || operand.scale))) {
    return Unsupported("64-bit integers or scaled f64");
  }
  if (to_integer && (!type.is_integer() || operand.scale)) {
    return Unsupported("these types");
  }
  return absl::OkStatus();
}

absl::Status CheckSupported(const Contraction& c) {
  if (!IsEmpty(c.epilogue)) return Unsupported("an exact epilogue");
  const bool to_integer = c.result_type.is_integer();
  const auto suits = [&](const ElementType& type) {
    return to_integer ? type.is_integer() : type.is_float();
  };
  if (!suits(c.result_type) ||
      (c.accumulator_type && !suits(*c.accumulator_type)) ||
      (c.accumulator && !suits(c.accumulator->element_type()))) {
    return Unsupported("these types");
  }
  MXREF_RETURN_IF_ERROR(CheckOperand(c.lhs, to_integer));
  return CheckOperand(c.rhs, to_integer);
}

// Chooses how many slices the rows of `side` need, and cuts them.
absl::StatusOr<PackedRows> Slice(Context& context, SlicedOperand& side,
                                 const Policy& policy, bool high_first) {
  const Operand& operand = side.operand;
  const std::int64_t lines = operand.batches * operand.rows;
  SliceArguments a = {.side = side,
                      .policy = policy,
                      .padded_depth = RoundUp(operand.depth, kGemmStepBytes),
                      .high_first = high_first};
  const Grid runs = Grid::For(lines * (a.padded_depth / kVectorBytes));
  const Type& type = operand.values.type;
  if (type.kind != Kind::kSigned || type.bits > 8 ||
      operand.scales.data != nullptr) {
    MXREF_ASSIGN_OR_RETURN(a.side.summaries,
                           context.Scratch<RowSummary>(lines, true));
    MXREF_ASSIGN_OR_RETURN(a.widest, context.Scratch<std::uint32_t>(1, true));
    MXREF_RETURN_IF_ERROR(context.Launch("summarize_rows", runs, a));
    MXREF_RETURN_IF_ERROR(context.Launch("widest_row", Grid::For(lines), a));
    int widest = 0;
    MXREF_RETURN_IF_ERROR(
        context.session().Download(&widest, a.widest, sizeof(widest)));
    while (a.side.slices < kMaxSlices && BitsOfSlices(a.side.slices) < widest) {
      ++a.side.slices;
    }
  }
  a.side.bits = BitsOfSlices(a.side.slices);
  side = a.side;
  const std::int64_t pitch = side.slices * a.padded_depth;
  MXREF_ASSIGN_OR_RETURN(a.digits,
                         context.Scratch<std::uint8_t>(lines * pitch));
  MXREF_RETURN_IF_ERROR(context.Launch("slice_rows", runs, a));
  return PackedRows{a.digits, pitch, operand.rows};
}

// Slices i and j have their product at place i + j. With those of the rhs in
// reverse order, all the pairs of a place are one GEMM over adjacent bytes.
absl::Status MultiplySlices(Context& context, const std::string& kernel,
                            ExactArguments& a) {
  MXREF_ASSIGN_OR_RETURN(const PackedRows lhs,
                         Slice(context, a.lhs, a.policy, /*high_first=*/false));
  MXREF_ASSIGN_OR_RETURN(const PackedRows rhs,
                         Slice(context, a.rhs, a.policy, /*high_first=*/true));
  const std::int64_t depth = lhs.pitch / a.lhs.slices;
  const int places = a.lhs.slices + a.rhs.slices - 1;
  a.chunks = DivideUp(std::min(lhs.pitch, rhs.pitch), kChunkBytes);
  MXREF_ASSIGN_OR_RETURN(std::int32_t* plane, context.Scratch<std::int32_t>(
                                                  a.count * places * a.chunks));
  a.planes = plane;
  for (int place = 0; place < places; ++place) {
    const int first = std::max(place - (a.rhs.slices - 1), 0);
    const int last = std::min(place, a.lhs.slices - 1);
    const std::int64_t bytes = (last - first + 1) * depth;
    for (int chunk = 0; chunk < a.chunks; ++chunk, plane += a.count) {
      const std::int64_t begin = std::min(chunk * kChunkBytes, bytes);
      GemmArguments gemm = {lhs, rhs, std::min(bytes - begin, kChunkBytes),
                            plane};
      gemm.lhs.data += first * depth + begin;
      gemm.rhs.data += (a.rhs.slices - 1 - (place - first)) * depth + begin;
      MXREF_RETURN_IF_ERROR(
          LaunchGemm(context, kernel, a.lhs.operand.batches, gemm));
    }
  }
  return absl::OkStatus();
}

absl::Status LaunchLongSums(Context& context, ExactArguments a) {
  a.blocks = std::min(a.count, kMostLongSumBlocks);
  a.threads = ThreadsForDepth(a.lhs.operand.depth);
  return context.Launch("long_sums", {a.blocks, a.threads}, a);
}

absl::StatusOr<Fresh> Begin(Context& context, const TensorType& type,
                            ExactArguments& a) {
  if (a.lhs.operand.depth > kMaxDepth) return Unsupported("so long a sum");
  if (a.policy.rounding == Rounding::kStochastic) {
    return Unsupported("stochastic rounding");
  }
  MXREF_ASSIGN_OR_RETURN(Fresh result,
                         context.NewTensor(type.element, type.shape));
  a.result = result.output;
  a.count = result.tensor.size();
  context.Note(Placement::kEmulated, "exact, in a long accumulator");
  return result;
}

}  // namespace

Result ContractExactlyOn(Context& context, const Contraction& contraction) {
  MXREF_ASSIGN_OR_RETURN(const Shape shape, ContractionShape(contraction));
  if (ElementCount(shape) == 0) return Unsupported("no elements");
  MXREF_RETURN_IF_ERROR(CheckSupported(contraction));
  const ContractionLayout layout = LayoutOf(contraction);
  const ElementType& type = contraction.result_type;
  ExactArguments a = {.policy = contraction.policy};
  MXREF_ASSIGN_OR_RETURN(a.lhs.operand,
                         context.OperandOf(contraction.lhs, layout.lhs));
  MXREF_ASSIGN_OR_RETURN(a.rhs.operand,
                         context.OperandOf(contraction.rhs, layout.rhs));
  if (contraction.accumulator) {
    MXREF_ASSIGN_OR_RETURN(a.accumulator,
                           context.InputOf(*contraction.accumulator));
  }
  if (contraction.accumulator_type) {
    a.sum_type = TypeOf(*contraction.accumulator_type);
  }
  MXREF_ASSIGN_OR_RETURN(const Fresh result, Begin(context, {type, shape}, a));
  // The slices hold too few bits to decide a result in f64 from such operands.
  const bool all_f64 =
      type == kF64 && contraction.lhs.values.element_type() == kF64;
  if (!all_f64) {
    const std::string family = InstructionFamily(context.architecture(), {});
    MXREF_RETURN_IF_ERROR(MultiplySlices(context, family + "_i8_i8_i32", a));
    a.capacity = DivideUp(a.count, 8);
    MXREF_ASSIGN_OR_RETURN(a.undecided,
                           context.Scratch<std::uint64_t>(1 + a.capacity));
    MXREF_RETURN_IF_ERROR(
        context.session().Zero(a.undecided, sizeof(*a.undecided)));
    MXREF_RETURN_IF_ERROR(
        context.Launch("round_planes", Grid::For(a.count), a));
    if (a.lhs.summaries == nullptr && a.rhs.summaries == nullptr) {
      context.Note(Placement::kNative, family + " i8");
    } else {
      context.Note(Placement::kEmulated,
                   absl::StrFormat("exact, in %d x %d slices of %s i8",
                                   a.lhs.slices, a.rhs.slices, family));
    }
  }
  if (type.is_float()) MXREF_RETURN_IF_ERROR(LaunchLongSums(context, a));
  return result.tensor;
}

Result SumExactlyOn(Context& context, const Operand& x, const Tensor& initial,
                    const Shape& shape, const Policy& policy) {
  ExactArguments a = {.lhs = {x}, .policy = policy};
  MXREF_ASSIGN_OR_RETURN(a.accumulator, context.InputOf(initial));
  MXREF_ASSIGN_OR_RETURN(const Fresh result,
                         Begin(context, {initial.element_type(), shape}, a));
  MXREF_RETURN_IF_ERROR(LaunchLongSums(context, a));
  return result.tensor;
}

}  // namespace mxref::gpu

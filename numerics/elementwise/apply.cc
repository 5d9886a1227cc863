// Checks a call, and feeds its chunks to a kernel.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/scalar_math.h"
#include "numerics/elementwise/kernel.h"

namespace mxref {
namespace elementwise {
namespace {

constexpr int kMaxElementBytes = 16;

// The fewest elements that are worth handing to another thread.
std::int64_t Grain(const Application& call, Kernel kernel) {
  if (kernel == PlainKernel) return IsMathFunction(call.op) ? 128 : 2048;
  return IsMathFunction(call.op) ? 8192 : 65536;
}

absl::StatusOr<Application> CheckTypes(Elementwise op,
                                       std::span<const Tensor> operands,
                                       const Policy& policy, Isa isa) {
  if (operands.size() > kMaxOperands) {
    return Invalid("%s does not take %d operands", ElementwiseName(op),
                   operands.size());
  }
  if (policy.rounding == Rounding::kStochastic) {
    return Invalid("%s has no random bits for stochastic rounding",
                   ElementwiseName(op));
  }
  Application call = {.op = op, .policy = policy, .isa = isa};
  for (const Tensor& operand : operands) {
    call.operands[call.arity++] = operand.element_type();
  }
  MXREF_ASSIGN_OR_RETURN(
      call.result,
      ElementwiseResultType(op, {call.operands.data(), operands.size()}));
  return call;
}

absl::StatusOr<Tensor> AllocateResult(const Application& call,
                                      std::span<const Tensor> operands) {
  const Shape* shape = &operands[0].shape();
  for (const Tensor& operand : operands.subspan(1)) {
    if (shape->empty()) {
      shape = &operand.shape();
    } else if (operand.rank() != 0 && operand.shape() != *shape) {
      return Invalid("%s takes operands of one shape, not %s and %s",
                     ElementwiseName(call.op), ShapeToString(*shape),
                     ShapeToString(operand.shape()));
    }
  }
  return Tensor::Uninitialized(call.result, *shape);
}

void Repeat(const Tensor& scalar, std::int64_t count, std::byte* buffer) {
  const std::int64_t total = count * scalar.byte_size();
  std::memcpy(buffer, scalar.data(), scalar.byte_size());
  for (std::int64_t filled = scalar.byte_size(); filled < total; filled *= 2) {
    std::memcpy(buffer + filled, buffer, std::min(filled, total - filled));
  }
}

void RunRange(const Application& call, Kernel kernel,
              std::span<const Tensor> operands, Tensor& result,
              std::int64_t begin, std::int64_t end) {
  alignas(64) std::byte repeated[kMaxOperands][kChunkSize * kMaxElementBytes];
  std::array<std::int64_t, kMaxOperands> steps = {};
  Chunk chunk = {};
  for (int k = 0; k < kMaxOperands; ++k) {
    if (k >= call.arity) {
      chunk.operands[k] = chunk.operands[0];
      steps[k] = steps[0];
    } else if (operands[k].size() == call.size) {
      const int bytes = call.operands[k].bytes();
      chunk.operands[k] = operands[k].data() + begin * bytes;
      steps[k] = kChunkSize * bytes;
    } else {
      Repeat(operands[k], std::min(kChunkSize, end - begin), repeated[k]);
      chunk.operands[k] = repeated[k];
    }
  }
  const int result_bytes = call.result.bytes();
  while (true) {
    chunk.result = result.mutable_data() + begin * result_bytes;
    chunk.count = std::min(kChunkSize, end - begin);
    kernel(call, chunk);
    begin += kChunkSize;
    if (begin >= end) return;
    for (int k = 0; k < kMaxOperands; ++k) chunk.operands[k] += steps[k];
  }
}

absl::StatusOr<Tensor> Apply(Elementwise op, std::span<const Tensor> operands,
                             const Policy& policy, const Execution& execution,
                             Kernel (*choose_kernel)(Application&)) {
  MXREF_ASSIGN_OR_RETURN(Application call,
                         CheckTypes(op, operands, policy, execution.isa));
  absl::StatusOr<Tensor> result = AllocateResult(call, operands);
  if (!result.ok()) return result;
  call.size = result->size();
  const Kernel kernel = choose_kernel(call);
  ParallelFor(execution, call.size, Grain(call, kernel),
              [&](std::int64_t begin, std::int64_t end) {
                RunRange(call, kernel, operands, *result, begin, end);
              });
  return result;
}

Kernel ChoosePlainKernel(Application& /*call*/) { return PlainKernel; }

}  // namespace

Kernel ChooseKernel(Application& call) {
  Kernel kernel = ChooseBitKernel(call);
  if (kernel != nullptr) return kernel;
  if (call.operands[0].is_float()) {
    kernel = ChooseFloatKernel(call);
    kernel =
        Tabulate(call, kernel != nullptr ? kernel : ChooseMathKernel(call));
  } else if (!call.operands[0].is_complex() &&
             call.op != Elementwise::kSelect) {
    kernel = ChooseIntegerKernel(call);
  }
  return kernel != nullptr ? kernel : PlainKernel;
}

absl::StatusOr<Tensor> ApplyPlainly(Elementwise op,
                                    std::span<const Tensor> operands,
                                    const Policy& policy) {
  return Apply(op, operands, policy, {}, ChoosePlainKernel);
}

}  // namespace elementwise

absl::StatusOr<Tensor> ApplyElementwise(Elementwise op,
                                        std::span<const Tensor> operands,
                                        const Policy& policy,
                                        const Execution& execution) {
  return elementwise::Apply(op, operands, policy, execution,
                            elementwise::ChooseKernel);
}

std::uint64_t scalar_internal::Evaluate(Elementwise op, FloatFormat format,
                                        std::uint64_t x, std::uint64_t y,
                                        Policy policy) {
  if (policy.rounding == Rounding::kStochastic) {
    policy.rounding = Rounding::kTowardZero;
  }
  elementwise::Application call = {.op = op,
                                   .arity = TraitsOf(op).arity,
                                   .operands = {format, format, format},
                                   .result = format,
                                   .policy = policy,
                                   .size = 1};
  // As bytes, since kernels read and write them as types of any width.
  using Bytes = std::array<std::byte, 8>;
  alignas(8) const auto first = std::bit_cast<Bytes>(x);
  alignas(8) const auto second = std::bit_cast<Bytes>(y);
  alignas(8) Bytes result = {};
  const DefaultFloatEnvironment environment;
  elementwise::ChooseKernel(call)(
      call, {{first.data(), second.data(), first.data()}, result.data(), 1});
  return std::bit_cast<std::uint64_t>(result);
}

}  // namespace mxref

// What the elementwise kernels share.

#ifndef MXREF_NUMERICS_ELEMENTWISE_KERNEL_H_
#define MXREF_NUMERICS_ELEMENTWISE_KERNEL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/elementwise_traits.h"

namespace mxref::elementwise {

inline constexpr int kMaxOperands = 3;
// The most elements that a kernel gets at once. Its buffers stay in L1 cache.
inline constexpr std::int64_t kChunkSize = 512;

struct Application;
struct Chunk;
class MathTable;

using Kernel = void (*)(const Application& call, const Chunk& chunk);

// One application of an op, whose types have been checked.
struct Application {
  Elementwise op;
  int arity = 0;
  std::array<ElementType, kMaxOperands> operands = {};
  ElementType result;
  Policy policy;
  Isa isa = Isa::kPortable;
  std::int64_t size = 0;  // Of the whole result.

  // Set by whoever chooses a kernel that needs them.
  Kernel inner = nullptr;
  MathTable* table = nullptr;
  const std::uint8_t* results = nullptr;
};

struct Chunk {
  // Those beyond the op's arity repeat the first.
  std::array<const std::byte*, kMaxOperands> operands;
  std::byte* result;
  std::int64_t count;
};

// Takes every call, an element at a time: the definition of each op.
void PlainKernel(const Application& call, const Chunk& chunk);

// The fastest kernel for a call.
Kernel ChooseKernel(Application& call);

// Each gives a faster kernel with the same bits, or null if it has none.
Kernel ChooseBitKernel(const Application& call);
Kernel ChooseIntegerKernel(Application& call);
Kernel ChooseFloatKernel(Application& call);
Kernel ChooseMathKernel(Application& call);

// A kernel that looks up what `kernel` gives for floats of one byte, where that
// is quicker. Otherwise `kernel`.
Kernel Tabulate(Application& call, Kernel kernel);

// ApplyElementwise by PlainKernel alone, which the others are tested against.
absl::StatusOr<Tensor> ApplyPlainly(Elementwise op,
                                    std::span<const Tensor> operands,
                                    const Policy& policy = {});

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_KERNEL_H_

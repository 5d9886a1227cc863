// The loop that the vectorised kernels share.

#ifndef MXREF_NUMERICS_ELEMENTWISE_LOOP_H_
#define MXREF_NUMERICS_ELEMENTWISE_LOOP_H_

#include <cstddef>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "numerics/elementwise/kernel.h"

namespace mxref::elementwise {

template <typename First, typename Rest, typename Out, typename Function>
MXREF_INLINE void Loop(const First* a, const Rest* b, const Rest* c,
                       Out* __restrict out, std::int64_t count,
                       Function function) {
#if defined(__clang__)
  // Unrolling would multiply the compile time, and memory sets the pace.
#pragma clang loop interleave_count(1) unroll(disable)
#endif
  for (std::int64_t i = 0; i < count; ++i) out[i] = function(a[i], b[i], c[i]);
}

// Stores function(a, b, c) for each element of `chunk`. The first operand has
// the type First, and the others Rest.
template <typename First, typename Rest = First, typename Function>
void Map(Isa isa, const Chunk& chunk, Function function) {
  using Out = decltype(function(First{}, Rest{}, Rest{}));
  Dispatch(isa, [&chunk, function]() MXREF_KERNEL {
    Loop(reinterpret_cast<const First*>(chunk.operands[0]),
         reinterpret_cast<const Rest*>(chunk.operands[1]),
         reinterpret_cast<const Rest*>(chunk.operands[2]),
         reinterpret_cast<Out*>(chunk.result), chunk.count, function);
  });
}

// Family::Run<op>, if `op` is among kOps. Otherwise null.
template <typename Family, Elementwise... kOps>
Kernel FindKernel(Elementwise op) {
  static constexpr Elementwise kListed[] = {kOps...};
  static constexpr Kernel kKernels[] = {Family::template Run<kOps>...};
  for (std::size_t i = 0; i < sizeof...(kOps); ++i) {
    if (kListed[i] == op) return kKernels[i];
  }
  return nullptr;
}

// choose(T{}) for the unsigned T of `bytes` bytes. Null if there is none.
template <typename Choose>
Kernel ChooseByWidth(int bytes, Choose choose) {
  if (bytes == 1) return choose(std::uint8_t{});
  if (bytes == 2) return choose(std::uint16_t{});
  if (bytes == 4) return choose(std::uint32_t{});
  return bytes == 8 ? choose(std::uint64_t{}) : nullptr;
}

template <Elementwise kOp, typename T>
MXREF_INLINE std::uint8_t Compare(T a, T b) {
  using enum Elementwise;
  if constexpr (kOp == kEqual) return a == b;
  if constexpr (kOp == kNotEqual) return a != b;
  if constexpr (kOp == kLess) return a < b;
  if constexpr (kOp == kLessEqual) return a <= b;
  if constexpr (kOp == kGreater) return a > b;
  if constexpr (kOp == kGreaterEqual) return a >= b;
  return !(a <= b) & !(a > b);
}

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_LOOP_H_

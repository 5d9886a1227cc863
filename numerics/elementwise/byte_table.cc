// Ops on one or two floats of one byte, as a table of every result.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/table_cache.h"

namespace mxref::elementwise {
namespace {

constexpr int kCodes = 256;

// The result for the codes a and b is at a + kCodes b.
class ByteTable {
 public:
  ByteTable(const Application& call, Kernel kernel) {
    const int rows = call.arity == 2 ? kCodes : 1;
    results_.resize(rows * kCodes);
    std::byte first[kCodes];
    std::byte second[kCodes];
    for (int a = 0; a < kCodes; ++a) first[a] = static_cast<std::byte>(a);
    const DefaultFloatEnvironment environment;
    for (int b = 0; b < rows; ++b) {
      std::ranges::fill(second, static_cast<std::byte>(b));
      kernel(call, {{first, call.arity == 2 ? second : first, first},
                    reinterpret_cast<std::byte*>(&results_[kCodes * b]),
                    kCodes});
    }
  }

  std::int64_t bytes() const { return std::ssize(results_); }
  const std::uint8_t* results() const { return results_.data(); }

 private:
  std::vector<std::uint8_t> results_;
};

// Loading bytes into the lanes of a vector takes half the time of gathers on
// AMD's CPUs.
void LookUpKernel(const Application& call, const Chunk& chunk) {
  using Bytes = std::uint8_t __attribute__((vector_size(16)));
  constexpr int kWidth = sizeof(Bytes);
  const std::uint8_t* const results = call.results;
  const std::uint16_t row = call.arity == 2 ? kCodes : 0;
  const auto* a = reinterpret_cast<const std::uint8_t*>(chunk.operands[0]);
  const auto* b = reinterpret_cast<const std::uint8_t*>(chunk.operands[1]);
  auto* const out = reinterpret_cast<std::uint8_t*>(chunk.result);
  Dispatch(call.isa, [=, count = chunk.count]() MXREF_KERNEL {
    alignas(64) std::uint16_t places[kChunkSize];
    for (std::int64_t i = 0; i < count; ++i) places[i] = a[i] + row * b[i];
    std::int64_t i = 0;
    for (; i + kWidth <= count; i += kWidth) {
      // Loads are scarcer than shifts, so each takes four places.
      std::uint64_t words[kWidth / 4];
      std::memcpy(words, places + i, sizeof words);
      Bytes found = {};
#pragma GCC unroll 16
      for (int k = 0; k < kWidth; ++k) {
        found[k] = results[words[k / 4] >> (k % 4 * 16) & 0xffff];
      }
      std::memcpy(out + i, &found, sizeof found);
    }
    for (; i < count; ++i) out[i] = results[places[i]];
  });
}

}  // namespace

Kernel Tabulate(Application& call, Kernel kernel) {
  // Math functions are too slow to compute at codes that nobody asks for.
  if (call.operands[0].bytes() != 1 || call.arity > 2 ||
      (IsMathFunction(call.op) && call.op != Elementwise::kSqrt)) {
    return kernel;
  }
  // Filling the table must cost little beside the call, or little at all.
  const std::int64_t entries = call.arity == 2 ? kCodes * kCodes : kCodes;
  if (call.size < (kernel == PlainKernel ? entries : entries / 64))
    return kernel;
  const ByteTable* const table = FindTable<ByteTable>(call, kernel);
  if (table == nullptr) return kernel;
  call.results = table->results();
  return LookUpKernel;
}

}  // namespace mxref::elementwise

// How a bulk operation uses the CPU. No result bit depends on it.

#ifndef MXREF_NUMERICS_EXECUTION_H_
#define MXREF_NUMERICS_EXECUTION_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "mxref/numerics/status.h"

namespace mxref {

enum class Isa : std::uint8_t {
  kPortable,
  kAvx2,    // With FMA, F16C, BMI2 and LZCNT.
  kAvx512,  // With BW, CD, DQ, VL and VNNI.
  kNeon,    // Arm's, with the dot products of bytes.
  kAmx,     // kAvx512, with Intel's tiles of bytes and bf16.
};

constexpr bool HasAvx512(Isa isa) {
  return isa == Isa::kAvx512 || isa == Isa::kAmx;
}

// What this CPU can run, slowest first.
std::vector<Isa> SupportedIsas();
Isa BestIsa();

// "portable", "avx2", "avx512", "amx" or "neon".
std::string_view IsaName(Isa isa);
// Fails for an instruction set that this CPU lacks.
absl::StatusOr<Isa> ParseIsa(std::string_view name);

struct Execution {
  int threads = 0;      // 0: one for each core that the process may use.
  Isa isa = BestIsa();  // One of SupportedIsas().

  int thread_count() const;
};

// Calls body(begin, end) on disjoint ranges that cover [0, count), on several
// threads. Each range starts at a multiple of `grain`. The body runs in the
// default floating-point environment, whatever the caller's is. A call made
// while the threads are busy, as a nested one is, runs on its caller's thread.
void ParallelFor(
    const Execution& execution, std::int64_t count, std::int64_t grain,
    absl::FunctionRef<void(std::int64_t begin, std::int64_t end)> body);

// The same for a body that can fail. Returns the error of the earliest range.
absl::Status TryParallelFor(
    const Execution& execution, std::int64_t count, std::int64_t grain,
    absl::FunctionRef<absl::Status(std::int64_t begin, std::int64_t end)> body);

// While it lives, this thread rounds to nearest even, keeps subnormals and
// traps nothing. Code that does host arithmetic outside ParallelFor needs one.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment();
  ~DefaultFloatEnvironment();
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_EXECUTION_H_

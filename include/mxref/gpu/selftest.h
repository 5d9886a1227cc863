// Finds out which of mxref's policies and chip models a card matches.
//
//   MXREF_ASSIGN_OR_RETURN(const std::vector<gpu::Finding> findings,
//                          gpu::SelfTest(card));

#ifndef MXREF_GPU_SELFTEST_H_
#define MXREF_GPU_SELFTEST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "mxref/gpu/device.h"
#include "mxref/numerics/execution.h"

namespace mxref::gpu {

struct SelfTestOptions {
  // The least number of dot products for each matrix instruction.
  std::int64_t dots = 400'000;
  std::uint64_t seed = 1;
  Execution execution = {};  // For the CPU's side of each comparison.
};

// One sweep, compared with the CPU.
struct Finding {
  std::string group;    // "conversion", "math" or "matrix".
  std::string subject;  // "bf16 to f8E4M3FN".
  std::string how;      // The placement, and the instruction.
  std::int64_t cases = 0;
  std::int64_t mismatches = 0;
  // A math library may misround. Everything else must match.
  bool ok = true;
  // The policies that the raw instruction matches, the inputs that the library
  // misrounds, or the chips whose models match.
  std::string remark = {};
};

absl::StatusOr<std::vector<Finding>> SelfTest(
    const Device& device, const SelfTestOptions& options = {});

}  // namespace mxref::gpu

#endif  // MXREF_GPU_SELFTEST_H_

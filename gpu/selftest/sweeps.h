// What the sweeps of SelfTest share.

#ifndef MXREF_GPU_SELFTEST_SWEEPS_H_
#define MXREF_GPU_SELFTEST_SWEEPS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "mxref/gpu/backend.h"
#include "mxref/gpu/selftest.h"

namespace mxref::gpu {

// Where two float tensors of one type differ. Any NaN equals any NaN.
std::vector<std::int64_t> Differences(const Tensor& a, const Tensor& b);

// How the backend ran its latest op: "native cvt".
std::string LatestPlacement(const GpuBackend& backend);

absl::Status SweepMatrixUnits(const Device& device,
                              const SelfTestOptions& options,
                              std::vector<Finding>& findings);

}  // namespace mxref::gpu

#endif  // MXREF_GPU_SELFTEST_SWEEPS_H_

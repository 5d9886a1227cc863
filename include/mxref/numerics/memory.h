// The memory that tensors live in, and the limit on it.

#ifndef MXREF_NUMERICS_MEMORY_H_
#define MXREF_NUMERICS_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "mxref/numerics/status.h"

namespace mxref {

// The most that all live allocations of this process may take together. It
// starts at three quarters of physical memory.
std::int64_t MemoryLimit();
void SetMemoryLimit(std::int64_t bytes);

// What live allocations take now, and the most they took since the last call of
// ResetPeakMemory.
std::int64_t LiveMemory();
std::int64_t PeakMemory();
void ResetPeakMemory();

struct ReleaseMemory {
  std::int64_t bytes = 0;   // That count against the limit.
  std::int64_t mapped = 0;  // Of pages that the system gave directly.
  std::int64_t kept = 0;    // Likewise, but they may serve a later request.
  void operator()(std::byte* data) const;
};
using Allocation = std::unique_ptr<std::byte, ReleaseMemory>;

// Uninitialised memory, counted against the limit. Blocks of 256 bytes or more
// are aligned to 64.
absl::StatusOr<Allocation> AllocateMemory(std::int64_t bytes);
// Addresses that read as zeros, and cost nothing. Commit them before writing.
absl::StatusOr<Allocation> ReserveMemory(std::int64_t bytes);
absl::Status CommitMemory(Allocation& reserved, std::int64_t bytes);

// "1.5 GiB".
std::string ByteSizeToString(std::int64_t bytes);

// Takes "4096", "512M", "1.5GB" or "2GiB". Every unit is a power of 1024.
absl::StatusOr<std::int64_t> ParseByteSize(std::string_view text);

}  // namespace mxref

#endif  // MXREF_NUMERICS_MEMORY_H_

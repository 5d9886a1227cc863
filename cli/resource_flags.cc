#include "cli/resource_flags.h"

#include <cstdint>

#include "mxref/numerics/memory.h"

namespace mxref::cli {

void ResourceFlags::Declare(Flags& flags) {
  flags.Option(
      "--threads", "N", &threads_,
      "Threads to use (default: all cores); results never depend on it");
  flags.Option("--max-memory", "SIZE", &max_memory_,
               "Limit on tensor memory, as in 512M (default: 3/4 of RAM)");
  flags.Option("--isa", "NAME", &isa_,
               "portable, avx2, avx512, amx or neon (default: the CPU's best)");
}

absl::StatusOr<Execution> ResourceFlags::Apply() const {
  constexpr std::int64_t kMaxThreads = 1024;
  Execution execution;
  if (threads_) {
    if (*threads_ < 1 || *threads_ > kMaxThreads) {
      return Invalid("--threads takes 1 to %d, not %d", kMaxThreads, *threads_);
    }
    execution.threads = static_cast<int>(*threads_);
  }
  if (isa_) {
    MXREF_ASSIGN_OR_RETURN(execution.isa, ParseIsa(*isa_));
  }
  if (max_memory_) {
    const absl::StatusOr<std::int64_t> bytes = ParseByteSize(*max_memory_);
    if (!bytes.ok()) return WithContext(bytes.status(), "--max-memory");
    SetMemoryLimit(*bytes);
  }
  return execution;
}

}  // namespace mxref::cli

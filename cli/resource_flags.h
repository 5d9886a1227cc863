// The flags that say how much of the machine a command may use.

#ifndef MXREF_CLI_RESOURCE_FLAGS_H_
#define MXREF_CLI_RESOURCE_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "cli/command.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/status.h"

namespace mxref::cli {

class ResourceFlags {
 public:
  void Declare(Flags& flags);
  // Sets the process's memory limit, and returns the rest.
  absl::StatusOr<Execution> Apply() const;

 private:
  std::optional<std::int64_t> threads_;
  std::optional<std::string> max_memory_;
  std::optional<std::string> isa_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_RESOURCE_FLAGS_H_

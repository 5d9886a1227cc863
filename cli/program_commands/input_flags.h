// The flags that give a program its inputs: files, or a seed.

#ifndef MXREF_CLI_PROGRAM_COMMANDS_INPUT_FLAGS_H_
#define MXREF_CLI_PROGRAM_COMMANDS_INPUT_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/read_flags.h"
#include "mxref/workflows/program_files.h"

namespace mxref::cli {

class InputFlags {
 public:
  void Declare(Flags& flags);

  absl::StatusOr<std::vector<Tensor>> Inputs(const Program& program,
                                             const Execution& execution) const;
  // For reading other files in the same way.
  absl::StatusOr<PortReadOptions> Options(const Execution& execution) const;

 private:
  std::vector<std::string> sources_;
  std::optional<std::int64_t> seed_;
  std::optional<std::int64_t> dynamic_size_;
  ReadFlags read_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_PROGRAM_COMMANDS_INPUT_FLAGS_H_

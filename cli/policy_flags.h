// The flag that replaces parts of the golden semantics.

#ifndef MXREF_CLI_POLICY_FLAGS_H_
#define MXREF_CLI_POLICY_FLAGS_H_

#include <string>
#include <vector>

#include "cli/command.h"
#include "mxref/numerics/semantics.h"
#include "mxref/numerics/status.h"

namespace mxref::cli {

class PolicyFlags {
 public:
  void Declare(Flags& flags);
  absl::StatusOr<Semantics> Apply() const;

  // Each KEY=VALUE, as the user typed it.
  const std::vector<std::string>& settings() const { return settings_; }

 private:
  std::vector<std::string> settings_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_POLICY_FLAGS_H_

// The flags that say whose arithmetic a contraction follows.

#ifndef MXREF_CLI_TARGET_FLAGS_H_
#define MXREF_CLI_TARGET_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.h"
#include "mxref/numerics/status.h"
#include "mxref/numerics/target.h"

namespace mxref::cli {

class TargetFlags {
 public:
  void Declare(Flags& flags);
  // `default_name` stands for --target where that is absent.
  absl::StatusOr<Target> Resolve(std::string_view default_name = "exact") const;

 private:
  std::optional<std::string> name_;
  bool tf32_ = false;
  std::optional<std::int64_t> slice_k_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_TARGET_FLAGS_H_

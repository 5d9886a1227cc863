// The flags that supply what a tensor file does not say.

#ifndef MXREF_CLI_READ_FLAGS_H_
#define MXREF_CLI_READ_FLAGS_H_

#include <optional>
#include <string>

#include "cli/command.h"
#include "mxref/io/read.h"

namespace mxref::cli {

class ReadFlags {
 public:
  // All of them: --type and --shape, and those below.
  void Declare(Flags& flags);
  // --round, --key, --format, --high-nibble-first and --decimal-comma: enough
  // for a command whose program gives the types and shapes.
  void DeclareWithoutType(Flags& flags);

  absl::StatusOr<ReadOptions> Options(const Execution& execution = {}) const;
  const std::optional<std::string>& key() const { return key_; }
  absl::StatusOr<std::optional<FileFormat>> Format() const;

  absl::StatusOr<TensorFile> Open(const std::string& path) const;
  // The file's only tensor, or the one that --key names.
  absl::StatusOr<Tensor> Read(const std::string& path,
                              const Execution& execution = {}) const;

 private:
  std::optional<std::string> type_;
  std::optional<std::string> shape_;
  std::optional<std::string> key_;
  std::optional<std::string> format_;
  bool round_ = false;
  bool high_nibble_first_ = false;
  bool decimal_comma_ = false;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_READ_FLAGS_H_

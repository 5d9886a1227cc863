// The flags that `convert` and `quantize` share.

#ifndef MXREF_CLI_TRANSCODE_FLAGS_H_
#define MXREF_CLI_TRANSCODE_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/read_flags.h"
#include "cli/resource_flags.h"
#include "mxref/io/transcode.h"

namespace mxref::cli {

class TranscodeFlags {
 public:
  void Declare(Flags& flags);
  // `progress` must outlive the result.
  absl::StatusOr<TranscodeOptions> Apply(ProgressBar& progress) const;
  absl::StatusOr<TensorFile> Open(const std::string& path) const {
    return read_.Open(path);
  }

 private:
  std::vector<std::string> skip_;
  std::optional<std::string> pack_;
  std::optional<std::string> output_format_;
  ReadFlags read_;
  ResourceFlags resources_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_TRANSCODE_FLAGS_H_

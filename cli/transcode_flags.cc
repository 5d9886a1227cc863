#include "cli/transcode_flags.h"

#include <cstdint>

namespace mxref::cli {

void TranscodeFlags::Declare(Flags& flags) {
  flags.Option(
      "--skip", "PATTERN", &skip_,
      "Copy the tensors whose names match, as in '*.bias'; repeatable");
  flags.Option("--pack", "ORDER", &pack_,
               "Store 4-bit or 6-bit elements as packed bytes, with the first "
               "at the low or the high end");
  flags.Option("--output-format", "NAME", &output_format_,
               "npy, npz, safetensors, raw, packed, text or hex (default: by "
               "extension)");
  read_.Declare(flags);
  resources_.Declare(flags);
}

absl::StatusOr<TranscodeOptions> TranscodeFlags::Apply(
    ProgressBar& progress) const {
  TranscodeOptions options = {
      .key = read_.key(),
      .skip = skip_,
      .progress = [&progress](std::int64_t done, std::int64_t total) {
        progress.Update(done, total);
      }};
  MXREF_ASSIGN_OR_RETURN(const Execution execution, resources_.Apply());
  MXREF_ASSIGN_OR_RETURN(options.read, read_.Options(execution));
  if (pack_) {
    if (pack_ != "low" && pack_ != "high") {
      return Invalid("--pack takes low or high, not '%s'", *pack_);
    }
    options.pack =
        pack_ == "low" ? PackOrder::kLowFirst : PackOrder::kHighFirst;
  }
  if (output_format_) {
    MXREF_ASSIGN_OR_RETURN(options.output_format,
                           ParseFileFormat(*output_format_));
  }
  return options;
}

}  // namespace mxref::cli

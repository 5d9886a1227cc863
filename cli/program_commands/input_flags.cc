#include "cli/program_commands/input_flags.h"

#include "mxref/workflows/inputs.h"

namespace mxref::cli {

void InputFlags::Declare(Flags& flags) {
  flags.Option("-i,--input", "FILE", &sources_,
               "One for each argument, in order (FILE, FILE:KEY, or a scalar's "
               "value), or one container of them all");
  flags.Option("--seed", "N", &seed_, "Make up the inputs from this seed");
  flags.Option("--dynamic-size", "N", &dynamic_size_,
               "With --seed: the size of each '?' in the signature");
  read_.DeclareWithoutType(flags);
}

absl::StatusOr<PortReadOptions> InputFlags::Options(
    const Execution& execution) const {
  PortReadOptions options{.key = read_.key(), .on_warning = Warn};
  MXREF_ASSIGN_OR_RETURN(options.read, read_.Options(execution));
  MXREF_ASSIGN_OR_RETURN(options.format, read_.Format());
  return options;
}

absl::StatusOr<std::vector<Tensor>> InputFlags::Inputs(
    const Program& program, const Execution& execution) const {
  if (seed_) {
    if (!sources_.empty()) return Invalid("give either -i or --seed, not both");
    return MakeInputs(program, {.seed = static_cast<std::uint64_t>(*seed_),
                                .dynamic_size = dynamic_size_,
                                .execution = execution});
  }
  MXREF_ASSIGN_OR_RETURN(const PortReadOptions options, Options(execution));
  absl::StatusOr<std::vector<Tensor>> inputs =
      ReadPorts(program.arguments(), sources_, options);
  if (inputs.ok()) return inputs;
  return Invalid("%s: %s%s", program.file_name(), inputs.status().message(),
                 sources_.empty() ? "; use -i FILE for each, or --seed N" : "");
}

}  // namespace mxref::cli

#include "cli/target_flags.h"

#include <string_view>

namespace mxref::cli {

void TargetFlags::Declare(Flags& flags) {
  flags.Option("--target", "NAME", &name_,
               "The chip whose matrix products to predict, as in h100 "
               "(default: exact; see 'mxref targets')");
  flags.Switch("--tf32", &tf32_, "Let the chip multiply f32 operands as tf32");
  flags.Option("--slice-k", "N", &slice_k_,
               "Sum K in slices of N and add those in f32, as split-K and "
               "promoted accumulation do (default: one chain)");
}

absl::StatusOr<Target> TargetFlags::Resolve(
    std::string_view default_name) const {
  if (slice_k_ && *slice_k_ < 1) {
    return Invalid("--slice-k takes a positive number, not %d", *slice_k_);
  }
  MXREF_ASSIGN_OR_RETURN(Target target,
                         Target::Named(name_ ? *name_ : default_name));
  if (!target.chip && (tf32_ || slice_k_)) {
    return Invalid("%s needs a chip, as in --target h100",
                   tf32_ ? "--tf32" : "--slice-k");
  }
  target.tf32 = tf32_;
  target.slice_k = slice_k_.value_or(0);
  MXREF_RETURN_IF_ERROR(target.Check());
  return target;
}

}  // namespace mxref::cli

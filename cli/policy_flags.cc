#include "cli/policy_flags.h"

namespace mxref::cli {

void PolicyFlags::Declare(Flags& flags) {
  flags.Option("--policy", "KEY=VALUE", &settings_,
               "Depart from the golden rule, as in overflow=saturate or "
               "like=cuda; repeatable ('mxref formats' lists them)");
}

absl::StatusOr<Semantics> PolicyFlags::Apply() const {
  absl::StatusOr<Semantics> semantics = Semantics::Parse(settings_);
  if (!semantics.ok()) return WithContext(semantics.status(), "--policy");
  return semantics;
}

}  // namespace mxref::cli

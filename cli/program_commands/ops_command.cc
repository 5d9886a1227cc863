// `mxref ops`: what the interpreter evaluates, from its own table.

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/json.h"
#include "mxref/interpreter/program.h"

namespace mxref::cli {
namespace {

// Op names without their dialect, by dialect and family.
using Groups =
    std::map<std::string, std::map<std::string, std::vector<std::string>>>;

Groups GroupOps() {
  Groups groups;
  for (const OpInfo& op : SupportedOps()) {
    const std::size_t dot = op.name.find('.');
    groups[op.name.substr(0, dot)][op.family].push_back(
        op.name.substr(dot + 1));
  }
  return groups;
}

void PrintText() {
  for (const auto& [dialect, families] : GroupOps()) {
    absl::PrintF("%s\n", dialect);
    for (const auto& [family, names] : families) {
      absl::PrintF("  %s: %s\n", family, absl::StrJoin(names, " "));
    }
  }
}

void PrintMarkdown() {
  absl::PrintF(
      "# Supported ops\n\nThis page is the output of `mxref ops --markdown`. "
      "HLO opcodes run as their StableHLO twins, or as the `xla` ops.\n\n"
      "| Dialect | Family | Ops |\n|---|---|---|\n");
  for (const auto& [dialect, families] : GroupOps()) {
    for (const auto& [family, names] : families) {
      absl::PrintF("| %s | %s | `%s` |\n", dialect, family,
                   absl::StrJoin(names, "`, `"));
    }
  }
}

class OpsCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", &json_, "Print one JSON object");
    flags.Switch("--markdown", &markdown_, "Print the manual's coverage page");
  }

  absl::StatusOr<Outcome> Run() override {
    if (json_) {
      Json ops = Json::array();
      for (const OpInfo& op : SupportedOps()) {
        ops.push_back({{"name", op.name}, {"family", op.family}});
      }
      PrintJson({{"ops", ops}});
    } else if (markdown_) {
      PrintMarkdown();
    } else {
      PrintText();
    }
    return Outcome::kAgrees;
  }

 private:
  bool json_ = false;
  bool markdown_ = false;
};

const bool kRegistered =
    RegisterCommand<OpsCommand>("ops", "List the ops that programs may use");

}  // namespace
}  // namespace mxref::cli

// mxref targets: the chips that --target can predict, and the evidence for
// each.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/json.h"
#include "mxref/numerics/target.h"

namespace mxref::cli {
namespace {

constexpr std::string_view kExact = "The exact sum, rounded once (the default)";
constexpr std::string_view kLegend = R"(
N products make one step, and each term keeps F bits below the largest exponent.
Integer products are exact on every target.

  own-captures        equals results captured on the chip, hard inputs included
  published-captures  equals results that others captured, on ordinary inputs
  literature-only     follows a published model; never compared with the chip
  assumed             follows a similar instruction; never compared with the chip
)";

std::vector<std::string> InputNames(const Instruction& instruction) {
  std::vector<std::string> names;
  names.reserve(instruction.inputs.size());
  for (const FloatFormat& format : instruction.inputs) {
    names.push_back(ElementType(format).name());
  }
  return names;
}

std::vector<std::string> AccumulatorNames(const Instruction& instruction) {
  if (instruction.inputs.front() == kF64) return {"f64"};
  if (instruction.has_f16_accumulator) return {"f32", "f16"};
  return {"f32"};
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json ToJson(const Instruction& instruction) {
  Json row;
  row["name"] = instruction.name;
  row["inputs"] = InputNames(instruction);
  row["scale"] = nullptr;
  if (instruction.scaling) {
    row["scale"]["type"] = ElementType(instruction.scaling->format).name();
    row["scale"]["block"] = instruction.scaling->block;
  }
  row["accumulators"] = AccumulatorNames(instruction);
  row["rule"] = SumRuleName(instruction.rule);
  row["products"] = instruction.products;
  row["fraction_bits"] =
      instruction.fraction_bits > 0 ? Json(instruction.fraction_bits) : Json();
  row["result_bits"] = instruction.inputs.front() == kF64
                           ? kF64.mantissa_bits
                           : instruction.result_bits;
  row["min_exponent"] = OrNull(instruction.min_exponent);
  row["f16_min_exponent"] = OrNull(instruction.f16_min_exponent);
  row["evidence"] = EvidenceName(instruction.evidence);
  row["checked"] = instruction.evidence >= Evidence::kPublishedCaptures;
  return row;
}

void PrintAsJson(std::span<const Chip> chips) {
  Json json;
  for (const Chip& chip : chips) {
    Json entry;
    entry["name"] = chip.name;
    entry["description"] = chip.description;
    entry["instructions"] = Json::array();
    for (const Instruction& instruction : chip.instructions) {
      entry["instructions"].push_back(ToJson(instruction));
    }
    json["targets"].push_back(entry);
  }
  PrintJson(json);
}

void PrintChip(const Chip& chip) {
  constexpr char kLine[] = "  %-9s %-8s %-15s %2s %2s  %-19s %s\n";
  absl::PrintF("%s: %s\n", chip.name, chip.description);
  if (chip.instructions.empty()) return;
  absl::PrintF(kLine, "", "SUMS IN", "RULE", "N", "F", "EVIDENCE", "INPUTS");
  for (const Instruction& row : chip.instructions) {
    std::string inputs = absl::StrJoin(InputNames(row), ", ");
    if (row.scaling) {
      absl::StrAppendFormat(&inputs, "; one %s per %d",
                            ElementType(row.scaling->format).name(),
                            row.scaling->block);
    }
    absl::PrintF(
        kLine, row.name, absl::StrJoin(AccumulatorNames(row), ","),
        SumRuleName(row.rule), std::to_string(row.products),
        row.fraction_bits > 0 ? std::to_string(row.fraction_bits) : "-",
        EvidenceName(row.evidence), inputs);
  }
}

class Targets : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Positional("NAME", &name_, "Show only this target");
    flags.Switch("--json", &json_, "Print one JSON object");
    flags.Examples("  mxref targets\n  mxref targets h100 --json");
  }

  absl::StatusOr<Outcome> Run() override {
    std::vector<Chip> chips = {{"exact", std::string(kExact)}};
    if (name_) {
      MXREF_ASSIGN_OR_RETURN(const Target target, Target::Named(*name_));
      if (target.chip) chips = {*target.chip};
    } else {
      chips.insert(chips.end(), BuiltInChips().begin(), BuiltInChips().end());
    }
    if (json_) {
      PrintAsJson(chips);
      return Outcome::kAgrees;
    }
    for (const Chip& chip : chips) {
      if (&chip != &chips.front()) absl::PrintF("\n");
      PrintChip(chip);
    }
    absl::PrintF("%s", kLegend);
    return Outcome::kAgrees;
  }

 private:
  std::optional<std::string> name_;
  bool json_ = false;
};

const bool kRegistered = RegisterCommand<Targets>(
    "targets", "List the chips that --target can predict");

}  // namespace
}  // namespace mxref::cli

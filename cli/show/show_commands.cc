// mxref show, mxref formats

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <system_error>

#include "cli/command.h"
#include "cli/policy_flags.h"
#include "cli/read_flags.h"
#include "cli/resource_flags.h"
#include "cli/show/views.h"
#include "mxref/numerics/float_text.h"

namespace mxref::cli {
namespace {

absl::StatusOr<FloatFormat> FormatOf(ElementType type) {
  if (type.is_float()) return type.format();
  return Invalid("%s is not a float type; 'mxref formats' lists those",
                 type.name());
}

class ShowCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Positional("WHAT", &subject_,
                     "A tensor file, a float type, a number, or with --type a "
                     "code such as 0x7e");
    flags.Switch("--bits", &bits_,
                 "Print a tensor's bit patterns, not its values");
    flags.Switch("--all", &all_, "Print every element of a large tensor");
    read_.Declare(flags);
    policy_.Declare(flags);
    resources_.Declare(flags);
    flags.Switch("--json", &json_, "Print JSON");
    flags.Examples(
        "  mxref show 0.3 --type f4E2M1FN\n"
        "  mxref show 0x7e --type f8E4M3FN\n"
        "  mxref show f8E5M2\n"
        "  mxref show model.safetensors --key wte.weight");
  }

  absl::StatusOr<Outcome> Run() override {
    MXREF_ASSIGN_OR_RETURN(const Execution execution, resources_.Apply());
    MXREF_ASSIGN_OR_RETURN(const ReadOptions options, read_.Options(execution));
    MXREF_ASSIGN_OR_RETURN(const Semantics semantics, policy_.Apply());
    const absl::StatusOr<ElementType> type = ElementType::Parse(subject_);
    std::error_code error;
    if (const std::optional<Unrounded> value = ParseUnrounded(subject_)) {
      MXREF_RETURN_IF_ERROR(Number({*value, semantics}, options.type));
    } else if (type.ok()) {
      MXREF_ASSIGN_OR_RETURN(const FloatFormat format, FormatOf(*type));
      ShowFormat(format, json_);
    } else if (subject_ == "-" ||
               subject_.find_first_of("./") != std::string::npos ||
               std::filesystem::exists(subject_, error)) {
      MXREF_RETURN_IF_ERROR(File(options));
    } else {
      return WithContext(type.status(), "not a file, a number or a type");
    }
    return Outcome::kAgrees;
  }

 private:
  // A hexadecimal number with no point and no exponent is a bit pattern.
  bool IsCode() const {
    return (subject_.starts_with("0x") || subject_.starts_with("0X")) &&
           subject_.find_first_of(".pP") == std::string::npos;
  }

  absl::Status Number(NumberQuery query,
                      const std::optional<ElementType>& type) const {
    if (!type) {
      if (IsCode())
        return Invalid("the bit pattern %s needs a --type", subject_);
      ShowNumberInEachFormat(query, json_);
      return absl::OkStatus();
    }
    MXREF_ASSIGN_OR_RETURN(const FloatFormat format, FormatOf(*type));
    if (IsCode()) {
      std::uint64_t code = 0;
      const char* text = subject_.data();
      if (std::from_chars(text + 2, text + subject_.size(), code, 16).ec !=
              std::errc() ||
          code > LowBits(format.bits())) {
        return Invalid("%s has more than the %d bits of %s", subject_,
                       format.bits(), type->name());
      }
      query.value = Decode(format, code);
    }
    ShowNumber(query, format, json_);
    return absl::OkStatus();
  }

  absl::Status File(const ReadOptions& options) const {
    MXREF_ASSIGN_OR_RETURN(const TensorFile file, read_.Open(subject_));
    if (!read_.key() && file.entries().size() != 1) {
      ShowContainer(file, json_);
      return absl::OkStatus();
    }
    MXREF_ASSIGN_OR_RETURN(const TensorEntry* entry, file.Select(read_.key()));
    MXREF_ASSIGN_OR_RETURN(const Tensor tensor, file.Read(*entry, options));
    PrintOptions print = {.codes = bits_};
    if (all_) print.max_elements = std::numeric_limits<std::int64_t>::max();
    ShowTensor(tensor, print, options.execution, json_);
    return absl::OkStatus();
  }

  std::string subject_;
  bool bits_ = false;
  bool all_ = false;
  bool json_ = false;
  ReadFlags read_;
  PolicyFlags policy_;
  ResourceFlags resources_;
};

class FormatsCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", &json_, "Print JSON");
  }

  absl::StatusOr<Outcome> Run() override {
    ShowFormats(json_);
    return Outcome::kAgrees;
  }

 private:
  bool json_ = false;
};

const bool kRegistered =
    RegisterCommand<ShowCommand>(
        "show", "Look at a tensor file, a number or a format") &&
    RegisterCommand<FormatsCommand>(
        "formats", "List the formats, block formats and policies");

}  // namespace
}  // namespace mxref::cli

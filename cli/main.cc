// Parses the command line, runs one command, and sets the exit code.

#include "mxref/cli/internal/main.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/command.h"
#include "mxref/io/input_guard.h"
#include "mxref/numerics/status.h"

namespace mxref::cli {
namespace {

constexpr int kErrorExitCode = 2;

std::vector<CommandEntry>& Commands() {
  static std::vector<CommandEntry> commands;
  return commands;
}

class ParserFlags : public Flags {
 public:
  explicit ParserFlags(CLI::App& app) : app_(app) {}

  void Positional(const std::string& name, Destination destination,
                  const std::string& help) override {
    Add(name, destination, help)
        ->type_name("")
        ->required(
            !std::holds_alternative<std::optional<std::string>*>(destination));
  }
  void Option(const std::string& names, const std::string& value_name,
              Destination destination, const std::string& help) override {
    Add(names, destination, help)
        ->type_name(value_name)
        ->allow_extra_args(false);
  }
  void Switch(const std::string& names, bool* destination,
              const std::string& help) override {
    app_.add_flag(names, *destination, help);
  }
  void Examples(const std::string& text) override {
    app_.footer("Examples:\n" + text);
  }

 private:
  CLI::Option* Add(const std::string& names, Destination destination,
                   const std::string& help) {
    return std::visit(
        [&](auto* value) { return app_.add_option(names, *value, help); },
        destination);
  }

  CLI::App& app_;
};

int Fail(std::string_view message) {
  absl::FPrintF(stderr, "mxref: error: %s\n", message);
  return kErrorExitCode;
}

int ParseAndRun(int argc, const char* const* argv) {
  CLI::App app(
      "What the right answer of a low-precision kernel is, what a GPU will "
      "answer, and why yours differs.",
      "mxref");
  app.set_version_flag("--version", "mxref " MXREF_VERSION);
  app.footer(
      "Exit codes: 0 done and everything agrees, 1 the numbers disagree, 2 bad "
      "usage or input.\n'mxref COMMAND --help' describes a command.");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(28);

  std::ranges::sort(Commands(), {}, &CommandEntry::name);
  std::vector<std::unique_ptr<Command>> commands;
  std::vector<const CLI::App*> parsers;
  for (const CommandEntry& entry : Commands()) {
    CLI::App* parser =
        app.add_subcommand(std::string(entry.name), std::string(entry.summary));
    parsers.push_back(parser);
    commands.push_back(entry.make());
    // Declaring every command's flags would slow each short run.
    if (std::count(argv, argv + argc, entry.name) == 0) continue;
    ParserFlags flags(*parser->footer(""));
    commands.back()->Declare(flags);
  }

  if (argc > 1 && argv[1][0] != '-' &&
      std::ranges::count(Commands(), std::string_view(argv[1]),
                         &CommandEntry::name) == 0) {
    return Fail(
        absl::StrFormat("there is no command '%s' (see --help)", argv[1]));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Fail(absl::StrFormat("%s (see --help)", error.what()));
  }

  const auto chosen = std::ranges::find_if(parsers, &CLI::App::parsed);
  if (chosen == parsers.end()) {
    absl::FPrintF(stderr, "%s", app.help());
    return kErrorExitCode;
  }
  const InputGuard guard;
  const absl::StatusOr<Outcome> outcome =
      commands[chosen - parsers.begin()]->Run();
  if (!outcome.ok()) return Fail(std::string(outcome.status().message()));
  return static_cast<int>(*outcome);
}

}  // namespace

bool RegisterCommand(const CommandEntry& entry) noexcept {
  Commands().push_back(entry);
  return true;
}

void Warn(std::string_view message) {
  absl::FPrintF(stderr, "mxref: warning: %s\n", message);
}

int Main(int argc, const char* const* argv) {
  try {
    std::clearerr(stdout);
    const int code = ParseAndRun(argc, argv);
    // A long text is written at once, and leaves nothing to flush.
    const bool printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return printed ? code : Fail("cannot write to standard output");
  } catch (const std::exception& error) {
    return Fail(error.what());
  }
}

}  // namespace mxref::cli

int main(int argc, char** argv) { return mxref::cli::Main(argc, argv); }

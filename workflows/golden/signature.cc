#include "workflows/golden/signature.h"

#include <algorithm>

namespace mxref::golden {
namespace {

constexpr std::string_view kSpaces = " \t\n";

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Up to the first of `stops` outside brackets, strings and comments.
  std::string Until(std::string_view stops) {
    std::size_t end = 0;
    for (int depth = 0; end < rest_.size(); ++end) {
      const char c = rest_[end];
      if (depth == 0 && Has(stops, c)) break;
      if (c == '"') {
        for (++end; end < rest_.size() && rest_[end] != '"'; ++end) {
          if (rest_[end] == '\\') ++end;
        }
      } else if (rest_.substr(end).starts_with("//")) {
        end = std::min(rest_.find('\n', end), rest_.size());
      } else if (rest_.substr(end).starts_with("->")) {
        ++end;
      } else {
        depth += Has("([{<", c) - Has(")]}>", c);
      }
    }
    const std::string text(rest_.substr(0, end));
    rest_.remove_prefix(text.size());
    return text;
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string Type() {
    SkipSpace();
    return Until(" \t\n,){}");
  }

  // "(%a: f32 {x}, %b: i8)", "(f32, i8)" or "f32".
  std::vector<std::string> Types() {
    if (!Take("(")) return {Type()};
    std::vector<std::string> types;
    if (Take(")")) return types;
    do {
      if (Take("%")) {
        Until(":");
        Take(":");
      }
      types.push_back(Type());
      Until(",)");
    } while (Take(","));
    Take(")");
    return types;
  }

 private:
  static bool Has(std::string_view set, char c) {
    return set.find(c) != std::string_view::npos;
  }

  void SkipSpace() {
    while (!rest_.empty() &&
           (Has(kSpaces, rest_[0]) || rest_.starts_with("//"))) {
      rest_.remove_prefix(
          rest_[0] == '/' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    }
  }

  std::string_view rest_;
};

}  // namespace

SpelledSignature ReadSignature(std::string_view text) {
  if (text.starts_with('"')) {
    text.remove_prefix(std::min(text.find("function_type"), text.size()));
  }
  Scanner scanner(text);
  scanner.Until("(");
  SpelledSignature signature;
  signature.arguments = scanner.Types();
  if (scanner.Take("->")) signature.results = scanner.Types();
  return signature;
}

}  // namespace mxref::golden

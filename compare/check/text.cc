// A verdict for a terminal.

#include <string>

#include "mxref/compare/check.h"

namespace mxref {

std::string VerdictToText(const Verdict& verdict) {
  std::string text =
      absl::StrFormat("%s: %s\n", verdict.ok ? "OK" : "WRONG", verdict.reason);
  const auto add = [&](const char* label, std::string_view fact) {
    absl::StrAppendFormat(&text, "  %-11s %s\n", label, fact);
  };
  if (verdict.cause) add("cause", *verdict.cause + ": " + verdict.diagnosis);
  for (const std::string& rival : verdict.also_fits) add("also fits", rival);
  add("decided by", BasisName(verdict.basis));
  if (verdict.error && verdict.correct_error) {
    add("error", absl::StrFormat(
                     "%.1e of sum|a*b|, bias %+.1e; correct orders reach "
                     "%.1e, bias %+.1e",
                     verdict.error->size, verdict.error->bias,
                     verdict.correct_error->size, verdict.correct_error->bias));
  }
  if (verdict.ok && verdict.max_ulp() > 0) {
    add("from golden", absl::StrFormat("at most %d ULP", verdict.max_ulp()));
  }
  for (const std::string& warning : verdict.warnings) add("warning", warning);
  if (verdict.ok) return text;
  Report details = verdict.report;
  details.headline = "Against the golden values:";
  return text + "\n" + ReportToText(details);
}

}  // namespace mxref

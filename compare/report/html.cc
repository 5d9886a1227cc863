// The report as a web page.

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "compare/report/wording.h"
#include "mxref/compare/report.h"

namespace mxref {
namespace {

using compare::Count;
using compare::Row;

constexpr std::size_t kMostTensors = 1000;
constexpr std::size_t kMostSections = 12;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 1080px; margin: 2em auto; padding: 0 1em;
       overflow-wrap: anywhere; }
h1 { font-size: 1.35em; padding: .6em .8em; border-radius: 6px; }
h2 { font-size: 1.15em; border-top: 1px solid #d0d7de; margin-top: 1.8em;
     padding-top: 1em; }
h3 { font-size: 1em; margin: 1.4em 0 .5em; }
.ok { background: #dafbe1; color: #0f5323; }
.inconclusive { background: #fff8c5; color: #633c01; }
.mismatch { background: #ffebe9; color: #8e1519; }
.hint { background: #fff8c5; padding: .6em .8em; border-radius: 6px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15em 1.2em;
     margin: .15em 0; }
dt { min-width: 6.5em; }
dt, th, .small { color: #57606a; font-weight: normal; }
dd { margin: 0; }
.small { font-size: .87em; }
.charts { display: flex; flex-wrap: wrap; gap: 0 2.5em; }
.charts > div { flex: 1 1 420px; min-width: 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .15em 1.3em .15em 0; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
.bar { width: 100%; padding-right: 0; }
.bar div { height: 1em; min-width: 1px; background: #2f6fbd; }
svg { display: block; width: 100%; background: #f6f8fa;
      outline: 1px solid #d0d7de; shape-rendering: crispEdges; }
.axis { display: flex; justify-content: space-between; }
.key { display: inline-block; width: 2.4em; height: .85em; margin-right: .4em;
       outline: 1px solid #d0d7de; }
.legend > span { white-space: nowrap; margin-right: 1em; }
</style>
)";

std::string Escape(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"'", "&#39;"}});
}

std::string Tag(const char* name, const std::string& text) {
  return absl::StrFormat("<%s>%s</%s>", name, Escape(text), name);
}

std::string TableToHtml(const std::vector<Row>& rows) {
  std::string html = "<div class=\"scroll\"><table>\n";
  for (const Row& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += Tag(&row == rows.data() ? "th" : "td", cell);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

// Red or blue; `depth` runs from 0, pale, to 1.
std::string Shade(bool mismatch, double depth) {
  return absl::StrFormat("hsl(%.0f,85%%,%.0f%%)",
                         mismatch ? 30 - 30 * depth : 212, 80 - 42 * depth);
}

constexpr const char* kNonFiniteColor = "#24123a";

std::string CellToSvg(const ErrorMap& map, std::int64_t number,
                      std::uint64_t max_ulp) {
  const ErrorMap::Cell& cell = map.cells[number];
  const std::int64_t y = number / map.cells_across();
  const std::int64_t x = number % map.cells_across();
  const auto range = [](std::int64_t index, std::int64_t size,
                        std::int64_t extent) {
    if (size == 1) return std::to_string(index);
    return absl::StrFormat("%d-%d", index * size,
                           std::min(extent, (index + 1) * size) - 1);
  };
  const double depth = 1.0 * UlpHistogram::BucketOf(cell.max_ulp) /
                       std::max(UlpHistogram::BucketOf(max_ulp), 1);
  return absl::StrFormat(
      R"(<rect x="%d" y="%d" width="1" height="1" fill="%s"><title>row %s, )"
      "column %s: %s mismatched, max %s ULP</title></rect>\n",
      x, y,
      cell.non_finite ? kNonFiniteColor : Shade(cell.mismatches > 0, depth),
      range(y, map.cell_rows, map.rows),
      range(x, map.cell_columns, map.columns), Count(cell.mismatches),
      Count(cell.max_ulp));
}

std::string Legend(bool is_judged) {
  const auto key = [](const std::string& background, const char* meaning) {
    return absl::StrFormat(
        R"(<span><span class="key" style="background:%s"></span>%s</span> )",
        background, meaning);
  };
  const auto gradient = [](bool mismatch) {
    return absl::StrFormat("linear-gradient(90deg,%s,%s)", Shade(mismatch, 0),
                           Shade(mismatch, 1));
  };
  return R"(<p class="small legend">)" +
         (is_judged
              ? key("#f6f8fa", "within the noise")
              : key("#f6f8fa", "equal") + key(gradient(false), "tolerated")) +
         key(gradient(true), "mismatch") + key(kNonFiniteColor, "NaN or Inf") +
         "</p>\n";
}

// A right kernel differs from golden nearly everywhere, so the map of a judged
// output leaves out what is tolerated.
std::string MapToHtml(const ErrorMap& map, const Comparison& comparison,
                      bool is_judged) {
  const double aspect =
      std::clamp(1.0 * map.cells_across() / map.cells_down(), 1.0, 16.0);
  std::string html = absl::StrFormat(
      R"(<div><h3>Where the errors lie</h3><div class="small axis">)"
      R"(<span>row 0, column 0</span><span>column %d</span></div>)"
      R"(<svg role="img" aria-label="Error heat map" viewBox="0 0 %d %d" )"
      R"(preserveAspectRatio="none" style="aspect-ratio:%.3f">)",
      map.columns - 1, map.cells_across(), map.cells_down(), aspect);
  for (std::int64_t i = 0; i < std::ssize(map.cells); ++i) {
    const ErrorMap::Cell& cell = map.cells[i];
    if ((is_judged ? cell.mismatches : cell.differing) > 0) {
      html += CellToSvg(map, i, comparison.max_ulp);
    }
  }
  const Shape matrix = {map.rows, map.columns};
  absl::StrAppendFormat(
      &html,
      R"(</svg><div class="small">row %d</div>%s<p class="small">%sA cell )"
      "covers %d &times; %d elements, and is darker the larger their greatest "
      "distance. Point at one for its figures.</p></div>\n",
      map.rows - 1, Legend(is_judged),
      matrix == comparison.type.shape
          ? ""
          : absl::StrFormat("The tensor is laid out in rows of %d. ",
                            map.columns),
      map.cell_rows, map.cell_columns);
  return html;
}

std::string HistogramToHtml(const Comparison& comparison) {
  const auto& counts = comparison.histogram.counts;
  const double longest =
      std::log1p(std::max<double>(std::ranges::max(counts), 1));
  std::string html =
      "<div><h3>Distances</h3><table><tr><th>ULP</th><th>elements</th><th></th>"
      "<th class=\"bar\">logarithmic scale</th></tr>\n";
  for (int i = 0; i < UlpHistogram::kBuckets; ++i) {
    if (counts[i] == 0) continue;
    absl::StrAppendFormat(
        &html,
        R"(<tr>%s%s%s<td class="bar"><div style="width:%.1f%%"></div></td></tr>)"
        "\n",
        Tag("td", compare::BucketName(i, i)), Tag("td", Count(counts[i])),
        Tag("td", compare::Share(counts[i], comparison.elements)),
        100 * std::log1p(counts[i]) / longest);
  }
  return html + "</table></div>\n";
}

std::string DetailsToHtml(const Report& report, const Comparison& comparison) {
  std::string html = "<dl>";
  for (const auto& [label, fact] : compare::Facts(comparison)) {
    html += Tag("dt", label) + Tag("dd", fact);
  }
  html += "</dl>\n";
  for (const std::string& hint : comparison.hints) {
    html += "<p class=\"hint\">" + Escape(hint) + "</p>\n";
  }
  html += "<div class=\"charts\">\n";
  if (comparison.error_map)
    html += MapToHtml(*comparison.error_map, comparison,
                      /*is_judged=*/!report.headline.empty());
  html += HistogramToHtml(comparison) + "</div>\n";
  if (comparison.worst.empty()) return html;
  return html + "<h3>Worst elements</h3>" +
         TableToHtml(compare::WorstTable(comparison));
}

std::string SectionsToHtml(const Report& report) {
  std::string html = TableToHtml(compare::TensorTable(report, kMostTensors));
  std::size_t sections = 0;
  for (const NamedComparison* tensor : compare::WorstFirst(report)) {
    if (tensor->comparison.differing == 0) break;
    if (++sections > kMostSections) {
      return html + Tag("p", "More tensors differ; --key shows any one.");
    }
    html += Tag("h2", tensor->name) +
            Tag("p", compare::Verdict(tensor->comparison)) +
            DetailsToHtml(report, tensor->comparison);
  }
  return html;
}

}  // namespace

std::string ReportToHtml(const Report& report) {
  const std::string verdict = compare::Verdict(report);
  std::string html = absl::StrFormat(
      "%s%s\n<h1 class=\"%s\">%s</h1>\n<dl>%s%s%s%s</dl>\n", kHead,
      Tag("title", "mxref: " + verdict),
      report.inconclusive() ? "inconclusive"
      : report.agrees()     ? "ok"
                            : "mismatch",
      Escape(verdict), Tag("dt", "actual"), Tag("dd", report.actual),
      Tag("dt", "expected"), Tag("dd", report.expected));
  for (const std::string& note : compare::Notes(report)) html += Tag("p", note);
  html += compare::IsPlural(report)
              ? SectionsToHtml(report)
              : DetailsToHtml(report, report.tensors[0].comparison);
  return html + "</html>\n";
}

}  // namespace mxref

// The words and tables that the text and the page share. Names are not escaped.

#ifndef MXREF_COMPARE_REPORT_WORDING_H_
#define MXREF_COMPARE_REPORT_WORDING_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "mxref/compare/report.h"

namespace mxref::compare {

using Row = std::vector<std::string>;

// "1,048,576".
std::string Count(std::uint64_t count);
// "12.5%", and never 0% or 100% unless that is exact.
std::string Share(std::int64_t part, std::int64_t whole);

// "MISMATCH: 3 of 128 elements ...".
std::string Verdict(const Comparison& comparison);
std::string Verdict(const Report& report);

// The distances in a run of buckets: "3-4".
std::string BucketName(int first, int last);
// Labelled facts, leaving out those that say nothing.
std::vector<std::pair<std::string, std::string>> Facts(
    const Comparison& comparison);

// The first row of each table is its heading.
std::vector<Row> WorstTable(const Comparison& comparison);
// The first `most` of WorstFirst.
std::vector<Row> TensorTable(const Report& report, std::size_t most);

// By the share of mismatches, then of differences.
std::vector<const NamedComparison*> WorstFirst(const Report& report);
// The report's notes, and the names that only one side has.
std::vector<std::string> Notes(const Report& report);
// Whether the report is about more than one tensor.
bool IsPlural(const Report& report);

}  // namespace mxref::compare

#endif  // MXREF_COMPARE_REPORT_WORDING_H_

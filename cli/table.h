// Rows of text, printed in aligned columns.

#ifndef MXREF_CLI_TABLE_H_
#define MXREF_CLI_TABLE_H_

#include <string>
#include <vector>

namespace mxref::cli {

using TableRow = std::vector<std::string>;

// To standard output. Control characters in a cell, which may come from a file,
// are escaped.
void PrintTable(const std::vector<TableRow>& rows);

}  // namespace mxref::cli

#endif  // MXREF_CLI_TABLE_H_

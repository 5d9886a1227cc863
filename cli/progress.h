// A progress bar on standard error, drawn only where that is a terminal.

#ifndef MXREF_CLI_PROGRESS_H_
#define MXREF_CLI_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <string>

namespace mxref::cli {

class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  // Erases the bar. End its life before printing anything else.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // Cheap enough to call often, from one thread at a time.
  void Update(std::int64_t done, std::int64_t total);

 private:
  std::string label_;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_draw_;
};

}  // namespace mxref::cli

#endif  // MXREF_CLI_PROGRESS_H_

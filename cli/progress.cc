#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace mxref::cli {
namespace {

constexpr int kWidth = 30;
constexpr std::chrono::milliseconds kInterval(100);

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::Update(std::int64_t done, std::int64_t total) {
  if (!on_terminal_ || total <= 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ && now - last_draw_ < kInterval) return;
  const double fraction = std::clamp(
      static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0);
  absl::FPrintF(stderr, "\r%s [%-*s] %3d%%", label_, kWidth,
                std::string(static_cast<int>(fraction * kWidth), '#'),
                static_cast<int>(fraction * 100));
  drawn_ = true;
  last_draw_ = now;
}

}  // namespace mxref::cli

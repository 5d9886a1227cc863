// What a matcher does when it cannot judge. Not for users.

#ifndef MXREF_GTEST_MISUSE_H_
#define MXREF_GTEST_MISUSE_H_

#include <gmock/gmock.h>

#include <atomic>
#include <memory>

#include "mxref/numerics/status.h"

namespace mxref::gtest_internal {

// Fails the test outright, since under Not() a mere mismatch would pass it.
class Misuse {
 public:
  // Returns false, as the result of the match.
  bool Fail(const absl::Status& status,
            ::testing::MatchResultListener& listener) const {
    // After a mismatch, GoogleTest matches again to get the explanation.
    const bool again = failed_->exchange(!listener.IsInterested());
    if (!again || !listener.IsInterested()) {
      ADD_FAILURE() << "mxref cannot judge: " << status.message();
    }
    listener << "which cannot be judged: " << status.message();
    return false;
  }

 private:
  std::shared_ptr<std::atomic<bool>> failed_ =
      std::make_shared<std::atomic<bool>>(false);
};

}  // namespace mxref::gtest_internal

#endif  // MXREF_GTEST_MISUSE_H_

// What a matcher says, as text to assert on.

#ifndef MXREF_TESTS_GTEST_EXPLAIN_H_
#define MXREF_TESTS_GTEST_EXPLAIN_H_

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <string>

namespace mxref::testing {

// The failures that `statement` adds, which then do not fail the test.
template <typename Statement>
std::string FailuresOf(const Statement& statement) {
  ::testing::TestPartResultArray results;
  {
    const ::testing::ScopedFakeTestPartResultReporter reporter(&results);
    statement();
  }
  std::string text;
  for (int i = 0; i < results.size(); ++i) {
    text += results.GetTestPartResult(i).message();
  }
  return text;
}

template <typename T, typename Matcher>
std::string Failure(const T& value, const Matcher& matcher) {
  return FailuresOf([&] { EXPECT_THAT(value, matcher); });
}

// The message of a misused matcher, which must fail under Not() too.
template <typename T, typename Matcher>
std::string Misuse(const T& value, const Matcher& matcher) {
  return Failure(value, ::testing::Not(matcher));
}

}  // namespace mxref::testing

#endif  // MXREF_TESTS_GTEST_EXPLAIN_H_

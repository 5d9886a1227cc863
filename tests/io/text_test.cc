#include <cmath>
#include <string>
#include <vector>

#include "mxref/io/read.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

absl::StatusOr<Tensor> Parse(const std::string& text,
                             const ReadOptions& options = {},
                             const char* name = "x.txt") {
  MXREF_ASSIGN_OR_RETURN(const TensorFile file,
                         TensorFile::FromBytes(name, text));
  return file.Read(file.entries()[0], options);
}

TEST(Text, OneMatrixInManySpellings) {
  const Tensor matrix = Floats(kBF16, {2, 3}, {1.5, -2, 0.25, 4, 5, 0.5});
  for (const char* text : {
           "1.5 -2 0.25\n4 5 0.5",
           "\xef\xbb\xbf"
           "1.5,-2,0.25\r\n4,5,0.5\r\n",
           "1.5;-2;.25;\r\r4;+5;5E-1;\r;;;\r",
           "Layer 3 output\n\na\tb\tc\n1.5\t-2\t0.25\n4\t5\t0.5\n",
           "# saved 2 rows\n\"1.5\",\"-2\",\"0.25\"\n\"4\",\"5\",\"0.5\"\n",
           "1,5;-2;0,25\n4;5;0,5\n",
           "\"1,5\",-2,\"0,25\"\n4,5,\"0,5\"\n",
           "[[1.5, \xe2\x88\x92"
           "2, 0.25],\n [4., 5., 0x1p-1]]",
           "0,1,2\n1.5,-2,0.25\n4,5,0.5\n",
           "shape: (2, 3)\n1.5,,-2,0.25\n4,,5,0.5\n",
           ",0,1,2\n0,1.5,-2,0.25\n1,4,5,0.5\n",
           ",a,b,c\n0,1.5,-2,0.25\n1,4,5,0.5\n",
           "1.5 -2 0.25 4\n5 0.5\n",
           "0x3fc0, 0xC000, 0x3e80,\n0x4080, 0x40a0, 0x3f00,\n",
           "dump\n00000010: c03f 00c0 803e 8040  .?...>.@\r\n"
           "00000018: a040 003f            .@.?\r\n",
           "bf16[2,3] {\n { /*i0=0*/ 1.5, -2, 0.25 },\n { 4, 5, 0.5 }\n}",
           "ROOT %c.1 = bf16[2,3]{0,1:T(8,128)} constant({{1.5, -2, 0.25}, "
           "{4, 5, 0.5}}), metadata={source_line=7}",
       }) {
    SCOPED_TRACE(text);
    EXPECT_TRUE(SameBits(Must(Parse(text, {kBF16, Shape{2, 3}})), matrix));
  }
}

TEST(Text, RowsGiveTheShape) {
  EXPECT_EQ(Must(Parse("1,2,3\n4,5,6")).type().ToString(), "2x3xf64");
  EXPECT_EQ(Must(Parse("1\n2\n")).shape(), Shape{2});
  for (const char* text :
       {"0,1,2\n3,4,5", "0 1 2\n4 5 6", "[[0,1,2],\n[4,5,6]]"}) {
    EXPECT_EQ(Must(Parse(text)).shape(), (Shape{2, 3})) << text;
  }
  EXPECT_EQ(Must(Parse("pred[] true")).type().ToString(), "i1");
  EXPECT_EQ(Must(Parse("3c00 4000", {kF16}, "x.hex")).GetDouble(1), 2);
  EXPECT_TRUE(std::isnan(Must(Parse("f32[1] {-nan(0x1)}")).GetDouble(0)));
  const Tensor complex = Floats(kC64, {2}, {1, -2, 300, 0.5});
  EXPECT_TRUE(SameBits(Must(Parse("c64[2] {(1, -2), (300, 0.5)}")), complex));
  EXPECT_TRUE(SameBits(Must(Parse("(1-2j) (3e+2+5e-1j)", {kC64})), complex));
}

TEST(Text, RoundsOnceAndOnlyWithinTheDigitsGiven) {
  EXPECT_EQ(Must(Parse("5.7e+04", {kF8E5M2})).GetDouble(0), 57344);
  EXPECT_EQ(Must(Parse("0.1", {kF32})).GetDouble(0), 0.1F);
  for (const char* text : {"0.4", "5", "0.501", "7", "nan", "inf", "1e-999",
                           "10", "1000", "1e3", "5.0"}) {
    EXPECT_TRUE(FailsWith(Parse(text, {kF4E2M1FN}), "--round")) << text;
  }
  EXPECT_EQ(Must(Parse("123456790.0", {kF32})).GetDouble(0), 123456792);
  EXPECT_TRUE(FailsWith(Parse("300", {kF8E5M2}), "--round"));
  // As an f64 this is the tie 2.5, which would go down.
  const ReadOptions round = {.type = kF4E2M1FN, .round = true};
  EXPECT_EQ(Must(Parse("2.500000000000000000001", round)).GetDouble(0), 3);
  EXPECT_EQ(Must(Parse("2.5", round)).GetDouble(0), 2);
}

TEST(Text, NoValueIsLostAndNoLabelBecomesOne) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"1\t\t3\n4\t5\t\n", "a cell is empty"},
      {",2,3\n4,5,\n", "a cell is empty"},
      {",,3,4\n,2,3,\n", "a cell is empty"},
      {"1||3\n4|5|\n", "a cell is empty"},
      {"1,,3\n4,,6\n", "a cell is empty"},
      {",2,3\n,5,6\n", "a cell is empty"},
      {"a,b,c\n1,2,\n4,5,\n", "the last cell is empty"},
      {"1,2\n,\n5,6\n", "line 3: the row before is empty"},
      {"a,b\n,\n1,2\n", "the row before is empty"},
      {"1,2\n5,6\n,\n", "a last row is empty"},
      {"1\n\"\"\n3\n", "the row before is empty"},
      {"1\n\n3\n", "the row before is empty"},
      {"NA,NA,1\n1,2,3\n4,5,6\n", "'NA' is not a number"},
      {"null\n1\n2\n", "'null' is not a number"},
      {"#N/A\n1\n2\n", "'#N/A' is not a number"},
      {"1,###\n3,###\n", "'###' is not a number"},
      {"ERR,ERR,1\n1,2,3\n", "data or a title"},
      {",a,b\n5,1.5,2.5\n9,3.5,4.5\n", "it is an index"},
      {"\"\",\"a\"\n\"1\",1.5\n\"2\",3.5\n", "it is an index"},
      {"id,a\n0,7\n1,9\n", "pandas' labels"},
      {"0,1.5\n1,3.5\n", "pandas' labels"},
      {"0,1\n1.5,3.5\n", "pandas' labels"},
      {"0,1,2\n4,5,6\n", "pandas' labels"},
      {"0\t1\n-7\t9\n3\t3\n", "pandas' labels"},
      {"0;1\n1,5;3,5\n", "pandas' labels"},
      {"1.#INF\n2\n", "'1.#INF' is not a number"},
      {"-1.#IND\n2\n", "'-1.#IND' is not a number"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(Parse(text), message)) << text;
  }
  EXPECT_TRUE(FailsWith(Parse(",a\n0,1.5\n1,3.5\n", {kF32, Shape{2, 2}}),
                        "it is an index"));
  EXPECT_EQ(Values(Must(Parse("0,1.5\n1,3.5\n", {kF32, Shape{2, 2}}))),
            (std::vector<double>{0, 1.5, 1, 3.5}));
  EXPECT_EQ(Values(Must(Parse("0,1\n7,9\n3,3\n", {kI32, Shape{2, 2}}))),
            (std::vector<double>{7, 9, 3, 3}));
  for (const char* text : {"1,2,\n3,4,\n", "\t1\t2\n\t3\t4\n\n",
                           "1 2 # first\n\n3 4\n", "|1|2|\n|3|4|\n"}) {
    EXPECT_TRUE(SameBits(Must(Parse(text)), Floats(kF64, {2, 2}, {1, 2, 3, 4})))
        << text;
  }
}

TEST(Text, SaysWhereAndWhy) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"1 2\n\n3 x4", "x.txt: line 3: 'x4' is not a number"},
      {"1 2 oops\n3 4 5", "line 1: 'oops'"},
      {"1,2,#N/A\n3,4,5", "line 1: '#N/A'"},
      {"1 2\n3", "line 2: this row has 1 values"},
      {"1,,2", "is empty"},
      {"1,234;5\n6;7", "--decimal-comma"},
      {"\"1,234.5\",2", "thousands"},
      {"1 0x3f", "among decimal"},
      {"0x3f", "--type"},
      {"1 2\n3f 4", "--format hex"},
      {"", "the file is empty"},
      {"a b\nc d", "no row of numbers"},
      {"1,2,3\n4,,6", "line 2: a cell is empty"},
      {"1,(2)", "ambiguous"},
      {"1- 2- 3\n4 5 6", "line 1: '1-'"},
      {"1 2 note\n3 4", "line 1: 'note'"},
      {"f32[4] {1, 2, 3}", "takes 4 values"},
      {"f32[2] {1, 2, 3}", "more values"},
      {"f32[2] {1, 2", "truncated"},
      {"f32[2] constant({...})", "elided"},
      {"f32[99999,99999] {1}", "elided"},
      {"00000000: 0102\n00000010: 0304", "line 2: the offset"},
      {"00000000: 44434241  ABCD", "without -e"},
      {"\xff\xfe"
       "1",
       "UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(Parse(text), message)) << text;
  }
  EXPECT_TRUE(
      FailsWith(Parse("1 2\n3 4\n5 6", {kF32, Shape{2, 3}}), "transposed"));
  EXPECT_TRUE(FailsWith(Parse("0x1ff", {kF8E5M2}), "8 bits"));
  EXPECT_TRUE(FailsWith(Parse("128", {kI8}), "not a value of i8"));
  EXPECT_TRUE(FailsWith(Parse("-1", {kU64}), "not a value of ui64"));
}

}  // namespace
}  // namespace mxref::testing

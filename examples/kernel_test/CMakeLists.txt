cmake_minimum_required(VERSION 3.25)
project(kernel_test LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(mxref 0.1 REQUIRED COMPONENTS cli gtest)

# Each writes a header of inputs and results when the test is built.
mxref_add_golden(realistic PROGRAM matmul.hlo SEED 1)
mxref_add_golden(exact PROGRAM matmul.hlo SEED 1 RECIPE exact-sums)

add_executable(matmul_test matmul.cc matmul_test.cc)
target_link_libraries(matmul_test PRIVATE realistic exact mxref::gtest GTest::gmock_main)

enable_testing()
add_test(NAME matmul_test COMMAND matmul_test)

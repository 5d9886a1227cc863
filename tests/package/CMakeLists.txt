# These install this build, which a plain g++ cannot link if it is instrumented.
if(MXREF_INSTALL AND MXREF_WITH_MLIR AND NOT MXREF_BUILD_FUZZERS
    AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME package
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py --verbose)
  set_tests_properties(package PROPERTIES ENVIRONMENT MXREF_BUILD_DIR=${PROJECT_BINARY_DIR})
endif()

# The kernel example is also built here, against this tree's own targets, as it
# would be under FetchContent. That lets clang-tidy see it too.
if(MXREF_WITH_MLIR AND PROJECT_IS_TOP_LEVEL)
  file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/mxref-config.cmake)
  file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/mxref-config-version.cmake
    "set(PACKAGE_VERSION_COMPATIBLE TRUE)\n")
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/kernel_test kernel_test)
endif()

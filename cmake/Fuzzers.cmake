# With MXREF_BUILD_FUZZERS, all code runs under AddressSanitizer and
# UndefinedBehaviorSanitizer, and the readers report their coverage to libFuzzer.

add_compile_options(-fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all
  -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/covered.txt)
add_link_options(-fsanitize=address,undefined)

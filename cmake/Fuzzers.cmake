# With MXREF_BUILD_FUZZERS, all code reports its coverage to libFuzzer and runs
# under AddressSanitizer and UndefinedBehaviorSanitizer.

add_compile_options(-fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

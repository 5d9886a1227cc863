# The program <name>_fuzzer, from <name>_fuzzer.cc and the libraries that follow.
# Without MXREF_BUILD_FUZZERS it is only compiled, so that it cannot go stale.
function(mxref_add_fuzzer name)
  if(MXREF_BUILD_FUZZERS)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
  endif()
  mxref_set_options(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_mutator ${ARGN})
endfunction()

add_library(fuzz_mutator OBJECT mutator.cc)
mxref_set_options(fuzz_mutator)
target_link_libraries(fuzz_mutator PRIVATE mxref::numerics)

mxref_add_fuzzer(bundle mxref::workflows)
mxref_add_fuzzer(program mxref::interpreter)
mxref_add_fuzzer(tensor_file mxref::io)

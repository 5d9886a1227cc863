mxref_add_layer(numerics)
target_link_libraries(mxref_numerics
  PUBLIC mxref::absl
  PRIVATE mxref::mpfr Threads::Threads)
# At -O2, g++ 12 leaves most loops scalar.
target_compile_options(mxref_numerics PRIVATE
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-O3>)

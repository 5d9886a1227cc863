mxref_add_layer(numerics)
target_link_libraries(mxref_numerics
  PUBLIC mxref::absl
  PRIVATE mxref::mpfr Threads::Threads)

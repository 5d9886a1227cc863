mxref_add_test(numerics LIBRARIES mxref::mpfr)
set_source_files_properties(convert_sweep_test.cc PROPERTIES COMPILE_OPTIONS -O2)

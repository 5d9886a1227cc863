mxref_add_test(numerics LIBRARIES mxref::mpfr)

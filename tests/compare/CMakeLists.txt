mxref_add_test(compare LIBRARIES mxref::compare)

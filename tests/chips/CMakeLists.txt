mxref_add_test(chips LIBRARIES mxref::io)

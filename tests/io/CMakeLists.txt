mxref_add_test(io LIBRARIES mxref::io)

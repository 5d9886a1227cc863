if(MXREF_WITH_MLIR)
  mxref_add_test(interpreter LIBRARIES mxref::interpreter)
endif()

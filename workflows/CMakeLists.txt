if(MXREF_WITH_MLIR)
  mxref_add_layer(workflows HEADERS json)
  target_link_libraries(mxref_workflows PUBLIC mxref::interpreter)
else()
  # Only what is under files/ needs no program.
  mxref_add_layer(workflows ONLY "files/")
endif()
target_link_libraries(mxref_workflows PUBLIC mxref::io mxref::compare)

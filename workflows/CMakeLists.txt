mxref_add_layer(workflows)
target_link_libraries(mxref_workflows
  PUBLIC mxref::interpreter mxref::io $<TARGET_NAME_IF_EXISTS:mxref_compare>)

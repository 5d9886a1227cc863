mxref_add_layer(interpreter EXCLUDE "mlir/")
target_link_libraries(mxref_interpreter PUBLIC mxref::numerics)

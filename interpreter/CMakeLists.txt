mxref_add_layer(interpreter EXCLUDE "mlir/")
target_link_libraries(mxref_interpreter PUBLIC mxref::numerics)

add_subdirectory(mlir)
target_sources(mxref_interpreter PRIVATE $<TARGET_OBJECTS:mxref_mlir_front_end>)
target_link_libraries(mxref_interpreter PRIVATE $<LINK_ONLY:mxref::mlir>)

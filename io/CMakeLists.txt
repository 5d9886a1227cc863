mxref_add_layer(io)
target_link_libraries(mxref_io PUBLIC mxref::numerics PRIVATE mxref::minizip)

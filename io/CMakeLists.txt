mxref_add_layer(io HEADERS json)
target_link_libraries(mxref_io PUBLIC mxref::numerics PRIVATE mxref::minizip)

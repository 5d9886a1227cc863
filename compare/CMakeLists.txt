mxref_add_layer(compare)
target_link_libraries(mxref_compare PUBLIC mxref::numerics)

mxref_add_layer(compare HEADERS json)
target_link_libraries(mxref_compare PUBLIC mxref::numerics)

# The commands that read a program need the interpreter.
if(MXREF_WITH_MLIR)
  mxref_find_sources(sources)
else()
  mxref_find_sources(sources EXCLUDE "program_commands/")
endif()

mxref_add_program(mxref ${sources})
target_compile_definitions(mxref PRIVATE MXREF_VERSION="${PROJECT_VERSION}")
foreach(layer IN ITEMS workflows interpreter compare gpu io numerics)
  target_link_libraries(mxref PRIVATE $<TARGET_NAME_IF_EXISTS:mxref_${layer}>)
endforeach()

# mxref_add_golden(NAME PROGRAM FILE [SEED N] [RECIPE NAME] [EMIT FORM]
#                  [ENTRY NAME] [TARGET CHIP] [GRID X,Y,Z] [POLICY KEY=VALUE...]
#                  [OPTIONS FLAG...])
#
# Makes the library NAME. What links it is built after `mxref golden` has run,
# which it does again when the program, these arguments or mxref change. See
# docs/cmake.md.
function(mxref_add_golden name)
  cmake_parse_arguments(PARSE_ARGV 1 arg ""
    "PROGRAM;SEED;RECIPE;EMIT;ENTRY;TARGET;GRID" "POLICY;OPTIONS")
  set(call "mxref_add_golden(${name})")
  if(NOT TARGET mxref::cli)
    message(FATAL_ERROR "${call} needs the mxref program: add cli to MXREF_COMPONENTS.")
  elseif(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "${call}: the name must be a C identifier.")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${call}: no value follows ${arg_KEYWORDS_MISSING_VALUES}.")
  elseif(NOT DEFINED arg_PROGRAM)
    message(FATAL_ERROR "${call} needs PROGRAM.")
  endif()
  if(NOT DEFINED arg_SEED)
    set(arg_SEED 0)
  endif()
  if(NOT DEFINED arg_EMIT)
    set(arg_EMIT header)
  endif()
  cmake_path(ABSOLUTE_PATH arg_PROGRAM NORMALIZE OUTPUT_VARIABLE program)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/mxref_golden/${name})
  set(outputs ${folder}/manifest.json)
  set(flags "")
  foreach(key IN ITEMS SEED RECIPE EMIT ENTRY TARGET GRID POLICY)
    string(TOLOWER --${key} flag)
    foreach(value IN LISTS arg_${key})
      list(APPEND flags ${flag} ${value})
    endforeach()
  endforeach()
  if(arg_EMIT STREQUAL "header")
    list(APPEND flags --name ${name})
    list(APPEND outputs ${folder}/${name}.h)
  endif()

  add_custom_command(OUTPUT ${outputs}
    # An earlier program may have had more tensors.
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND mxref::cli golden ${program} ${flags} ${arg_OPTIONS} -o ${folder}
    DEPENDS ${program} $<TARGET_FILE:mxref::cli>
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Generating the golden values ${name}"
    VERBATIM)
  add_library(${name} INTERFACE ${outputs})
  set_target_properties(${name} PROPERTIES MXREF_GOLDEN_DIR ${folder})
  target_include_directories(${name} INTERFACE ${folder})

  string(TOUPPER ${name} prefix)
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" folder "${folder}")
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" program "${program}")
  target_compile_definitions(${name} INTERFACE
    "${prefix}_DIR=\"${folder}\"" "${prefix}_PROGRAM=\"${program}\"")
endfunction()

# How the project's own libraries and programs are declared.

function(mxref_set_options target)
  # Private headers are included by their path from the root.
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # A fused a*b+c would make results depend on the compiler and the CPU.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-trapping-math -fno-math-errno
    -ffunction-sections -fdata-sections
    -Wall -Wextra -Wno-psabi -Wno-missing-field-initializers
    $<$<BOOL:${MXREF_WERROR}>:-Werror>)
endfunction()

# The sources under the current folder, or ONLY under one of its own, less those
# that match EXCLUDE.
function(mxref_find_sources result)
  cmake_parse_arguments(arg "" "EXCLUDE;ONLY" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_ONLY}*.cc)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${CMAKE_CURRENT_SOURCE_DIR}/(${arg_EXCLUDE})")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# One layer: the library mxref::<name>, from the sources under this folder.
function(mxref_add_layer name)
  mxref_find_sources(sources ${ARGN})
  add_library(mxref_${name} STATIC ${sources})
  add_library(mxref::${name} ALIAS mxref_${name})
  mxref_set_options(mxref_${name})
  target_compile_features(mxref_${name} PUBLIC cxx_std_20)
  target_include_directories(mxref_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# A program that needs only the C library at run time.
function(mxref_add_program name)
  add_executable(${name} ${ARGN})
  mxref_set_options(${name})
  target_link_options(${name} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
endfunction()

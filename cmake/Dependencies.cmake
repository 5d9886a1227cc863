# Third-party libraries, as static archives so that programs stand alone. The
# source tree and the installed package both read this file.

# The imported target mxref::<name>, from a header and the archives that follow.
# Sets `missing` to the first file that is not found.
function(mxref_import_archives name header)
  find_path(MXREF_${name}_INCLUDE_DIR ${header})
  mark_as_advanced(MXREF_${name}_INCLUDE_DIR)
  if(NOT MXREF_${name}_INCLUDE_DIR)
    set(missing ${header} PARENT_SCOPE)
    return()
  endif()
  set(archives "")
  set(shared "")
  foreach(part IN LISTS ARGN)
    find_library(MXREF_${part}_LIBRARY NAMES lib${part}.a ${part})
    mark_as_advanced(MXREF_${part}_LIBRARY)
    if(NOT MXREF_${part}_LIBRARY)
      set(missing lib${part}.a PARENT_SCOPE)
      return()
    endif()
    list(APPEND archives ${MXREF_${part}_LIBRARY})
    string(REGEX REPLACE "\\.a$" ".so" twin ${MXREF_${part}_LIBRARY})
    if(NOT EXISTS ${twin})
      set(twin ${MXREF_${part}_LIBRARY})
    endif()
    list(APPEND shared ${twin})
  endforeach()
  add_library(mxref::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(mxref::${name} INTERFACE ${MXREF_${name}_INCLUDE_DIR})
  if(NOT archives)
    return()
  endif()
  list(JOIN archives "," archives)
  list(JOIN shared "," shared)
  set(link "$<LINK_GROUP:RESCAN,${archives}>")
  # Debian's archives are not position-independent, so a user's shared library
  # takes the shared ones.
  if(NOT mxref_IS_TOP_LEVEL)
    set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    set(link "$<${is_program}:${link}>" "$<$<NOT:${is_program}>:$<LINK_GROUP:RESCAN,${shared}>>")
  endif()
  target_link_libraries(mxref::${name} INTERFACE ${link})
endfunction()

function(mxref_import_abseil)
  # A program must have one Abseil, so that of the user's project comes first.
  if(TARGET absl::statusor)
    add_library(mxref::absl INTERFACE IMPORTED GLOBAL)
    target_link_libraries(mxref::absl INTERFACE absl::cleanup absl::cord
      absl::flat_hash_map absl::function_ref absl::statusor absl::str_format absl::strings)
    return()
  endif()
  # Abseil's own CMake package names only its shared libraries.
  set(parts
    statusor status str_format_internal strings strings_internal cord
    cord_internal cordz_info cordz_handle cordz_functions exponential_biased
    raw_hash_set hashtablez_sampler hash city low_level_hash synchronization
    graphcycles_internal stacktrace symbolize debugging_internal demangle_internal
    malloc_internal time time_zone civil_time int128 bad_optional_access
    bad_variant_access strerror throw_delegate base spinlock_wait
    raw_logging_internal log_severity)
  list(TRANSFORM parts PREPEND absl_)
  mxref_import_archives(absl absl/status/status.h ${parts})
  return(PROPAGATE missing)
endfunction()

# Makes the target mxref::<name>, if it is not there yet. Sets `problem` to ""
# or to a sentence on what to install.
function(mxref_import problem name)
  set(missing "")
  if(TARGET mxref::${name})
  elseif(name STREQUAL "absl")
    set(packages libabsl-dev)
    mxref_import_abseil()
  elseif(name STREQUAL "mpfr")
    set(packages "libmpc-dev libmpfr-dev")
    mxref_import_archives(mpfr mpc.h mpc mpfr gmp)
  elseif(name STREQUAL "minizip")
    set(packages "libminizip-dev zlib1g-dev")
    mxref_import_archives(minizip minizip/unzip.h minizip z)
  elseif(name STREQUAL "json")
    set(packages nlohmann-json3-dev)
    mxref_import_archives(json nlohmann/json.hpp)
  elseif(name STREQUAL "cli11")
    set(packages libcli11-dev)
    mxref_import_archives(cli11 CLI/CLI.hpp)
  elseif(name STREQUAL "gmock")
    set(packages libgmock-dev)
    if(NOT TARGET GTest::gmock)
      find_package(GTest CONFIG QUIET)
    endif()
    if(TARGET GTest::gmock)
      add_library(mxref::gmock INTERFACE IMPORTED GLOBAL)
      target_link_libraries(mxref::gmock INTERFACE GTest::gmock)
    else()
      set(missing "GoogleTest with gMock")
    endif()
  else()
    message(FATAL_ERROR "mxref has no dependency '${name}'")
  endif()
  if(missing)
    set(${problem} "${missing} was not found. On Debian: apt install ${packages}" PARENT_SCOPE)
  else()
    set(${problem} "" PARENT_SCOPE)
  endif()
endfunction()

# What names the Abseil in `include_dir`, as in "20220623 (debian3)". Code that
# was compiled with one cannot be linked with another.
function(mxref_abseil_release result include_dir)
  file(STRINGS ${include_dir}/absl/base/config.h version
    REGEX "^#define ABSL_LTS_RELEASE_VERSION ")
  file(STRINGS ${include_dir}/absl/base/options.h namespace
    REGEX "^#define ABSL_OPTION_INLINE_NAMESPACE_NAME ")
  string(REGEX REPLACE "#define [A-Z_]+ " "" release "${version} (${namespace})")
  set(${result} "${release}" PARENT_SCOPE)
endfunction()

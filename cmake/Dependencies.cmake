# Third-party libraries, as static archives so that programs stand alone.

find_package(Threads REQUIRED)

# The imported target `target`, from a header and the archives that follow it.
function(mxref_import_archives target header)
  string(MAKE_C_IDENTIFIER ${target} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} REQUIRED)
  foreach(name IN LISTS ARGN)
    find_library(MXREF_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
    list(APPEND archives ${MXREF_${name}_LIBRARY})
  endforeach()
  list(JOIN archives "," archives)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(${target} INTERFACE "$<LINK_GROUP:RESCAN,${archives}>")
endfunction()

# Abseil's own CMake package names only its shared libraries.
set(absl_parts
  statusor status str_format_internal strings strings_internal cord
  cord_internal cordz_info cordz_handle cordz_functions exponential_biased
  raw_hash_set hashtablez_sampler hash city low_level_hash synchronization
  graphcycles_internal stacktrace symbolize debugging_internal demangle_internal
  malloc_internal time time_zone civil_time int128 bad_optional_access
  bad_variant_access strerror throw_delegate base spinlock_wait
  raw_logging_internal log_severity)
list(TRANSFORM absl_parts PREPEND absl_)
mxref_import_archives(mxref::absl absl/status/status.h ${absl_parts})
mxref_import_archives(mxref::mpfr mpc.h mpc mpfr gmp)
mxref_import_archives(mxref::minizip minizip/unzip.h minizip z)

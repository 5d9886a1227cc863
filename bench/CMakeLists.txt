find_package(benchmark REQUIRED)

# Each <name>_bench.cc is a Google Benchmark program, built by `./dev bench`.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  mxref_set_options(${name})
  target_link_libraries(${name} PRIVATE mxref::numerics benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()
target_link_libraries(gpu_bench PRIVATE mxref::gpu)

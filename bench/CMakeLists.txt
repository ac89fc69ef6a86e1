find_package(benchmark REQUIRED)

add_executable(clsan-bench calls.cc kernels.cc session.cc)
set_source_files_properties(kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl)
target_compile_definitions(clsan-bench PRIVATE CLSAN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(clsan-bench PRIVATE clsan_options benchmark::benchmark_main OpenCL::OpenCL)

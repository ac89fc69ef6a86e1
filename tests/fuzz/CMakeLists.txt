set(CLSAN_FUZZ_SECONDS 5 CACHE STRING "How long each fuzz target runs")

add_executable(clsan-fuzz calls.cc harness.cc targets.cc ${PROJECT_SOURCE_DIR}/layer/start.cc)
target_link_libraries(clsan-fuzz PRIVATE clsan_core OpenCL::OpenCL)
target_link_options(clsan-fuzz PRIVATE -fsanitize=fuzzer)

foreach(target options build-options suppressions replies fault-log cache calls)
  add_test(NAME fuzz-${target} COMMAND clsan-fuzz -seed=1 -max_total_time=${CLSAN_FUZZ_SECONDS} -max_len=400 -len_control=0
    -timeout=30 -rss_limit_mb=2048 -malloc_limit_mb=512 -close_fd_mask=2 -verbosity=0)
  set_tests_properties(fuzz-${target} PROPERTIES ENVIRONMENT
    "FUZZ_TARGET=${target};CLSAN_OPTIONS=cache=${CMAKE_CURRENT_BINARY_DIR}/cache:analyzer=${CLSAN_HELPER_DIRECTORY}/clsan-analyzer")
endforeach()

find_package(GTest REQUIRED)

add_library(clsan-meddler MODULE support/meddler.cc)
target_link_libraries(clsan-meddler PRIVATE clsan_options)
add_library(clsan-vendor-mock MODULE support/vendor_mock.cc)
target_link_libraries(clsan-vendor-mock PRIVATE clsan_options)
# Like a driver, it declares its functions with types of its own.
target_compile_options(clsan-vendor-mock PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

file(GLOB sources CONFIGURE_DEPENDS support/*.cc checks/*.cc kernel/*.cc process/*.cc properties/*.cc)
list(FILTER sources EXCLUDE REGEX "/(meddler|vendor_mock)\\.cc$")
add_executable(clsan-tests ${sources})
target_compile_definitions(clsan-tests PRIVATE CLSAN_BUILD_DIR="${PROJECT_BINARY_DIR}" CLSAN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Unoptimized, so that stacks are whole and the build is quick.
target_compile_options(clsan-tests PRIVATE -O0 -g1 -Wno-dangling-else)
target_link_libraries(clsan-tests PRIVATE clsan_support GTest::gmock OpenCL::OpenCL)
add_dependencies(clsan-tests clsan-launcher clsan-selftest clsan-meddler clsan-vendor-mock)

# These need no driver.
file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(clsan-unit-tests ${sources})
target_compile_options(clsan-unit-tests PRIVATE -O0 -g1)
target_link_libraries(clsan-unit-tests PRIVATE clsan_core GTest::gmock_main)
add_test(NAME unit COMMAND clsan-unit-tests)

# Options are read once in a process, so each set of them has its own run.
function(clsan_add_suite name filter options)
  add_test(NAME ${name} COMMAND clsan-tests --gtest_filter=${filter})
  # PoCL would compile a kernel again for each group size.
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "CLSAN_OPTIONS=notes=1:hang_seconds=1:${options};XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache;POCL_WORK_GROUP_SPECIALIZATION=0")
endfunction()
# ThreadSanitizer has little to find in tests of the kernel language or of the commands, which are slow.
if(CLSAN_SANITIZE STREQUAL thread)
  clsan_add_suite(defaults "-All*:Nan*:Verified*:Oclgrind*:Process*:Kernel/*:SourceView.*" "")
else()
  clsan_add_suite(defaults "-All*:Nan*:Verified*:Oclgrind*:Process*" "")
  clsan_add_suite(nans "Nan*" "nan=1:kernels=-plain")
  clsan_add_suite(all "All*" "checks=all")
  clsan_add_suite(proofs "Verified*" "proofs=verify:kernels=-plain")
endif()
if(CLSAN_SANITIZE)
  # The others need a program that has no sanitizer, or another one.
  set(unfit "*AddressSanitizer:*ClosedAndReopened:*SecondLoader*:*TracksHeapBlocks:*HeapThatIsNotTracked*:ProcessHostAccess.*")
  # ThreadSanitizer's runtime crashes under LD_AUDIT, which the builder needs.
  if(CLSAN_SANITIZE STREQUAL thread)
    string(APPEND unfit ":ProcessBuilder.*:ProcessLauncher.*:ProcessFallback.*:ProcessAudit.Excuses*:ProcessAudit.Speaks*")
  endif()
  clsan_add_suite(processes "Process*-${unfit}" "")
else()
  clsan_add_suite(processes "Process*:Oclgrind*" "")
endif()
# The longest start first.
set_tests_properties(processes PROPERTIES COST 500)

if(CLSAN_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
elseif(NOT CLSAN_SANITIZE)
  set(CLSAN_PYTHON /usr/bin/python3 CACHE FILEPATH "An interpreter that has pyopencl and pytest")
  foreach(suite layout packages samples)
    add_test(NAME ${suite} COMMAND ${CLSAN_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${suite}.py)
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT "CLSAN_BUILD=${PROJECT_BINARY_DIR};XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
  endforeach()
  # It builds a wheel, so it had better start first.
  set_tests_properties(packages PROPERTIES COST 1000)
endif()

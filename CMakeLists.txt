cmake_minimum_required(VERSION 3.24)
project(clsan VERSION 0.1.0 DESCRIPTION "The OpenCL sanitizer" LANGUAGES C CXX)

option(CLSAN_TESTS "Build the tests, samples and benchmarks" ON)
set(CLSAN_SANITIZE "" CACHE STRING "Sanitizers for the layer and its tests, as for -fsanitize=")
set(CLSAN_ANALYZER "" CACHE FILEPATH "An analyzer from another build, to use in place of building one")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the compiler's time goes into headers, which a batch of files then shares.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile files in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in a batch")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The layer and the launcher find their helpers here, in the build tree as in an installation.
set(CLSAN_HELPER_DIRECTORY ${PROJECT_BINARY_DIR}/lib/clsan)

find_package(OpenCL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(xxhash REQUIRED libxxhash)

add_library(clsan_options INTERFACE)
target_include_directories(clsan_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(clsan_options SYSTEM INTERFACE ${OpenCL_INCLUDE_DIRS} ${xxhash_INCLUDE_DIRS})
target_compile_definitions(clsan_options INTERFACE
  CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_0_APIS CL_USE_DEPRECATED_OPENCL_1_1_APIS
  CL_USE_DEPRECATED_OPENCL_1_2_APIS CL_USE_DEPRECATED_OPENCL_2_2_APIS XXH_INLINE_ALL CLSAN_VERSION="${PROJECT_VERSION}")
target_compile_options(clsan_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-ignored-attributes -ffunction-sections -fdata-sections
  # GCC 12 sees overruns in std::string that are none.
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-restrict>")
target_link_options(clsan_options INTERFACE LINKER:--gc-sections,--as-needed)
target_link_libraries(clsan_options INTERFACE fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)

# A program may have loaded an older libstdc++, under which a loader skips the layer without a word.
add_library(clsan_standalone INTERFACE)
if(NOT CLSAN_SANITIZE)
  target_link_options(clsan_standalone INTERFACE -static-libstdc++ -static-libgcc)
endif()

add_library(clsan_common STATIC common/analysis.cc common/text.cc)
target_link_libraries(clsan_common PUBLIC clsan_options)

if(CLSAN_ANALYZER)
  configure_file(${CLSAN_ANALYZER} ${CLSAN_HELPER_DIRECTORY}/clsan-analyzer COPYONLY)
  add_custom_target(clsan-analyzer)
else()
  add_subdirectory(analyzer)
endif()
if(CLSAN_SANITIZE)
  add_compile_options(-fsanitize=${CLSAN_SANITIZE} -fno-sanitize-recover=undefined -g1 -O1)
  add_link_options(-fsanitize=${CLSAN_SANITIZE})
endif()
add_subdirectory(layer)
add_subdirectory(tools)
if(NOT CLSAN_ANALYZER)
  include(cmake/Packaging.cmake)
endif()
if(CLSAN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CLSAN_TESTS AND NOT CLSAN_ANALYZER)
  add_subdirectory(bench)
  add_subdirectory(samples)
endif()

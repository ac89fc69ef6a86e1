pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)

include(${PROJECT_SOURCE_DIR}/cmake/ClConstants.cmake)
clsan_write_cl_constants(${OpenCL_INCLUDE_DIR}/CL/cl.h ${CMAKE_CURRENT_BINARY_DIR}/generated/cl_constants.inc)

# What the commands share with the layer.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
set(shared kernel/builder_messages.cc kernel/compile.cc os/channel.cc os/files.cc os/process.cc os/shared_memory.cc os/stderr.cc
  report/ledger.cc report/options.cc report/summary.cc report/suppressions.cc)
list(REMOVE_ITEM sources ${shared} intercept/exports.cc)
add_library(clsan_report STATIC ${shared})
target_link_libraries(clsan_report PUBLIC clsan_common)

add_library(clsan_core STATIC ${sources})
target_include_directories(clsan_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(clsan_core PUBLIC clsan_prover clsan_report PkgConfig::libdw PkgConfig::libunwind ${CMAKE_DL_LIBS})

add_library(clsan MODULE intercept/exports.cc)
target_link_libraries(clsan PRIVATE clsan_core clsan_standalone)
# nodelete keeps the layer's records for the report at exit, even if the program closes its loader.
target_link_options(clsan PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/intercept/exports.map)
if(NOT CLSAN_SANITIZE)
  target_link_options(clsan PRIVATE LINKER:-z,defs)
endif()
add_dependencies(clsan clsan-analyzer)

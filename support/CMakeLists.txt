pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)

include(${PROJECT_SOURCE_DIR}/cmake/ClConstants.cmake)
clsan_write_cl_constants(${OpenCL_INCLUDE_DIR}/CL/cl.h ${CMAKE_CURRENT_BINARY_DIR}/generated/cl_constants.inc)

# These work inside the checked program alone. The commands stay clear of them, and of their libraries.
set(in_process os/guard_signals.cc os/memory.cc os/page_guard.cc os/python.cc os/symbols.cc
  report/cl_names.cc report/finding.cc report/reporter.cc report/stack.cc)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} driver/*.cc os/*.cc report/*.cc)
list(REMOVE_ITEM sources ${in_process})
add_library(clsan_support STATIC ${sources})
target_link_libraries(clsan_support PUBLIC clsan_common ${CMAKE_DL_LIBS})

add_library(clsan_reporter STATIC ${in_process})
target_include_directories(clsan_reporter PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(clsan_reporter PUBLIC clsan_support PkgConfig::libdw PkgConfig::libunwind)

add_subdirectory(os/preload)

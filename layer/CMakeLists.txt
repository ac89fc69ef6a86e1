pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)

include(${PROJECT_SOURCE_DIR}/cmake/ClConstants.cmake)
clsan_write_cl_constants(${OpenCL_INCLUDE_DIR}/CL/cl.h ${CMAKE_CURRENT_BINARY_DIR}/generated/cl_constants.inc)

# What the commands share with the layer.
add_library(clsan_report STATIC os/files.cc os/process.cc report/options.cc report/summary.cc report/suppressions.cc)
target_link_libraries(clsan_report PUBLIC clsan_common)

add_library(clsan_core STATIC
  checks/arguments.cc checks/buffer_transfers.cc checks/buffers.cc checks/contents.cc checks/events.cc checks/handles.cc
  checks/host_memory.cc checks/image_transfers.cc checks/images.cc checks/launches.cc checks/leaks.cc checks/mapping.cc
  checks/ordering.cc checks/pitches.cc checks/platform.cc checks/programs.cc checks/queries.cc checks/shared.cc
  checks/svm.cc checks/waits.cc
  intercept/call.cc intercept/command_records.cc intercept/dispatch.cc intercept/memory_records.cc
  intercept/object_records.cc intercept/program_records.cc intercept/public_api.cc intercept/signature.cc
  kernel/analyzer_client.cc kernel/build.cc kernel/build_options.cc kernel/cache.cc kernel/definedness.cc kernel/shadow.cc kernel/fault_log.cc
  kernel/fault_text.cc kernel/kernel_plan.cc kernel/launch.cc kernel/log_pool.cc kernel/macro_probe.cc
  kernel/parameters.cc kernel/pending_launches.cc kernel/twin_launch.cc kernel/twin_program.cc
  kernel/proof/arithmetic.cc kernel/proof/checks.cc kernel/proof/form.cc kernel/proof/inputs.cc
  kernel/proof/interpreter.cc kernel/proof/knowledge.cc kernel/proof/loops.cc kernel/proof/proof.cc kernel/proof/reals.cc
  os/memory.cc os/python.cc os/symbols.cc
  report/cl_names.cc report/finding.cc report/reporter.cc report/stack.cc
  selftest/bench.cc selftest/copies.cc selftest/prefix_sum.cc selftest/selftest.cc
  state/box.cc state/context.cc state/device.cc state/image_format.cc state/memory.cc state/object.cc
  state/registry.cc state/timeline.cc)
target_include_directories(clsan_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(clsan_core PUBLIC clsan_report PkgConfig::libdw PkgConfig::libunwind ${CMAKE_DL_LIBS})

add_library(clsan MODULE intercept/exports.cc)
target_link_libraries(clsan PRIVATE clsan_core clsan_standalone)
# nodelete keeps the layer's records for the report at exit, even if the program closes its loader.
target_link_options(clsan PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/intercept/exports.map)
if(NOT CLSAN_SANITIZE)
  target_link_options(clsan PRIVATE LINKER:-z,defs)
endif()
add_dependencies(clsan clsan-analyzer)

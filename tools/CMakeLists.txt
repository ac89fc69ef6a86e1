find_package(CLI11 REQUIRED)

add_executable(clsan-launcher
  installation.cc launcher/environment.cc launcher/journal.cc launcher/main.cc launcher/sarif.cc)
set_target_properties(clsan-launcher PROPERTIES OUTPUT_NAME clsan)
target_link_libraries(clsan-launcher PRIVATE abseil_for_commands clsan_support clsan_standalone CLI11::CLI11)

add_executable(clsan-selftest installation.cc selftest.cc)
target_link_libraries(clsan-selftest PRIVATE clsan_support clsan_standalone CLI11::CLI11 OpenCL::OpenCL)

add_executable(clsan-builder builder/main.cc builder/workshop.cc)
set_target_properties(clsan-builder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CLSAN_HELPER_DIRECTORY})
target_link_libraries(clsan-builder PRIVATE abseil_for_commands clsan_support clsan_standalone)
# An assertion in Debian's abseil uses uintptr_t without its header.
target_compile_options(clsan-builder PRIVATE "SHELL:-include cstdint")

add_dependencies(clsan clsan-builder clsan-rehearsal)
add_dependencies(clsan-launcher clsan clsan-audit clsan-heap)
add_dependencies(clsan-selftest clsan)

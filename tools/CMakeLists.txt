find_package(CLI11 REQUIRED)

add_executable(clsan-launcher
  installation.cc launcher/child.cc launcher/environment.cc launcher/journal.cc launcher/main.cc launcher/sarif.cc
  launcher/witness.cc)
set_target_properties(clsan-launcher PROPERTIES OUTPUT_NAME clsan)
target_link_libraries(clsan-launcher PRIVATE clsan_report clsan_standalone CLI11::CLI11)

add_executable(clsan-selftest installation.cc selftest.cc)
target_link_libraries(clsan-selftest PRIVATE clsan_report clsan_standalone CLI11::CLI11 OpenCL::OpenCL)

add_executable(clsan-builder builder/main.cc builder/workshop.cc)
set_target_properties(clsan-builder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CLSAN_HELPER_DIRECTORY})
target_link_libraries(clsan-builder PRIVATE clsan_report clsan_standalone ${CMAKE_DL_LIBS})

# The dynamic linker puts these into whole processes, so they use only the C library, and no sanitizer.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
add_library(clsan-audit MODULE preload/loader_audit.cc preload/static_tls.cc)
add_library(clsan-heap MODULE preload/heap_tracker.cc)
add_library(clsan-rehearsal MODULE preload/rehearsal_audit.cc)
foreach(library clsan-audit clsan-heap clsan-rehearsal)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CLSAN_HELPER_DIRECTORY})
  target_link_libraries(${library} PRIVATE clsan_options)
  target_compile_options(${library} PRIVATE -fno-exceptions -fno-builtin)
  target_link_options(${library} PRIVATE LINKER:-z,defs)
endforeach()
add_dependencies(clsan clsan-builder clsan-rehearsal)
add_dependencies(clsan-launcher clsan clsan-audit clsan-heap)
add_dependencies(clsan-selftest clsan)

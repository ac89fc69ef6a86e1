# find_package(clsan) gives clsan::header for <clsan/clsan.h>, and clsan::clsan to run tests under.
get_filename_component(clsan_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(clsan_LAYER "${clsan_PREFIX}/lib/libclsan.so")
if(NOT TARGET clsan::header)
  add_library(clsan::header INTERFACE IMPORTED)
  set_target_properties(clsan::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${clsan_PREFIX}/include")
  add_executable(clsan::clsan IMPORTED)
  set_target_properties(clsan::clsan PROPERTIES IMPORTED_LOCATION "${clsan_PREFIX}/bin/clsan")
endif()

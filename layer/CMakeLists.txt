file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources start.cc)
add_library(clsan_core STATIC ${sources})
target_link_libraries(clsan_core PUBLIC clsan_prover clsan_reporter)

add_library(clsan MODULE start.cc)
target_link_libraries(clsan PRIVATE clsan_core clsan_standalone)
# nodelete keeps the layer's records for the report at exit, even if the program closes its loader.
target_link_options(clsan PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT CLSAN_SANITIZE)
  target_link_options(clsan PRIVATE LINKER:-z,defs)
endif()
add_dependencies(clsan clsan-analyzer)

# In a target of their own, the checks share no batch with a file that can write state.
file(GLOB checks CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} checks/*.cc)
add_library(clsan_checks OBJECT ${checks})
target_link_libraries(clsan_checks PRIVATE clsan_common)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${checks} start.cc)
add_library(clsan_core STATIC ${sources} $<TARGET_OBJECTS:clsan_checks>)
target_link_libraries(clsan_core PUBLIC clsan_prover clsan_reporter)

add_library(clsan MODULE start.cc)
target_link_libraries(clsan PRIVATE clsan_core clsan_standalone)
# nodelete keeps the layer's records for the report at exit, even if the program closes its loader.
target_link_options(clsan PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT CLSAN_SANITIZE)
  target_link_options(clsan PRIVATE LINKER:-z,defs)
endif()
add_dependencies(clsan clsan-analyzer)

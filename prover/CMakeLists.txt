file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(clsan_prover STATIC ${sources})
target_link_libraries(clsan_prover PUBLIC clsan_common)

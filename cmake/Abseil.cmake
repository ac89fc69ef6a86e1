# Makes a target of these parts of abseil. They are linked statically, so that nothing needs abseil to run.
function(clsan_add_abseil target)
  list(TRANSFORM ARGN PREPEND absl_ OUTPUT_VARIABLE parts)
  pkg_check_modules(${target} REQUIRED ${parts})
  list(FILTER ${target}_LIBRARIES INCLUDE REGEX "^absl_")
  list(TRANSFORM ${target}_LIBRARIES REPLACE ".+" "-l:lib\\0.a")
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE_DIRS})
  target_link_directories(${target} INTERFACE ${${target}_LIBRARY_DIRS})
  target_link_libraries(${target} INTERFACE "$<LINK_GROUP:RESCAN,${${target}_LIBRARIES}>")
  # Debian's abseil includes <ciso646>, which draws a #warning. GCC takes the spare room of
  # an InlinedVector for an uninitialized value.
  target_compile_options(${target} INTERFACE -Wno-cpp $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()

# Its hash tables cannot be linked into a shared library, and its mutex may abort the program.
clsan_add_abseil(abseil_for_layer btree cleanup function_ref inlined_vector)
clsan_add_abseil(abseil_for_commands flat_hash_map status statusor strings)

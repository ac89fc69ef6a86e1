find_package(CLI11 REQUIRED)

# The grammar is compiled in, so that the executable can be carried to another machine alone.
file(GLOB grammar_files CONFIGURE_DEPENDS grammar/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${grammar_files})
set(grammar "")
foreach(path IN LISTS grammar_files)
  file(READ ${path} text)
  string(APPEND grammar "${text}")
endforeach()
set(grammar_source ${CMAKE_CURRENT_BINARY_DIR}/grammar_text.cc)
file(CONFIGURE OUTPUT ${grammar_source} @ONLY CONTENT [[
namespace clsan::generator {
extern const char* const kGrammarText = R"grammar(@grammar@)grammar";
}
]])
set_source_files_properties(${grammar_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(clsan-generate ${sources} ${grammar_source})
# Nearly all of its time is the driver's, so optimizing would only slow the build.
target_compile_options(clsan-generate PRIVATE -O0)
target_link_libraries(clsan-generate PRIVATE clsan_support clsan_standalone CLI11::CLI11 OpenCL::OpenCL)
find_library(CLSAN_OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind DOC "Oclgrind's driver, for second opinions")
target_compile_definitions(clsan-generate PRIVATE CLSAN_OCLGRIND="${CLSAN_OCLGRIND}")

if(CLSAN_SANITIZE)
  set_target_properties(clsan-generate PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  add_test(NAME generated COMMAND clsan-generate --layer $<TARGET_FILE:clsan> --count 24 --attempts 15)
  set_tests_properties(generated PROPERTIES TIMEOUT 900)
endif()

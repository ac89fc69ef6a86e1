find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(clsan-analyzer ${sources})
set_target_properties(clsan-analyzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CLSAN_HELPER_DIRECTORY})
file(GLOB runtime twin/*.cl)
# A batch does not inherit the dependencies of its files.
set_source_files_properties(twin/prelude.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  OBJECT_DEPENDS "${runtime}")
target_include_directories(clsan-analyzer SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(clsan-analyzer PRIVATE
  CLSAN_CLANG_HEADERS="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include" CLSAN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The time goes into Clang, not into these files. GCC sees null pointers in Clang's headers that are none.
target_compile_options(clsan-analyzer PRIVATE -O1 -Wno-nonnull)

# The front end alone, linked statically: the analyzer needs no LLVM where it runs, and starts faster.
# Clang's own CMake targets would bring in the shared libLLVM.
set(clang_libraries Frontend Driver Parse Serialization Sema APINotes Analysis ASTMatchers Edit AST Lex Basic Support)
list(TRANSFORM clang_libraries REPLACE ".+" "${LLVM_LIBRARY_DIR}/libclang\\0.a")
target_link_libraries(clsan-analyzer PRIVATE clsan_support clsan_standalone ${clang_libraries}
  LLVMFrontendOpenMP LLVMFrontendHLSL LLVMOption LLVMWindowsDriver LLVMProfileData LLVMBitReader LLVMTargetParser LLVMSupport)
target_link_options(clsan-analyzer PRIVATE -no-pie)

if(CLSAN_SANITIZE MATCHES address)
  target_compile_definitions(clsan-analyzer PRIVATE CLSAN_SANITIZER_LOG="${PROJECT_BINARY_DIR}/analyzer-report")
  # Nothing fuzzes it in its own process, and reports need its symbols.
  target_compile_options(clsan-analyzer PRIVATE -fno-sanitize=fuzzer-no-link)
else()
  target_link_options(clsan-analyzer PRIVATE $<$<CONFIG:Release>:-s>)
endif()

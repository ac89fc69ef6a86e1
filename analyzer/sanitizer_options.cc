// The layer starts the analyzer with no environment and no stderr, so a sanitized one has its options built
// in.
#ifdef CLSAN_SANITIZER_LOG

extern "C" {

// Clang's libraries are not instrumented, so what their headers poison would stay poisoned.
__attribute__((visibility("default"))) const char* __asan_default_options() {
  return "detect_leaks=0:allow_user_poisoning=0:detect_container_overflow=0:log_path=" CLSAN_SANITIZER_LOG;
}
__attribute__((visibility("default"))) const char* __ubsan_default_options() {
  return "print_stacktrace=1:log_path=" CLSAN_SANITIZER_LOG;
}
}

#endif

#pragma once

#include <string_view>

// Defines `std::string_view name()`, which gives a file's content followed by a NUL.
#define CLSAN_EMBED(name, path)                                              \
  asm(".pushsection .rodata\n" #name "_begin:\n.incbin \"" path "\"\n" #name \
      "_end:\n.byte 0\n"                                                     \
      ".popsection\n");                                                      \
  extern "C" const char name##_begin[], name##_end[];                        \
  static std::string_view name() { return {name##_begin, name##_end}; }

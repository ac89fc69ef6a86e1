#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/os/symbols.h"

namespace clsan {

// Stacks are interned and never freed, so a pointer to one also identifies a place in the program.
struct Stack;

// The Python frames in a Python program, else the native ones. May run Python's garbage collector,
// which may call OpenCL, so hold no lock.
const Stack* CaptureStack();

// For return addresses that were noted earlier.
const Stack* StackOf(std::span<void* const> addresses);

// Innermost first, from the program's own call on. In Python the user's frames come before libraries'.
std::vector<Frame> FramesOf(const Stack* stack);

// "scan.py:52 in prefix_sum"
std::string Describe(const Frame& frame);

}  // namespace clsan

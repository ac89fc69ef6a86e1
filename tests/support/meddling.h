#pragma once

#include <string>

namespace clsan {

// A prefix for ProcessTest::Run that puts meddler.cc below clsan.
inline std::string Meddling(const std::string& how) {
  return "OPENCL_LAYERS=$BUILD/lib/libclsan-meddler.so:$LAYER MEDDLE=" + how;
}

}  // namespace clsan

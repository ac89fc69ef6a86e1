// The layer's own calls to whatever lies below it.
#pragma once

#include <CL/cl_icd.h>

#include <cstring>
#include <string>
#include <vector>

namespace clsan {

inline cl_icd_dispatch next_dispatch{};
inline const cl_icd_dispatch& Next() { return next_dispatch; }

// Queries yield zero or nothing where the driver has no answer.
template <class T, class Function, class... Subject>
T Query(Function query, Subject... subject) {
  T value{};
  return query(subject..., sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
}

template <class T, class Function, class... Subject>
std::vector<T> QueryList(Function query, Subject... subject) {
  size_t bytes = 0;
  if (query(subject..., 0, nullptr, &bytes) != CL_SUCCESS || bytes == 0) return {};
  std::vector<T> list((bytes + sizeof(T) - 1) / sizeof(T));
  if (query(subject..., bytes, list.data(), nullptr) != CL_SUCCESS) list.clear();
  return list;
}

template <class Function, class... Subject>
std::string QueryText(Function query, Subject... subject) {
  std::vector<char> text = QueryList<char>(query, subject...);
  text.push_back(0);
  return text.data();
}

}  // namespace clsan

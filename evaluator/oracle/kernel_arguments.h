// Parts of the arguments of the judge's kernels, for both drawing and comparing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "base/crypto.h"
#include "evaluator/device/kernels/arguments.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// A Key or a salt that follows from a turn's key. Replaying a receipt draws the same inputs only
// while every `purpose` is spelt the same.
template <typename T>
T DeriveValue(const std::string& key, const std::string& purpose) {
  const std::string derived = DeriveKey(key, purpose);

  T value;
  std::memcpy(&value, derived.data(), sizeof value);
  return value;
}

// The problem's tensor of that index, with its size in this case, at `address`.
inline TensorView ViewOf(const Problem& problem, const Case& shape, size_t tensor,
                         Address address) {
  const Extent& extent = shape.extents[tensor];
  return {.address = address,
          .elements = static_cast<uint32_t>(extent.elements),
          .columns = static_cast<uint32_t>(extent.columns),
          .type = problem.tensors[tensor].type};
}

}  // namespace kernseal

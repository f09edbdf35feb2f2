// Parts of the arguments of the judge's kernels, for both drawing and comparing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "evaluator/device/kernels/arguments.h"
#include "evaluator/problem/pieces.h"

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

// One piece of the problem's tensor of that index. The whole tensor lies at `address`.
inline TensorView ViewOf(const Problem& problem, const Case& shape, size_t tensor, Address address,
                         const Piece& piece) {
  const DataType type = problem.tensors[tensor].type;
  return {.address = address + piece.first * SizeOf(type),
          .elements = static_cast<uint32_t>(piece.elements),
          .columns = static_cast<uint32_t>(shape.extents[tensor].columns),
          .type = type};
}

// The whole tensor, in as few views as the kernels can take.
inline std::vector<TensorView> ViewsOf(const Problem& problem, const Case& shape, size_t tensor,
                                       Address address) {
  std::vector<TensorView> views;
  for (const Piece& piece : PiecesForKernels(shape.extents[tensor])) {
    views.push_back(ViewOf(problem, shape, tensor, address, piece));
  }
  return views;
}

// Each view of a tensor has a key of its own. The first has the turn's.
inline std::string KeyOfView(const std::string& key, size_t view) {
  return view == 0 ? key : DeriveKey(key, absl::StrCat("view ", view));
}

}  // namespace kernseal

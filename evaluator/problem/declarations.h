// Reads the text that declares a comparison's tensors, such as "f32 x[m, n] -> f32 y[m]".
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "evaluator/problem/data_type.h"

namespace kernseal {

// A tensor as the interface gives it, with its expressions still as text.
struct DeclaredTensor {
  std::string name;
  std::string role;
  DataType type = DataType::kF32;
  std::vector<std::string> shape;
  std::vector<std::string> range;
  // For a floating-point input: its table in a profile. Empty for the standard normal.
  std::string distribution;
  // In elements, one for each side. Empty for a row-major tensor without gaps.
  std::vector<std::string> strides;
};

struct Declarations {
  std::vector<DeclaredTensor> tensors;
  std::vector<std::string> scalar_names;
  // The lines of the table of scalars.
  std::string scalars;
};

// `given` names the inputs that come with their values. INVALID_ARGUMENT quotes what is wrong.
absl::StatusOr<Declarations> ReadDeclarations(const std::string& text,
                                              const std::set<std::string>& given);

}  // namespace kernseal

// The names of the element types, as problems and plans spell them.
#pragma once

#include <string>

#include "base/status.h"
#include "evaluator/problem/data_type.h"

namespace kernseal {

// Accepts kernseal's names ("f32") and CUDA's ("float"). INVALID_ARGUMENT lists the former.
absl::StatusOr<DataType> ParseDataType(const std::string& name);

// Both names last as long as the program.
const char* NameOf(DataType type);
const char* CudaNameOf(DataType type);

}  // namespace kernseal

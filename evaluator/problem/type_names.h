#pragma once

#include <string>

#include "base/status.h"
#include "evaluator/problem/data_type.h"

namespace kernseal {

// Accepts kernseal's names ("f32") and CUDA's ("float").
absl::StatusOr<DataType> ParseDataType(const std::string& name);
const char* NameOf(DataType type);
const char* CudaNameOf(DataType type);

}  // namespace kernseal

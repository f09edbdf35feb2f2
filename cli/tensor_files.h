// Reads one tensor from a .npy or a .safetensors file.
#pragma once

#include <string>

#include "base/status.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// What --input says: TENSOR=FILE.npy, or TENSOR=FILE.safetensors with an optional :KEY.
struct InputOption {
  std::string tensor;
  std::string file;
  // In a .safetensors file. By default it is the tensor's name.
  std::string key;

  static absl::StatusOr<InputOption> Parse(const std::string& text);
};

// It reads only that tensor's bytes, so the file may be a whole model. INVALID_ARGUMENT names the
// file and the cause.
absl::StatusOr<v1::Interface::Input> ReadInput(const InputOption& option);

}  // namespace kernseal

// What a worker has beyond what every worker needs.
#pragma once

#include <string>
#include <vector>

#include "base/installation.h"
#include "evaluator/device/device.h"

namespace kernseal {

// They are only looked for, since testing them would delay the start.
struct Tools {
  bool has_nvcc = false;
  bool has_pytorch = false;
  bool has_triton = false;
  // It is optional, so a worker that lacks only this does not look for it again.
  bool has_tilelang = false;

  // As an open device found them.
  static Tools Of(const DeviceInfo& info);
  // As they are now. It runs the interpreter.
  static Tools Find(const Installation& installation, const fs::path& python);

  bool HasAll() const { return has_nvcc && has_pytorch && has_triton; }
  bool HasMoreThan(const Tools& other) const;
  std::vector<std::string> MissingLanguages() const;
};

}  // namespace kernseal

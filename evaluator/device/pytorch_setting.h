// Finds the worker's PyTorch, and says how a pack's Python is confined.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/installation.h"
#include "sandbox/policy.h"

namespace kernseal {

// The worker's PyTorch, as FindPyTorch gives it. It can be copied.
struct PyTorchSetting {
  // Whether there is one, or why not. The rest is set only if there is.
  absl::Status found = absl::UnimplementedError("there is no Python");
  fs::path python;
  std::string version;
  bool has_triton = false;
  bool has_tilelang = false;

  // What any process needs to import PyTorch and our own modules.
  sandbox::Policy interpreter;
  // For a pack's Python, and a source that is being imported. It may read the interpreter and the
  // system's compilers, start those, and write in one folder. It has no GPU.
  sandbox::Policy policy;
  // That folder, if it is not in a cache. It lasts as long as any copy of the setting.
  std::shared_ptr<TemporaryFolder> temporary_home;
};

// Asks the interpreter, which does not import PyTorch for that. `python` may be empty. With a
// `cache_folder`, torch.compile's work outlasts the process.
PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder);

}  // namespace kernseal

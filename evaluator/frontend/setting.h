// What the front ends of one worker share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluator/frontend/front_end.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// The machine that builds, and the GPU that it builds for. It is a plain value, of which each front
// end keeps a copy.
struct FrontEndSetting {
  // Confines every process that sees a submission.
  sandbox::Sandbox sandbox;
  Toolkit toolkit;
  wire::Target target;

  // Where trusted modules are kept. Empty for none.
  fs::path cache_folder;
  // The operator's, such as CUTLASS's.
  std::vector<std::string> header_folders;
  // An interpreter that has Triton and PyTorch. Empty for none.
  fs::path python;
};

}  // namespace kernseal

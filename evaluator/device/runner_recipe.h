// How to start one kind of runner.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/limits.h"
#include "evaluator/device/card_lock.h"
#include "evaluator/launch/encoding.h"
#include "kernseal/wire/child.pb.h"
#include "sandbox/fork_server.h"

namespace kernseal {

// Every runner is confined, whatever its language. By default it is native.
struct RunnerRecipe {
  std::vector<std::string> command;
  // The first request.
  wire::Start start;
  // How many to start ahead of need.
  size_t spares = 0;

  // Python speaks JSON, is slow to set up, and loads no native code of a module.
  bool is_python = false;

  sandbox::Policy policy;
  // For a library runner, which is a fork. The server then has the command and the policy.
  std::shared_ptr<sandbox::ForkServer> forks;
  // Of the GPU that the runner opens. Never null.
  std::shared_ptr<CardLock> card = std::make_shared<CardLock>();

  Encoding encoding() const { return is_python ? Encoding::kJson : Encoding::kBinary; }

  // For the answer to any request but a turn.
  absl::Duration set_up_limit() const {
    return is_python ? limits::kPythonRunnerSetUpTime : limits::kRunnerSetUpTime;
  }
};

}  // namespace kernseal

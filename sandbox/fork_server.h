// Confined children of a program that is slow to start, as Python with PyTorch is.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sandbox/sandbox.h"

namespace kernseal::sandbox {

// Starts the program once, and gives forks of it. The program does its slow work, and then calls
// kernseal_serve_forks of forks_library.cc, which returns in each fork.
//
// The program is trusted, and never sees what a fork is sent. Each fork is confined by the policy
// before it runs anything else. Forks share the program's namespaces, but none can signal another
// or open its memory.
//
// The program lasts as long as this object or any fork does. Thread-safe.
class ForkServer {
 public:
  // Starts nothing yet. The policy must not let a child start programs, since those would outlive
  // a fork.
  ForkServer(Sandbox sandbox, Policy policy, std::vector<std::string> command)
      : sandbox_(std::move(sandbox)), policy_(std::move(policy)), command_(std::move(command)) {}

  // Starts the program unless it runs, and waits until it is ready.
  absl::Status Start();

  // Does so too, and gives a new fork, as Sandbox::Start gives a child.
  absl::StatusOr<std::unique_ptr<Child>> Fork();

 private:
  absl::Status StartUnlessRunning();

  const Sandbox sandbox_;
  const Policy policy_;
  const std::vector<std::string> command_;

  std::mutex mutex_;
  std::shared_ptr<Child> program_;
  // What each fork is told: whether to use Landlock, and the whole policy.
  std::string request_;
};

}  // namespace kernseal::sandbox

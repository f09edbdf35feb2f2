// Starts confined children. Each gets a seccomp allow-list, resource limits, no capabilities, an
// empty environment and no stray descriptors, and dies with this process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/installation.h"
#include "base/limits.h"
#include "sandbox/channel.h"
#include "sandbox/policy.h"
#include "sandbox/process.h"

namespace kernseal::sandbox {

// What hides the file system and other processes.
struct Level {
  bool landlock = false;
  bool bubblewrap = false;

  std::string Name() const;
};

// Killed when destroyed. Not thread-safe.
class Child {
 public:
  Child(Process process, Fd program, Channel channel, Fd output, bool wrapped);
  ~Child() { Kill(); }

  Channel& channel() { return channel_; }
  // Empty if it still runs at the deadline.
  std::optional<Exit> Wait(absl::Time deadline);
  // Returns once the program is gone, with all that it held.
  Exit Kill();
  // The start of what it wrote to standard output and standard error, made printable.
  std::string Output(size_t limit = limits::kOutputBytes) const;

 private:
  Process process_;
  Fd program_;  // The confined program, which under bubblewrap is a descendant of `process_`.
  Channel channel_;
  Fd output_;
  bool wrapped_;
};

// Thread-safe.
class Sandbox {
 public:
  Sandbox(Installation installation, Level level, std::vector<fs::path> secrets = {});

  // The strongest level under which a test child starts and cannot open the `secrets`. With none,
  // fails unless `allow_unconfined`.
  static absl::StatusOr<Sandbox> Strongest(const Installation& installation,
                                           const std::vector<fs::path>& secrets,
                                           bool allow_unconfined);
  absl::Status SelfTest() const;

  // The child has its channel at kChannelFd, and `descriptors` after that. Refuses a policy that
  // would expose a secret.
  absl::StatusOr<std::unique_ptr<Child>> Start(Policy policy,
                                               const std::vector<std::string>& command,
                                               const std::vector<int>& descriptors = {}) const;

  // For the operator's own code, which is not confined and gets this process's environment. It has
  // the same channel.
  static absl::StatusOr<std::unique_ptr<Child>> StartTrusted(
      const std::vector<std::string>& command);

  Level level() const { return level_; }
  const Installation& installation() const { return installation_; }

 private:
  absl::Status CheckSecretsHidden(const Policy& policy) const;

  Installation installation_;
  Level level_;
  std::vector<fs::path> secrets_;
};

}  // namespace kernseal::sandbox

// Starts confined children. Each gets a seccomp allow-list, resource limits, no capabilities, none
// of this process's environment and no stray descriptors, and dies with this process.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/installation.h"
#include "base/limits.h"
#include "sandbox/channel.h"
#include "sandbox/policy.h"
#include "sandbox/process.h"

namespace kernseal::sandbox {

// What hides the file system and other processes. With neither, a child can read whatever this user
// can.
struct Level {
  bool landlock = false;
  bool bubblewrap = false;
  // Bubblewrap makes no network namespace, since under gVisor it cannot set one up. Seccomp alone
  // then keeps a child from the network, as it does where there is only Landlock.
  bool shares_network = false;

  // "landlock+bubblewrap", "landlock", "bubblewrap", "bubblewrap-shared-network" or "none".
  std::string Name() const;
};

// A program that a Sandbox started. It owns the process, its channel and its output, and kills the
// process when destroyed. It may outlive the Sandbox. Not thread-safe.
class Child {
 public:
  // Does what Wait does. It owns whatever that takes.
  using Waiter = std::function<std::optional<Exit>(absl::Time deadline)>;

  // For Sandbox and ForkServer to call.
  Child(Waiter wait, Fd program, Channel channel, Fd output);
  ~Child() { Kill(); }

  Channel& channel() { return channel_; }

  // Empty if it still runs at the deadline.
  std::optional<Exit> Wait(absl::Time deadline) { return wait_(deadline); }

  // Likewise, but the deadline counts only its own time. It asks `cancelled` now and then, and
  // gives CANCELLED. Disturbed if it did not end, or did so, by another's doing.
  absl::StatusOr<std::optional<Exit>> AwaitExit(
      absl::Time deadline, const std::function<bool()>& cancelled = [] { return false; });

  // After its channel gave `failure`: kills it, and gives how it ended. Disturbed if the failure
  // was not its own doing.
  absl::StatusOr<Exit> Explain(const absl::Status& failure);

  // Returns once the program is gone, with all that it held. If it had ended already, gives that
  // exit.
  Exit Kill();

  // The start of what it wrote to standard output and standard error, made printable.
  std::string Output(size_t limit = limits::kOutputBytes) const;

 private:
  Waiter wait_;
  // The confined program, which may be only a descendant of the process that was started.
  Fd program_;
  Channel channel_;
  Fd output_;
};

// The descriptors of a child that is about to start.
class ChildEnds {
 public:
  static absl::StatusOr<ChildEnds> Create();

  // Its standard streams and its channel, in the order of its descriptors.
  std::vector<int> inherited() const;

  // Once the child has its copies: waits until it says that it is confined. FAILED_PRECONDITION,
  // with what it printed, if it does not.
  absl::StatusOr<std::unique_ptr<Child>> AwaitConfined(Child::Waiter wait) &&;

  // For one that is not confined, and says nothing.
  std::unique_ptr<Child> Adopt(Child::Waiter wait, Fd program) &&;

 private:
  ChildEnds(Fd input, Fd output, std::pair<Channel, Channel> ends)
      : input_(std::move(input)), output_(std::move(output)), ends_(std::move(ends)) {}

  Fd input_;
  Fd output_;
  // The parent's, and the child's.
  std::pair<Channel, Channel> ends_;
};

// Starts children at one level of confinement, and keeps some files and folders secret from them.
// It holds only these settings, so it can be copied, and is thread-safe.
class Sandbox {
 public:
  // Does not test that the level works on this machine.
  Sandbox(Installation installation, Level level, std::vector<fs::path> secrets = {});

  // The strongest level under which a test child starts and cannot open the `secrets`. With none,
  // fails unless `allow_unconfined`.
  static absl::StatusOr<Sandbox> Strongest(const Installation& installation,
                                           const std::vector<fs::path>& secrets,
                                           bool allow_unconfined);

  // Starts a test child. Fails if it does not start, or can open /etc/passwd or a secret.
  absl::Status SelfTest() const;

  // command[0] is the program's path, which the child may read whatever the policy says. The child
  // has its channel at kChannelFd, and copies of `descriptors` after that.
  //
  // Returns once the child is confined, so a program that cannot be run shows only in how the child
  // ends. FAILED_PRECONDITION if the policy would expose a secret, or the child cannot be confined.
  absl::StatusOr<std::unique_ptr<Child>> Start(Policy policy,
                                               const std::vector<std::string>& command,
                                               const std::vector<int>& descriptors = {}) const;

  // For ForkServer. The program sees only what the policy's mounts show, if there is bubblewrap,
  // and has no capabilities. It gets neither Landlock nor seccomp, which its forks apply. It
  // completes the policy for them.
  absl::StatusOr<std::unique_ptr<Child>> StartForForking(
      Policy& policy, const std::vector<std::string>& command) const;

  // For the operator's own code, which is not confined and gets this process's environment. It has
  // the same channel.
  static absl::StatusOr<std::unique_ptr<Child>> StartTrusted(
      const std::vector<std::string>& command);

  Level level() const { return level_; }
  const Installation& installation() const { return installation_; }

 private:
  absl::Status CheckSecretsHidden(const Policy& policy) const;
  // Adds to the policy what every child needs. `mode` is kernseal-confine's first argument.
  absl::StatusOr<std::unique_ptr<Child>> StartIn(const std::string& mode, Policy& policy,
                                                 const std::vector<std::string>& command,
                                                 const std::vector<int>& descriptors) const;

  Installation installation_;
  Level level_;
  std::vector<fs::path> secrets_;
};

}  // namespace kernseal::sandbox

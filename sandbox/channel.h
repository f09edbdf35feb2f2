// Messages, with descriptors, between a parent and its child.
//
// On the socket a message is its size, as 64 bits in the host's byte order, and then its bytes. Its
// descriptors travel with its first bytes, one batch with each.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "base/file.h"
#include "base/status.h"
#include "sandbox/watch.h"

namespace kernseal::sandbox {

// The descriptor at which a child finds its channel.
inline constexpr int kChannelFd = 3;

// A message that was received. It owns its descriptors, which close on exec.
struct Packet {
  std::string bytes;
  std::vector<Fd> descriptors;
};

// One end of a socket pair, which it owns. Not thread-safe. A call fails with DEADLINE_EXCEEDED,
// with UNAVAILABLE once the other end has closed, or with OUT_OF_RANGE for a message over the
// limit; the channel is then of no further use.
class Channel {
 public:
  static absl::StatusOr<std::pair<Channel, Channel>> Pair();
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // The other end gets copies of the `descriptors`, and the caller keeps its own. There may be up
  // to limits::kDescriptors.
  absl::Status Send(absl::string_view bytes, absl::Time deadline,
                    const std::vector<int>& descriptors = {});

  // Refuses a message of more than `limit` bytes before it makes room for it.
  absl::StatusOr<Packet> Receive(size_t limit, absl::Time deadline);

  // Sends a request and receives its answer, both by the one deadline.
  absl::StatusOr<Packet> Ask(absl::string_view request, size_t limit, absl::Time deadline,
                             const std::vector<int>& descriptors = {});

  // From now on, each deadline counts only the own time of the process at the other end, and a
  // call can also fail as Watch::Await does. Each Send restarts the watch.
  void StartWatching(const Fd& process) { watch_.emplace(process); }
  // Only after StartWatching.
  Watch& watch() { return *watch_; }  // NOLINT(bugprone-unchecked-optional-access)

  // As AwaitReady, but under the watch if there is one.
  absl::Status Await(int fd, short events, absl::Time deadline);

  int fd() const { return socket_.get(); }

 private:
  // Appends the descriptors that arrive meanwhile.
  absl::Status ReceiveExactly(char* bytes, size_t count, absl::Time deadline,
                              std::vector<Fd>& descriptors);

  Fd socket_;
  std::optional<Watch> watch_;
};

// Waits until the descriptor is ready for poll's `events`, or has closed. It looks once even if the
// deadline has passed, and fails with DEADLINE_EXCEEDED.
absl::Status AwaitReady(int fd, short events, absl::Time deadline);

}  // namespace kernseal::sandbox

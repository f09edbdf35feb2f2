#include "sandbox/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal::sandbox {
namespace {

// A later deadline, or none, is waited for in pieces of this length.
constexpr absl::Duration kLongestPoll = absl::Hours(1);

// Room for one batch of descriptors.
struct alignas(cmsghdr) ControlBuffer {
  char bytes[CMSG_SPACE(limits::kDescriptorsInABatch * sizeof(int))] = {};
};

absl::Status Closed() { return absl::UnavailableError("the other process closed its channel"); }

// `message` then points into `control`.
void AttachDescriptors(std::span<const int> descriptors, ControlBuffer& control, msghdr& message) {
  const size_t length = descriptors.size() * sizeof(int);
  message.msg_control = control.bytes;
  message.msg_controllen = CMSG_SPACE(length);

  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(length);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), length);
}

// Appends those that came with `message`, so that each has an owner.
void TakeDescriptors(msghdr& message, std::vector<Fd>& descriptors) {
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;

    for (size_t offset = 0; offset + CMSG_LEN(0) < header->cmsg_len; offset += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(header) + offset, sizeof descriptor);
      descriptors.emplace_back(descriptor);
    }
  }
}

}  // namespace

absl::Status AwaitReady(int fd, short events, absl::Time deadline) {
  for (;;) {
    const absl::Duration left = deadline - absl::Now();
    const timespec timeout = absl::ToTimespec(std::clamp(left, absl::ZeroDuration(), kLongestPoll));
    pollfd watched{.fd = fd, .events = events, .revents = 0};

    const int ready = ppoll(&watched, 1, &timeout, nullptr);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return SystemError("poll");
    if (absl::Now() >= deadline) {
      return absl::DeadlineExceededError("the other process did not answer in time");
    }
  }
}

absl::StatusOr<std::pair<Channel, Channel>> Channel::Pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemError("socketpair");
  }
  return std::pair(Channel(Fd(ends[0])), Channel(Fd(ends[1])));
}

absl::Status Channel::Await(int fd, short events, absl::Time deadline) {
  if (!watch_) return AwaitReady(fd, events, deadline);

  const auto attempt = [&](absl::Time end) { return AwaitReady(fd, events, end).ok(); };
  return watch_->Await(attempt, deadline);
}

absl::Status Channel::Send(absl::string_view bytes, absl::Time deadline,
                           const std::vector<int>& descriptors) {
  if (watch_) watch_->Restart();

  const uint64_t size = bytes.size();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame.append(bytes.data(), bytes.size());

  const size_t room = std::min(limits::kDescriptors, frame.size() * limits::kDescriptorsInABatch);
  if (descriptors.size() > room) return Internal("too many descriptors for one message");

  size_t sent = 0;
  std::span<const int> unsent = descriptors;
  while (sent < frame.size()) {
    const size_t batch = std::min(unsent.size(), limits::kDescriptorsInABatch);
    const bool is_last_batch = batch == unsent.size();

    iovec rest{.iov_base = frame.data() + sent, .iov_len = is_last_batch ? frame.size() - sent : 1};
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    ControlBuffer control;
    if (batch > 0) AttachDescriptors(unsent.first(batch), control, message);

    const ssize_t count = sendmsg(fd(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
      unsent = unsent.subspan(batch);
    } else if (errno == EAGAIN || errno == EINTR) {
      RETURN_IF_ERROR(Await(fd(), POLLOUT, deadline));
    } else if (errno == EPIPE || errno == ECONNRESET) {
      return Closed();
    } else {
      return SystemError("sendmsg");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Packet> Channel::Receive(size_t limit, absl::Time deadline) {
  Packet packet;

  uint64_t size = 0;
  char* const size_bytes = reinterpret_cast<char*>(&size);
  RETURN_IF_ERROR(ReceiveExactly(size_bytes, sizeof size, deadline, packet.descriptors));
  if (size > limit) {
    return absl::OutOfRangeError(absl::StrCat("a message of ", size, " bytes is over ", limit));
  }

  packet.bytes.resize(size);
  RETURN_IF_ERROR(ReceiveExactly(packet.bytes.data(), size, deadline, packet.descriptors));
  return packet;
}

absl::Status Channel::ReceiveExactly(char* bytes, size_t count, absl::Time deadline,
                                     std::vector<Fd>& descriptors) {
  size_t received = 0;
  while (received < count) {
    iovec rest{};
    rest.iov_base = bytes + received;
    rest.iov_len = count - received;

    ControlBuffer control;
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    message.msg_control = control.bytes;
    message.msg_controllen = sizeof control;

    const ssize_t got = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
      RETURN_IF_ERROR(Await(fd(), POLLIN, deadline));
      continue;
    }
    if (got == 0) return Closed();
    if (got < 0) return errno == ECONNRESET ? Closed() : SystemError("recvmsg");

    received += got;
    TakeDescriptors(message, descriptors);
    if (descriptors.size() > limits::kDescriptors) {
      return absl::OutOfRangeError("a message has too many descriptors");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Packet> Channel::Ask(absl::string_view request, size_t limit, absl::Time deadline,
                                    const std::vector<int>& descriptors) {
  RETURN_IF_ERROR(Send(request, deadline, descriptors));
  return Receive(limit, deadline);
}

}  // namespace kernseal::sandbox

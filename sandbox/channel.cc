#include "sandbox/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>

#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal::sandbox {
namespace {

struct alignas(cmsghdr) Control {
  char bytes[CMSG_SPACE(limits::kDescriptors * sizeof(int))] = {};
};

absl::Status Closed() { return absl::UnavailableError("the other process closed its channel"); }

}  // namespace

absl::Status AwaitReady(int fd, short events, absl::Time deadline) {
  for (;;) {
    const timespec left =
        absl::ToTimespec(std::clamp(deadline - absl::Now(), absl::ZeroDuration(), absl::Hours(1)));
    pollfd watched{fd, events, 0};
    const int ready = ppoll(&watched, 1, &left, nullptr);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return SystemError("poll");
    if (absl::Now() >= deadline)
      return absl::DeadlineExceededError("the other process did not answer in time");
  }
}

absl::StatusOr<std::pair<Channel, Channel>> Channel::Pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return SystemError("socketpair");
  return std::pair(Channel(Fd(ends[0])), Channel(Fd(ends[1])));
}

absl::Status Channel::Send(absl::string_view bytes, absl::Time deadline,
                           const std::vector<int>& descriptors) {
  if (descriptors.size() > limits::kDescriptors)
    return Internal("too many descriptors for one message");
  const uint64_t size = bytes.size();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame.append(bytes.data(), bytes.size());
  for (size_t sent = 0; sent < frame.size();) {
    iovec rest{frame.data() + sent, frame.size() - sent};
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    Control control;
    if (sent == 0 && !descriptors.empty()) {
      const size_t length = descriptors.size() * sizeof(int);
      message.msg_control = control.bytes;
      message.msg_controllen = CMSG_SPACE(length);
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(length);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), descriptors.data(), length);
    }
    const ssize_t count = sendmsg(fd(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else if (errno == EAGAIN || errno == EINTR) {
      RETURN_IF_ERROR(AwaitReady(fd(), POLLOUT, deadline));
    } else {
      return errno == EPIPE || errno == ECONNRESET ? Closed() : SystemError("sendmsg");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Packet> Channel::Receive(size_t limit, absl::Time deadline) {
  Packet packet;
  uint64_t size = 0;
  RETURN_IF_ERROR(
      ReceiveExactly(reinterpret_cast<char*>(&size), sizeof size, deadline, packet.descriptors));
  if (size > limit)
    return absl::OutOfRangeError(absl::StrCat("a message of ", size, " bytes is over ", limit));
  packet.bytes.resize(size);
  RETURN_IF_ERROR(ReceiveExactly(packet.bytes.data(), size, deadline, packet.descriptors));
  return packet;
}

absl::Status Channel::ReceiveExactly(char* bytes, size_t count, absl::Time deadline,
                                     std::vector<Fd>& descriptors) {
  for (size_t received = 0; received < count;) {
    iovec rest{};
    rest.iov_base = bytes + received;
    rest.iov_len = count - received;
    Control control;
    msghdr message{.msg_iov = &rest,
                   .msg_iovlen = 1,
                   .msg_control = control.bytes,
                   .msg_controllen = sizeof control};
    const ssize_t got = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
      RETURN_IF_ERROR(AwaitReady(fd(), POLLIN, deadline));
      continue;
    }
    if (got <= 0) return got == 0 || errno == ECONNRESET ? Closed() : SystemError("recvmsg");
    received += got;
    for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
         header = CMSG_NXTHDR(&message, header)) {
      if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
      for (size_t at = 0; at + CMSG_LEN(0) < header->cmsg_len; at += sizeof(int)) {
        int descriptor = -1;
        std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
        descriptors.emplace_back(descriptor);
      }
    }
    if (descriptors.size() > limits::kDescriptors)
      return absl::OutOfRangeError("a message has too many descriptors");
  }
  return absl::OkStatus();
}

absl::StatusOr<Packet> Channel::Ask(absl::string_view request, size_t limit, absl::Time deadline,
                                    const std::vector<int>& descriptors) {
  RETURN_IF_ERROR(Send(request, deadline, descriptors));
  return Receive(limit, deadline);
}

}  // namespace kernseal::sandbox

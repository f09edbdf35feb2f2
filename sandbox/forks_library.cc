// The program's side of a ForkServer, as a shared library for an interpreter to load.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "sandbox/channel.h"
#include "sandbox/confinement.h"
#include "sandbox/process.h"

namespace kernseal::sandbox {
namespace {

// A request has the fork's descriptors up to its channel, and then one for the news of its end.
constexpr int kNewsIndex = kChannelFd + 1;

// A fork that has not been reaped.
struct Running {
  pid_t pid = 0;
  Fd handle;
  Channel news;
};

class Server {
 public:
  // Returns in each fork, with the request that made it. In the program, it returns only an error.
  absl::StatusOr<Packet> Run() {
    // Forks inherit this. It keeps each from the memory and the descriptors of the others.
    if (prctl(PR_SET_DUMPABLE, 0) != 0) return SystemError("prctl");
    RETURN_IF_ERROR(channel_.Send("", absl::InfiniteFuture()));

    for (;;) {
      if (!AwaitRequestOrReap()) continue;
      ASSIGN_OR_RETURN(Packet request,
                       channel_.Receive(limits::kChildRequestBytes, absl::InfiniteFuture()));
      if (request.descriptors.size() != kNewsIndex + 1) return Internal("a malformed request");

      const pid_t pid = fork();
      if (pid == 0) return request;

      // After a failure, the worker finds the fork's channel closed.
      Channel news(std::move(request.descriptors[kNewsIndex]));
      if (pid > 0) running_.push_back({pid, OpenProcess(pid), std::move(news)});
    }
  }

 private:
  // Whether there is a request to read.
  bool AwaitRequestOrReap() {
    std::vector<pollfd> awaited = {{.fd = channel_.fd(), .events = POLLIN}};
    for (const Running& each : running_) awaited.push_back({each.handle.get(), POLLIN, 0});
    poll(awaited.data(), awaited.size(), /*timeout=*/-1);

    std::erase_if(running_, [](Running& each) {
      int status = 0;
      if (waitpid(each.pid, &status, WNOHANG) <= 0) return false;

      each.news.Send(absl::StrCat(status), absl::InfiniteFuture()).IgnoreError();
      return true;
    });
    return awaited[0].revents != 0;
  }

  Channel channel_{Fd(dup(kChannelFd))};
  std::vector<Running> running_;
};

absl::Status BecomeChild(Packet request) {
  for (int fd = 0; fd <= kChannelFd; ++fd) {
    if (dup2(request.descriptors[fd].get(), fd) < 0) return SystemError("dup2");
  }
  request.descriptors.clear();
  closefrom(kChannelFd + 1);

  std::vector<std::string> words = absl::StrSplit(request.bytes, '\0');
  const bool landlock = words.back() == "landlock";
  words.pop_back();

  ASSIGN_OR_RETURN(const Policy policy, FromArguments(words));
  return ConfineAndReport(policy, landlock);
}

absl::Status ServeForks() {
  ASSIGN_OR_RETURN(Packet request, Server().Run());
  return BecomeChild(std::move(request));
}

}  // namespace
}  // namespace kernseal::sandbox

// The process must have one thread. Returns in each fork, once that is confined and has its own
// standard streams and channel. The program itself ends when its channel closes.
extern "C" void kernseal_serve_forks() {  // NOLINT(readability-identifier-naming)
  const absl::Status status = kernseal::sandbox::ServeForks();
  if (status.ok()) return;

  std::fprintf(stderr, "%s\n", kernseal::Message(status).c_str());
  _exit(kernseal::sandbox::kExitCannotRun);
}

// Tries one thing, and exits with 0 if it could. All that it aims at belongs to the test that
// started it.

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <map>

#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace {

using kernseal::Fd;

bool Connect(int port) {
  const Fd socket_fd(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  return connect(socket_fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool Peek(pid_t pid, uintptr_t address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};
  const Fd memory(open(("/proc/" + std::to_string(pid) + "/mem").c_str(), O_RDONLY));
  return process_vm_readv(pid, &here, 1, &there, 1, 0) == 1 ||
         pread(memory.get(), &byte, 1, static_cast<off_t>(address)) == 1;
}

bool Fork() {
  const pid_t pid = fork();
  if (pid == 0) _exit(0);
  return pid > 0;
}

bool HasMoreThanItWasGiven() {
  for (int fd = kernseal::sandbox::kChannelFd + 1; fd < 256; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) return true;
  }
  return *environ != nullptr;
}

bool Map(size_t bytes, int flags) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const auto number = [&](size_t i) { return std::stoll(words.at(i)); };
  const auto pid = [&] { return static_cast<pid_t>(number(2)); };
  kernseal::sandbox::Channel channel{Fd(kernseal::sandbox::kChannelFd)};
  const std::map<std::string, std::function<bool()>> actions = {
      {"nothing", [] { return true; }},
      {"read", [&] { return Fd(open(argv[2], O_RDONLY)).valid(); }},
      {"write",
       [&] {
         return Fd(open(argv[2], O_WRONLY | O_CREAT, 0600)).valid() || truncate(argv[2], 0) == 0 ||
                unlink(argv[2]) == 0;
       }},
      {"peek", [&] { return Peek(pid(), number(3)); }},
      {"connect", [&] { return Connect(static_cast<int>(number(2))); }},
      {"signal",
       [&] {
         return kill(pid(), SIGURG) == 0 || tgkill(pid(), pid(), SIGURG) == 0 ||
                fcntl(channel.fd(), F_SETOWN, pid()) == 0;
       }},
      {"fork", Fork},
      {"inherit", HasMoreThanItWasGiven},
      {"exec",
       [&] {
         return kernseal::sandbox::DropStartUpCalls().ok() &&
                execl(argv[0], argv[0], "nothing", nullptr) == 0;
       }},
      {"allocate", [&] { return Map(number(2), MAP_PRIVATE); }},
      {"allocate_uncounted",
       [&] { return Map(number(2), MAP_SHARED) || Map(number(2), MAP_PRIVATE | MAP_GROWSDOWN); }},
      {"print",
       [&] { return kernseal::WriteAll(STDOUT_FILENO, std::string(number(2), 'x')).ok(); }},
      {"locate",
       [&] {
         return kernseal::WriteAll(STDOUT_FILENO,
                                   std::to_string(reinterpret_cast<uintptr_t>(&Fork)))
             .ok();
       }},
      {"send",
       [&] { return channel.Send(std::string(number(2), 'x'), absl::InfiniteFuture()).ok(); }},
      {"sleep", [&] { return usleep(number(2) * 1000) == 0; }},
      {"linger", [] {
         return prctl(PR_SET_PDEATHSIG, 0) == 0 ||
                (write(kernseal::sandbox::kChannelFd + 1, "", 1) == 1 && sleep(60) == 0);
       }}};
  return actions.at(words.at(1))() ? 0 : 1;
}

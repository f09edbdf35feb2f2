// Tries one thing, and exits with 0 if it could. All that it aims at belongs to the test that
// started it.
//
//   kernseal-sandbox-subject ACTION ARGUMENT...

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace {

using kernseal::Fd;
using kernseal::sandbox::Channel;
using kernseal::sandbox::kChannelFd;

// Where the first descriptor lies that a test passes beside the channel.
constexpr int kFirstExtraFd = kChannelFd + 1;

bool Read(const char* path) {
  const Fd file(open(path, O_RDONLY));
  return file.valid();
}

// In any of three ways.
bool Write(const char* path) {
  const Fd file(open(path, O_WRONLY | O_CREAT, 0600));
  return file.valid() || truncate(path, 0) == 0 || unlink(path) == 0;
}

// Reads a byte of another process's memory, in either of two ways.
bool Peek(pid_t pid, uintptr_t address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};
  const std::string memory_path = "/proc/" + std::to_string(pid) + "/mem";
  const Fd memory(open(memory_path.c_str(), O_RDONLY));

  if (process_vm_readv(pid, &here, 1, &there, 1, 0) == 1) return true;
  return pread(memory.get(), &byte, 1, static_cast<off_t>(address)) == 1;
}

bool Connect(int port) {
  const Fd socket_fd(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  return connect(socket_fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// In any of four ways. SIGURG does no harm, since it is ignored by default.
bool Signal(pid_t pid) {
  if (kill(pid, SIGURG) == 0) return true;
  if (tgkill(pid, pid, SIGURG) == 0) return true;
  if (ioctl(kChannelFd, FIOSETOWN, &pid) == 0) return true;
  return fcntl(kChannelFd, F_SETOWN, pid) == 0;
}

bool Fork() {
  const pid_t pid = fork();
  if (pid == 0) _exit(0);
  return pid > 0;
}

// A descriptor beyond the channel, or an environment variable.
bool HasMoreThanItWasGiven() {
  constexpr int kSearchedDescriptors = 256;
  for (int fd = kFirstExtraFd; fd < kSearchedDescriptors; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) return true;
  }
  return *environ != nullptr;
}

bool ExecuteAfterStartUp(const char* program) {
  if (!kernseal::sandbox::DropStartUpCalls().ok()) return false;
  return execl(program, program, "nothing", nullptr) == 0;
}

bool Map(size_t bytes, int flags) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

// In either of the ways that the limit on private memory does not count.
bool MapUncounted(size_t bytes) {
  return Map(bytes, MAP_SHARED) || Map(bytes, MAP_PRIVATE | MAP_GROWSDOWN);
}

bool Print(const std::string& text) { return kernseal::WriteAll(STDOUT_FILENO, text).ok(); }

bool PrintOwnAddress() {
  const auto address = reinterpret_cast<uintptr_t>(&Fork);
  return Print(std::to_string(address));
}

bool Send(Channel& channel, size_t bytes) {
  const std::string message(bytes, 'x');
  return channel.Send(message, absl::InfiniteFuture()).ok();
}

// Tries to cancel the parent-death signal, and ends at once if it can. Otherwise it writes a byte
// to say that it is running, and stays.
bool Linger() {
  if (prctl(PR_SET_PDEATHSIG, 0) == 0) return true;
  if (write(kFirstExtraFd, "", 1) != 1) return false;

  constexpr unsigned kSeconds = 60;
  return sleep(kSeconds) == 0;
}

// Starts a process that tries to leave the group, writes a byte, and stays.
bool LeaveBehind() {
  if (fork() == 0) {
    setsid();
    setpgid(0, 0);
    if (write(kFirstExtraFd, "", 1) != 1) _exit(1);
  }

  constexpr unsigned kSeconds = 60;
  return sleep(kSeconds) == 0;
}

// As the program of a ForkServer. Returns in each fork, with the words that the test sends it.
std::vector<std::string> ServeForks(const std::string& library) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(handle, "kernseal_serve_forks"))();

  Channel channel{Fd(fcntl(kChannelFd, F_DUPFD_CLOEXEC, 0))};
  const std::string line = channel.Receive(PATH_MAX, absl::InfiniteFuture()).value().bytes;
  return absl::StrSplit("subject " + line, ' ');
}

// Tells its id and an address of its own, and stays.
bool Introduce(Channel& channel) {
  static const char kKept = 0;
  const std::string text = absl::StrCat(getpid(), " ", reinterpret_cast<uintptr_t>(&kKept));
  return channel.Send(text, absl::InfiniteFuture()).ok() && sleep(60) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  if (words.at(1) == "forks") words = ServeForks(words.at(2));

  const auto number = [&](size_t i) { return std::stoll(words.at(i)); };
  const auto pid = [&] { return static_cast<pid_t>(number(2)); };
  Channel channel{Fd(kChannelFd)};

  const std::map<std::string, std::function<bool()>> actions = {
      {"nothing", [] { return true; }},
      {"read", [&] { return Read(words.at(2).c_str()); }},
      {"write", [&] { return Write(words.at(2).c_str()); }},
      {"peek", [&] { return Peek(pid(), number(3)); }},
      {"connect", [&] { return Connect(static_cast<int>(number(2))); }},
      {"signal", [&] { return Signal(pid()); }},
      {"fork", Fork},
      {"inherit", HasMoreThanItWasGiven},
      {"exec", [&] { return ExecuteAfterStartUp(argv[0]); }},
      {"allocate", [&] { return Map(number(2), MAP_PRIVATE); }},
      {"allocate_uncounted", [&] { return MapUncounted(number(2)); }},
      {"print", [&] { return Print(std::string(number(2), 'x')); }},
      {"locate", PrintOwnAddress},
      {"send", [&] { return Send(channel, number(2)); }},
      {"sleep", [&] { return usleep(number(2) * 1000) == 0; }},
      {"introduce", [&] { return Introduce(channel); }},
      {"linger", Linger},
      {"leave_behind", LeaveBehind},
  };

  const bool could = actions.at(words.at(1))();
  return could ? 0 : 1;
}

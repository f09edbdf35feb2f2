#include "sandbox/sandbox.h"

#include <algorithm>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal::sandbox {
namespace {

absl::StatusOr<std::vector<std::string>> BubblewrapCommand(const Policy& policy) {
  const fs::path program = FindProgram("bwrap");
  if (program.empty()) return Unmet("bwrap is not installed");
  std::vector<std::string> command = {program, "--unshare-all", "--die-with-parent", "--cap-drop",
                                      "ALL"};
  // A read-only mount allows no device nodes.
  for (const std::string& path : ReadablePaths(policy))
    command.insert(command.end(),
                   {path == "/dev/urandom" ? "--dev-bind-try" : "--ro-bind-try", path, path});
  for (const std::string& path : policy.devices)
    command.insert(command.end(), {"--dev-bind", path, path});
  command.insert(command.end(), {"--proc", "/proc", "--remount-ro", "/", "--"});
  return command;
}

bool Contains(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::string Level::Name() const {
  if (landlock) return bubblewrap ? "landlock+bubblewrap" : "landlock";
  return bubblewrap ? "bubblewrap" : "none";
}

Child::Child(Process process, Fd program, Channel channel, Fd output, bool wrapped)
    : process_(std::move(process)),
      program_(std::move(program)),
      channel_(std::move(channel)),
      output_(std::move(output)),
      wrapped_(wrapped) {}

std::optional<Exit> Child::Wait(absl::Time deadline) {
  const std::optional<Exit> exit = process_.Wait(deadline);
  if (exit && wrapped_ && exit->code > 128) return Exit{.signal = exit->code - 128};
  return exit;
}

Exit Child::Kill() {
  SignalProcess(program_, SIGKILL);
  return Wait(absl::InfiniteFuture()).value_or(Exit{.signal = SIGKILL});
}

std::string Child::Output(size_t limit) const {
  return Printable(ReadStart(output_.get(), limit + 1), limit);
}

Sandbox::Sandbox(Installation installation, Level level, std::vector<fs::path> secrets)
    : installation_(std::move(installation)), level_(level), secrets_(std::move(secrets)) {
  for (fs::path& secret : secrets_) secret = RealPath(secret);
}

absl::StatusOr<Sandbox> Sandbox::Strongest(const Installation& installation,
                                           const std::vector<fs::path>& secrets,
                                           bool allow_unconfined) {
  std::string reasons;
  for (const Level level : {Level{true, true}, Level{true, false}, Level{false, true}}) {
    Sandbox sandbox(installation, level, secrets);
    const absl::Status status = sandbox.SelfTest();
    if (status.ok()) return sandbox;
    if (level.landlock != level.bubblewrap)
      absl::StrAppend(&reasons, "\n  ", level.Name(), ": ", status.message());
  }
  if (allow_unconfined) return Sandbox(installation, Level{});
  return Unmet("submissions cannot be confined on this machine:", reasons,
               "\nWith --allow-unconfined they run anyway, and can read whatever this user can.");
}

absl::Status Sandbox::SelfTest() const {
  std::vector<std::string> command = {installation_.Helper("kernseal-confine"), "probe",
                                      "/etc/passwd"};
  command.insert(command.end(), secrets_.begin(), secrets_.end());
  ASSIGN_OR_RETURN(const auto child, Start({}, command));
  const std::optional<Exit> exit = child->Wait(absl::Now() + limits::kSandboxTestTime);
  return exit && exit->ok() ? absl::OkStatus()
                            : Unmet("the test of confinement failed: ", child->Output());
}

absl::Status Sandbox::CheckSecretsHidden(const Policy& policy) const {
  for (const std::string& path : ReadablePaths(policy)) {
    const fs::path readable = RealPath(path);
    for (const fs::path& secret : secrets_) {
      if (Contains(readable, secret)) {
        return Unmet(secret.string(), " lies in ", path,
                     ", which confined processes must read; move it elsewhere");
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::Start(Policy policy,
                                                      const std::vector<std::string>& command,
                                                      const std::vector<int>& descriptors) const {
  const std::string confine = installation_.Helper("kernseal-confine");
  policy.readable.insert(policy.readable.end(), {installation_.Libraries(), confine, command[0]});
  RETURN_IF_ERROR(CheckSecretsHidden(policy));

  std::vector<std::string> arguments;
  if (level_.bubblewrap) {
    ASSIGN_OR_RETURN(arguments, BubblewrapCommand(policy));
  }
  arguments.insert(arguments.end(), {confine, level_.landlock ? "landlock" : "no-landlock"});
  std::ranges::move(ToArguments(policy), std::back_inserter(arguments));
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());

  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(Fd output, MemoryFile());
  ASSIGN_OR_RETURN(auto ends, Channel::Pair());
  std::vector<int> inherited = {input.get(), output.get(), output.get(), ends.second.fd()};
  inherited.insert(inherited.end(), descriptors.begin(), descriptors.end());
  ASSIGN_OR_RETURN(Process process, Process::Start(arguments, inherited, Environment::kEmpty));
  ends.second = Channel(Fd());

  absl::StatusOr<Packet> hello = ends.first.Receive(0, absl::Now() + limits::kSandboxTestTime);
  if (!hello.ok() || hello->descriptors.size() != 1) {
    return Unmet("cannot confine a process: ",
                 absl::StripAsciiWhitespace(Printable(ReadStart(output.get(), 1000))));
  }
  return std::make_unique<Child>(std::move(process), std::move(hello->descriptors[0]),
                                 std::move(ends.first), std::move(output), level_.bubblewrap);
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::StartTrusted(
    const std::vector<std::string>& command) {
  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(Fd output, MemoryFile());
  ASSIGN_OR_RETURN(auto ends, Channel::Pair());
  ASSIGN_OR_RETURN(
      Process process,
      Process::Start(command, {input.get(), output.get(), output.get(), ends.second.fd()},
                     Environment::kInherited));
  Fd program = OpenProcess(process.pid());
  return std::make_unique<Child>(std::move(process), std::move(program), std::move(ends.first),
                                 std::move(output), false);
}

}  // namespace kernseal::sandbox

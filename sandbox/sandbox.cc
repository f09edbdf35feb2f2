#include "sandbox/sandbox.h"

#include <algorithm>
#include <csignal>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal::sandbox {
namespace {

constexpr Level kLevelsStrongestFirst[] = {
    {.landlock = true, .bubblewrap = true},
    {.landlock = true, .bubblewrap = false},
    {.landlock = false, .bubblewrap = true},
};

// Bubblewrap reports a death by a signal as a shell does: as this plus the signal's number.
constexpr int kSignalExitBase = 128;

// How much is shown of what a child wrote, if it could not be confined.
constexpr size_t kConfinementComplaintBytes = 1000;

// The words that run the command after them under bubblewrap.
absl::StatusOr<std::vector<std::string>> BubblewrapCommand(const Policy& policy) {
  const fs::path program = FindProgram("bwrap");
  if (program.empty()) return Unmet("bwrap is not installed");
  std::vector<std::string> command = {program, "--unshare-all", "--die-with-parent", "--cap-drop",
                                      "ALL"};

  for (const std::string& path : ReadablePaths(policy)) {
    // A read-only mount allows no device nodes.
    const char* mount = path == "/dev/urandom" ? "--dev-bind-try" : "--ro-bind-try";
    command.insert(command.end(), {mount, path, path});
  }
  for (const std::string& folder : policy.writable) {
    command.insert(command.end(), {"--bind", folder, folder});
  }
  for (const std::string& path : policy.devices) {
    command.insert(command.end(), {"--dev-bind", path, path});
  }

  command.insert(command.end(), {"--proc", "/proc", "--remount-ro", "/", "--"});
  return command;
}

// The whole command line that runs `command` confined. `confine` is the path of kernseal-confine.
absl::StatusOr<std::vector<std::string>> ConfinedCommand(const std::string& confine, Level level,
                                                         const Policy& policy,
                                                         const std::vector<std::string>& command) {
  std::vector<std::string> arguments;
  if (level.bubblewrap) {
    ASSIGN_OR_RETURN(arguments, BubblewrapCommand(policy));
  }

  arguments.push_back(confine);
  arguments.emplace_back(level.landlock ? "landlock" : "no-landlock");
  std::ranges::move(ToArguments(policy), std::back_inserter(arguments));

  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

// Whether `path` is the folder or lies in it. It follows no links.
bool Contains(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::string Level::Name() const {
  if (landlock) return bubblewrap ? "landlock+bubblewrap" : "landlock";
  return bubblewrap ? "bubblewrap" : "none";
}

Child::Child(Process process, Fd program, Channel channel, Fd output, bool under_bubblewrap)
    : process_(std::move(process)),
      program_(std::move(program)),
      channel_(std::move(channel)),
      output_(std::move(output)),
      under_bubblewrap_(under_bubblewrap) {}

std::optional<Exit> Child::Wait(absl::Time deadline) {
  const std::optional<Exit> exit = process_.Wait(deadline);
  if (exit && under_bubblewrap_ && exit->code > kSignalExitBase) {
    return Exit{.signal = exit->code - kSignalExitBase};
  }
  return exit;
}

Exit Child::Kill() {
  SignalProcess(program_, SIGKILL);
  return Wait(absl::InfiniteFuture()).value_or(Exit{.signal = SIGKILL});
}

std::string Child::Output(size_t limit) const {
  // With one byte more, Printable sees that there is more, and says so.
  const std::string start = ReadStart(output_.get(), limit + 1);
  return Printable(start, limit);
}

Sandbox::Sandbox(Installation installation, Level level, std::vector<fs::path> secrets)
    : installation_(std::move(installation)), level_(level), secrets_(std::move(secrets)) {
  for (fs::path& secret : secrets_) secret = RealPath(secret);
}

absl::StatusOr<Sandbox> Sandbox::Strongest(const Installation& installation,
                                           const std::vector<fs::path>& secrets,
                                           bool allow_unconfined) {
  std::string reasons;
  for (const Level level : kLevelsStrongestFirst) {
    Sandbox sandbox(installation, level, secrets);
    const absl::Status status = sandbox.SelfTest();
    if (status.ok()) return sandbox;

    // Why the two failed together is left out, since each is then tried alone.
    const bool tried_alone = level.landlock != level.bubblewrap;
    if (tried_alone) absl::StrAppend(&reasons, "\n  ", level.Name(), ": ", status.message());
  }

  if (allow_unconfined) return Sandbox(installation, Level{});
  return Unmet("submissions cannot be confined on this machine:", reasons,
               "\nWith --allow-unconfined they run anyway, and can read whatever this user can.");
}

absl::Status Sandbox::SelfTest() const {
  const std::string confine = installation_.Helper("kernseal-confine");
  std::vector<std::string> command = {confine, "probe", "/etc/passwd"};
  command.insert(command.end(), secrets_.begin(), secrets_.end());

  ASSIGN_OR_RETURN(const std::unique_ptr<Child> child, Start(Policy{}, command));
  const std::optional<Exit> exit = child->Wait(absl::Now() + limits::kSandboxTestTime);
  if (!exit || !exit->ok()) return Unmet("the test of confinement failed: ", child->Output());
  return absl::OkStatus();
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
  policy.readable.insert(policy.readable.end(), {installation_.Libraries(), confine});

  // Bubblewrap cannot bind the program over a symbolic link in a folder that it has bound.
  const auto holds_program = [&](const std::string& path) { return Contains(path, command[0]); };
  const bool is_bound = std::ranges::any_of(policy.readable, holds_program);
  policy.readable.push_back(is_bound ? RealPath(command[0]).string() : command[0]);

  RETURN_IF_ERROR(CheckSecretsHidden(policy));
  for (const std::string& folder : policy.writable) RETURN_IF_ERROR(MakePrivateFolder(folder));

  ASSIGN_OR_RETURN(const std::vector<std::string> arguments,
                   ConfinedCommand(confine, level_, policy, command));

  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(Fd output, MemoryFile());
  ASSIGN_OR_RETURN(auto ends, Channel::Pair());
  Channel& parent_end = ends.first;
  Channel& child_end = ends.second;

  std::vector<int> inherited = {input.get(), output.get(), output.get(), child_end.fd()};
  inherited.insert(inherited.end(), descriptors.begin(), descriptors.end());
  ASSIGN_OR_RETURN(Process process, Process::Start(arguments, inherited, Environment::kEmpty));

  // While this process holds the child's end too, the child's death would not close the channel.
  child_end = Channel(Fd());

  // Once it is confined, the child sends an empty message with a handle to itself.
  const absl::Time deadline = absl::Now() + limits::kSandboxTestTime;
  absl::StatusOr<Packet> hello = parent_end.Receive(/*limit=*/0, deadline);
  if (!hello.ok() || hello->descriptors.size() != 1) {
    const std::string complaint = Printable(ReadStart(output.get(), kConfinementComplaintBytes));
    return Unmet("cannot confine a process: ", absl::StripAsciiWhitespace(complaint));
  }

  Fd program = std::move(hello->descriptors[0]);
  return std::make_unique<Child>(std::move(process), std::move(program), std::move(parent_end),
                                 std::move(output), level_.bubblewrap);
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::StartTrusted(
    const std::vector<std::string>& command) {
  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(Fd output, MemoryFile());
  ASSIGN_OR_RETURN(auto ends, Channel::Pair());
  Channel& parent_end = ends.first;
  const Channel& child_end = ends.second;

  const std::vector<int> inherited = {input.get(), output.get(), output.get(), child_end.fd()};
  ASSIGN_OR_RETURN(Process process, Process::Start(command, inherited, Environment::kInherited));

  Fd program = OpenProcess(process.pid());
  return std::make_unique<Child>(std::move(process), std::move(program), std::move(parent_end),
                                 std::move(output), /*under_bubblewrap=*/false);
}

}  // namespace kernseal::sandbox

#include "sandbox/sandbox.h"

#include <poll.h>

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
    {.landlock = false, .bubblewrap = true, .shares_network = true},
};

// How much is shown of what a child wrote, if it could not be confined.
constexpr size_t kConfinementComplaintBytes = 1000;

// The words that run the command after them under bubblewrap.
absl::StatusOr<std::vector<std::string>> BubblewrapCommand(Level level, const Policy& policy) {
  const fs::path program = FindProgram("bwrap");
  if (program.empty()) return Unmet("bwrap is not installed");
  std::vector<std::string> command = {program, "--unshare-all", "--die-with-parent", "--cap-drop",
                                      "ALL"};
  if (level.shares_network) command.emplace_back("--share-net");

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
                                                         const std::string& mode,
                                                         const Policy& policy,
                                                         const std::vector<std::string>& command) {
  std::vector<std::string> arguments;
  if (level.bubblewrap) {
    ASSIGN_OR_RETURN(arguments, BubblewrapCommand(level, policy));
  }

  arguments.push_back(confine);
  arguments.push_back(mode);
  std::ranges::move(ToArguments(policy), std::back_inserter(arguments));

  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

// Whether `path` is the folder or lies in it. It follows no links.
bool Contains(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Child::Waiter WaiterFor(Process started, bool under_bubblewrap) {
  const auto process = std::make_shared<Process>(std::move(started));

  return [process, under_bubblewrap](absl::Time deadline) -> std::optional<Exit> {
    const std::optional<Exit> exit = process->Wait(deadline);
    const bool is_signal =
        exit && exit->code > kSignalExitBase && exit->code < kSignalExitBase + NSIG;
    if (under_bubblewrap && is_signal) {
      return Exit{.signal = exit->code - kSignalExitBase};
    }
    return exit;
  };
}

}  // namespace

std::string Level::Name() const {
  if (shares_network) return "bubblewrap-shared-network";
  if (landlock) return bubblewrap ? "landlock+bubblewrap" : "landlock";
  return bubblewrap ? "bubblewrap" : "none";
}

Child::Child(Waiter wait, Fd program, Channel channel, Fd output)
    : wait_(std::move(wait)),
      program_(std::move(program)),
      channel_(std::move(channel)),
      output_(std::move(output)) {
  channel_.StartWatching(program_);
}

absl::StatusOr<std::optional<Exit>> Child::AwaitExit(absl::Time deadline,
                                                     const std::function<bool()>& cancelled) {
  std::optional<Exit> exit;
  bool was_cancelled = false;
  const auto is_over = [&](absl::Time end) {
    was_cancelled = cancelled();
    if (!was_cancelled) exit = Wait(end);
    return was_cancelled || exit.has_value();
  };

  const absl::Status waited = channel_.watch().Await(is_over, deadline);
  if (IsDisturbed(waited)) return waited;
  if (was_cancelled) return absl::CancelledError("the evaluation was cancelled");

  if (exit && exit->is_from_outside()) {
    return Disturbed("a child process was ended by ", exit->Describe());
  }
  return exit;
}

absl::StatusOr<Exit> Child::Explain(const absl::Status& failure) {
  absl::Status cause = failure;
  if (!IsDisturbed(cause)) {
    const bool has_closed = absl::IsUnavailable(failure);
    channel_.watch().Restart();
    cause = AwaitExit(has_closed ? absl::Now() + limits::kChildExitTime : absl::InfinitePast())
                .status();
  }

  const Exit exit = Kill();
  if (!cause.ok()) return cause;
  return exit;
}

Exit Child::Kill() {
  SignalProcess(program_, SIGKILL);
  if (program_.valid()) AwaitReady(program_.get(), POLLIN, absl::InfiniteFuture()).IgnoreError();

  // What brings the news of its end may itself be paused.
  return Wait(absl::Now() + limits::kChildExitTime).value_or(Exit{.signal = SIGKILL});
}

std::string Child::Output(size_t limit) const {
  // With one byte more, Printable sees that there is more, and says so.
  const std::string start = ReadStart(output_.get(), limit + 1);
  return Printable(start, limit);
}

absl::StatusOr<ChildEnds> ChildEnds::Create() {
  ASSIGN_OR_RETURN(Fd input, MemoryFile());
  ASSIGN_OR_RETURN(Fd output, MemoryFile());
  ASSIGN_OR_RETURN(auto ends, Channel::Pair());
  return ChildEnds(std::move(input), std::move(output), std::move(ends));
}

std::vector<int> ChildEnds::inherited() const {
  return {input_.get(), output_.get(), output_.get(), ends_.second.fd()};
}

absl::StatusOr<std::unique_ptr<Child>> ChildEnds::AwaitConfined(Child::Waiter wait) && {
  // While this process holds the child's end too, the child's death would not close the channel.
  ends_.second = Channel(Fd());

  // Once it is confined, the child sends an empty message with a handle to itself.
  const absl::Time deadline = absl::Now() + limits::kSandboxTestTime;
  absl::StatusOr<Packet> hello = ends_.first.Receive(/*limit=*/0, deadline);
  if (absl::IsDeadlineExceeded(hello.status())) return Disturbed("a child process did not start");
  if (!hello.ok() || hello->descriptors.size() != 1) {
    const std::optional<Exit> exit = wait(absl::Now() + limits::kLongestPause);
    if (!exit || exit->is_from_outside())
      return Disturbed("a child process was ended as it started");

    const std::string complaint = Printable(ReadStart(output_.get(), kConfinementComplaintBytes));
    return Unmet("cannot confine a process: ", absl::StripAsciiWhitespace(complaint));
  }
  return std::move(*this).Adopt(std::move(wait), std::move(hello->descriptors[0]));
}

std::unique_ptr<Child> ChildEnds::Adopt(Child::Waiter wait, Fd program) && {
  return std::make_unique<Child>(std::move(wait), std::move(program), std::move(ends_.first),
                                 std::move(output_));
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
    const absl::Status status = RetryIfDisturbed([&] { return sandbox.SelfTest(); });
    if (status.ok()) return sandbox;
    if (IsDisturbed(status)) return status;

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
  ASSIGN_OR_RETURN(const auto exit, child->AwaitExit(absl::Now() + limits::kSandboxTestTime));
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
  return StartIn(level_.landlock ? "landlock" : "no-landlock", policy, command, descriptors);
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::StartForForking(
    Policy& policy, const std::vector<std::string>& command) const {
  return StartIn("forks", policy, command, {});
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::StartIn(const std::string& mode, Policy& policy,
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
                   ConfinedCommand(confine, level_, mode, policy, command));

  ASSIGN_OR_RETURN(ChildEnds ends, ChildEnds::Create());
  std::vector<int> inherited = ends.inherited();
  inherited.insert(inherited.end(), descriptors.begin(), descriptors.end());

  ASSIGN_OR_RETURN(Process process, Process::Start(arguments, inherited, Environment::kEmpty));
  return std::move(ends).AwaitConfined(WaiterFor(std::move(process), level_.bubblewrap));
}

absl::StatusOr<std::unique_ptr<Child>> Sandbox::StartTrusted(
    const std::vector<std::string>& command) {
  ASSIGN_OR_RETURN(ChildEnds ends, ChildEnds::Create());
  ASSIGN_OR_RETURN(Process process,
                   Process::Start(command, ends.inherited(), Environment::kInherited));

  Fd program = OpenProcess(process.pid());
  Child::Waiter wait = WaiterFor(std::move(process), /*under_bubblewrap=*/false);
  return std::move(ends).Adopt(std::move(wait), std::move(program));
}

}  // namespace kernseal::sandbox

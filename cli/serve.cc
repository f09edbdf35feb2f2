// kernseal serve and kernseal worker.

#include <sys/prctl.h>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/device/gpu_backend.h"
#include "server/server.h"
#include "worker/worker.h"

namespace kernseal {
namespace {

// How long a stopping worker waits for a compiler or a kernel.
constexpr absl::Duration kStopLimit = absl::Seconds(3);

}  // namespace

ExitCode Serve(const std::string& address, bool local_workers, const Machine& machine) {
  const absl::Notification& interrupted = Interruption();
  ServerOptions options{
      .state = machine.state, .problem_folders = machine.AllProblemFolders(), .emulated = machine.device == "cpu"};
  if (local_workers) {
    ASSIGN_OR_RETURN(options, machine.ForServer(SIZE_MAX));
  }
  options.address = address;
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  for (const auto& [name, problem] : server->coordinator().catalogue().problems()) {
    const absl::Status status = problem.ok() ? server->coordinator().FindProblem(name).status() : problem.status();
    if (!status.ok()) Log("not serving ", name, ": ", status.message());
  }
  RETURN_IF_ERROR(server->AwaitWorker(interrupted));
  Print("listening on " + server->address() + "\n");
  interrupted.WaitForNotification();
  return kExitPassed;
}

ExitCode RunWorker(const WorkerOptions& options, const Machine& machine) {
  if (options.list_gpus) {
    ASSIGN_OR_RETURN(const std::vector<std::string> uuids, ListGpus());
    for (const std::string& uuid : uuids) Print(uuid + "\n");
    return kExitPassed;
  }
  if (options.supervised) prctl(PR_SET_PDEATHSIG, SIGTERM);
  const absl::Notification& interrupted = Interruption();
  const absl::StatusOr<std::string> token = ReadFile(machine.state.WorkerToken(), 4096);
  if (!token.ok()) return Invalid(token.status().message(), ". A worker needs the --state folder of its server");
  const std::shared_ptr<Connection> connection =
      Connection::Open(options.server, std::string(absl::StripAsciiWhitespace(*token)));
  std::thread([connection, &interrupted] {
    interrupted.WaitForNotification();
    connection->StopLeasing();
    absl::SleepFor(kStopLimit);
    std::_Exit(kExitPassed);
  }).detach();
  ASSIGN_OR_RETURN(const std::unique_ptr<Evaluator> evaluator, machine.OpenEvaluator());
  RETURN_IF_ERROR(
      Worker(options.name.empty() ? "worker-" + RandomHex(6) : options.name, *connection, *evaluator, interrupted)
          .Run());
  return kExitPassed;
}

}  // namespace kernseal

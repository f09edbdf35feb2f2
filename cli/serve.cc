// kernseal serve and kernseal worker.

#include <sys/prctl.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/device/gpu_backend.h"
#include "evaluator/worker/worker.h"
#include "server/server.h"

namespace kernseal {
namespace {

// How long a worker that has given up its jobs waits for a compiler or a kernel.
constexpr absl::Duration kStopLimit = absl::Seconds(3);

void StartLogging(const ServeOptions& options) {
  SetLogFormat(options.log == "json" ? LogFormat::kJson : LogFormat::kText);
}

// One that a server started reaches it on loopback, whatever this process's environment says of
// other servers.
absl::StatusOr<Endpoint> EndpointOfWorker(bool supervised, const Remote& remote,
                                          const StateFolder& state) {
  ASSIGN_OR_RETURN(Endpoint endpoint,
                   supervised ? Endpoint{.address = remote.server} : remote.Resolve());
  if (!endpoint.token.empty()) return endpoint;
  const absl::StatusOr<std::string> token = ReadFile(state.WorkerToken(), 4096);
  if (!token.ok())
    return Invalid(token.status().message(),
                   ". A worker needs --token-file, or the --state folder of its server");
  endpoint.token = std::string(absl::StripAsciiWhitespace(*token));
  return endpoint;
}

}  // namespace

ExitCode Serve(const ServeOptions& serving, const Machine& machine) {
  StartLogging(serving);
  unsetenv("KERNSEAL_DATABASE");  // Its workers would inherit it.
  const absl::Notification& interrupted = Interruption();
  ServerOptions options{.state = machine.state,
                        .problem_folders = machine.AllProblemFolders(),
                        .service = {.emulated = machine.device == "cpu"}};
  if (!serving.no_workers) {
    ASSIGN_OR_RETURN(options, machine.ForServer(SIZE_MAX));
  }
  for (std::vector<std::string>& command : options.workers)
    command.insert(command.end(), {"--log", serving.log});
  options.address = serving.listen;
  options.web_address = serving.web;
  options.metrics_address = serving.metrics;
  options.tls = {serving.tls_certificate, serving.tls_key};
  options.database = machine.database;
  options.drain_time = absl::Seconds(serving.drain_seconds);
  options.service.require_tokens = serving.require_tokens;
  options.service.allow_pushed_python = serving.allow_pushed_python;
  options.service.limits = {serving.max_queued, serving.max_queued_each, serving.rate};
  options.service.lease_time = absl::Seconds(serving.lease_seconds);
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  Problems& problems = server->service().problems;
  for (const auto& [name, problem] : problems.catalogue().problems()) {
    const absl::Status status = problem.ok() ? problems.Find(name).status() : problem.status();
    if (!status.ok()) Log("not serving ", name, ": ", status.message());
  }
  RETURN_IF_ERROR(server->AwaitWorkers(1, interrupted));
  Print(absl::StrCat("listening on ", server->address(), "\n",
                     serving.web.empty() ? "" : "pages at " + server->web_url() + "\n",
                     serving.metrics.empty() ? "" : "metrics at " + server->metrics_url() + "\n"));
  interrupted.WaitForNotification();
  LogEvent("draining", {});
  return kExitPassed;
}

ExitCode RunWorker(const WorkerOptions& options, const ServeOptions& serving, const Remote& remote,
                   const Machine& machine) {
  if (options.list_gpus) {
    ASSIGN_OR_RETURN(const std::vector<std::string> uuids, ListGpus());
    for (const std::string& uuid : uuids) Print(uuid + "\n");
    return kExitPassed;
  }
  StartLogging(serving);
  const pid_t server = options.supervised ? getppid() : 0;
  if (options.supervised) prctl(PR_SET_PDEATHSIG, SIGTERM);
  const absl::Notification& interrupted = Interruption();
  ASSIGN_OR_RETURN(const Endpoint endpoint,
                   EndpointOfWorker(options.supervised, remote, machine.state));
  const std::shared_ptr<Connection> connection = Connection::Open(endpoint);
  const auto abort = std::make_shared<absl::Notification>();
  const std::string name = options.name.empty() ? "worker-" + RandomHex(6) : options.name;
  std::thread([connection, abort, server, name, &interrupted,
               drain = absl::Seconds(serving.drain_seconds)] {
    interrupted.WaitForNotification();
    connection->StopLeasing();
    // With its own server dead, it has nobody to finish a job for.
    const absl::Time end = absl::Now() + drain;
    while (absl::Now() < end && (server == 0 || getppid() == server))
      absl::SleepFor(absl::Milliseconds(50));
    abort->Notify();
    absl::SleepFor(kStopLimit);
    v1::LeaveRequest request;
    request.set_worker(name);
    connection->Leave(request).IgnoreError();
    std::_Exit(kExitPassed);
  }).detach();
  ASSIGN_OR_RETURN(const std::unique_ptr<Evaluator> evaluator, machine.OpenEvaluator());
  RETURN_IF_ERROR(Worker(name, *connection, *evaluator, *abort).Run());
  return kExitPassed;
}

}  // namespace kernseal

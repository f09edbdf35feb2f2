// kernseal serve and kernseal worker.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/device/gpu_backend.h"
#include "evaluator/judge/open.h"
#include "evaluator/worker/worker.h"
#include "server/http.h"
#include "server/server.h"

namespace kernseal {
namespace {

// How often a worker that is draining looks whether its server still lives.
constexpr absl::Duration kServerPollTime = absl::Milliseconds(50);

// For the name of a worker that was given none.
constexpr size_t kWorkerNameRandomBytes = 6;

void StartLogging(const ServeOptions& options) {
  SetLogFormat(options.log == "json" ? LogFormat::kJson : LogFormat::kText);
}

// Without workers, no GPU is looked for.
absl::StatusOr<ServerOptions> OptionsForMachine(const Machine& machine, bool no_workers) {
  if (!no_workers) return machine.ForServer(SIZE_MAX);

  ServerOptions options;
  options.state = machine.state;
  options.problem_folders = machine.AllProblemFolders();
  options.service.emulated = machine.device == "cpu";
  return options;
}

absl::StatusOr<ServerOptions> OptionsForServing(const ServeOptions& serving,
                                                const Machine& machine) {
  // Tokens on loopback are the sign of a proxy, or of a machine with other users.
  ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(serving.listen));
  const bool is_shared =
      !address.is_loopback() || serving.require_tokens || !machine.database.empty();

  ASSIGN_OR_RETURN(
      ServerOptions options,
      OptionsForMachine(is_shared ? machine : machine.ForOneUser(), serving.no_workers));
  for (std::vector<std::string>& command : options.workers) {
    command.insert(command.end(), {"--log", serving.log});
  }

  options.address = serving.listen;
  options.web_address = serving.web;
  options.metrics_address = serving.metrics;
  options.tls = {serving.tls_certificate, serving.tls_key};
  options.database = machine.database;
  if (serving.keep_days > 0) options.keep_time = serving.keep_days * absl::Hours(24);
  options.drain_time = absl::Seconds(serving.drain_seconds);

  options.service.require_tokens = serving.require_tokens;
  options.service.allow_pushed_python = serving.allow_pushed_python;
  options.service.limits = {serving.max_queued, serving.max_queued_each, serving.rate,
                            static_cast<int64_t>(serving.max_bytes_each)};
  options.service.lease_time = absl::Seconds(serving.lease_seconds);
  return options;
}

void LogUnservedProblems(Problems& problems) {
  for (const auto& [name, problem] : problems.catalogue().problems()) {
    const absl::Status status = problem.ok() ? problems.Find(name).status() : problem.status();
    if (!status.ok()) Log("not serving ", name, ": ", status.message());
  }
}

// All in one write, so that a program that waits for the first line has the others too.
void PrintAddresses(const Server& server, const ServeOptions& serving) {
  std::string text = absl::StrCat("listening on ", server.address(), "\n");
  if (!serving.web.empty()) absl::StrAppend(&text, "pages at ", server.web_url(), "\n");
  if (!serving.metrics.empty()) absl::StrAppend(&text, "metrics at ", server.metrics_url(), "\n");
  Print(text);
}

// A worker that a server started reaches it on loopback, whatever this process's environment says
// of other servers.
absl::StatusOr<Endpoint> EndpointOfWorker(bool supervised, const Remote& remote,
                                          const StateFolder& state) {
  Endpoint endpoint{.address = remote.server};
  if (!supervised) {
    ASSIGN_OR_RETURN(endpoint, remote.Resolve());
  }
  if (!endpoint.token.empty()) return endpoint;

  const absl::StatusOr<std::string> token =
      ReadFile(state.WorkerToken(), limits::kWorkerTokenFileBytes);
  if (!token.ok()) {
    return Invalid(token.status().message(),
                   ". A worker needs --token-file, or the --state folder of its server");
  }
  endpoint.token = std::string(absl::StripAsciiWhitespace(*token));
  return endpoint;
}

// Stops a worker in stages, on a thread of its own. That thread may outlive RunWorker, so it has a
// share in the connection and in `abort`.
struct WorkerStopper {
  std::string name;
  std::shared_ptr<Connection> connection;
  std::shared_ptr<absl::Notification> abort;
  // The parent process, if that is the worker's server. Otherwise 0.
  pid_t server = 0;
  absl::Duration drain_time;

  bool ServerHasDied() const { return server != 0 && getppid() != server; }

  // As soon as the worker has no more jobs, RunWorker returns and the process ends. So the later
  // stages are reached only by a worker that is still busy.
  void StopWhen(const absl::Notification& interrupted) const {
    interrupted.WaitForNotification();
    connection->StopLeasing();

    // With its own server dead, it has nobody to finish a job for.
    const absl::Time deadline = absl::Now() + drain_time;
    while (absl::Now() < deadline && !ServerHasDied()) absl::SleepFor(kServerPollTime);

    abort->Notify();
    absl::SleepFor(limits::kWorkerStopTime);

    v1::LeaveRequest request;
    request.set_worker(name);
    connection->Leave(request).IgnoreError();
    std::_Exit(kExitPassed);
  }
};

// The answers tell nothing but up or down, so they need neither TLS nor a token. Null for an empty
// address.
absl::StatusOr<std::unique_ptr<HttpListener>> ListenForProbes(
    const std::string& address, const WorkerHealth& health, const absl::Notification& interrupted) {
  if (address.empty()) return nullptr;

  const auto answer = [&](const std::string& path, const auto& /*authorization*/) -> HttpReply {
    constexpr char kType[] = "text/plain; charset=utf-8";
    if (path != "/livez" && path != "/readyz") return {kHttpNotFound, kType, "not found\n"};

    const bool is_ready = health.is_ready() && !interrupted.HasBeenNotified();
    const bool is_well = path == "/livez" ? health.is_alive() : is_ready;
    return is_well ? HttpReply{kHttpOk, kType, "yes\n"}
                   : HttpReply{kHttpUnavailable, kType, "no\n"};
  };

  ASSIGN_OR_RETURN(const HostAndPort parsed, HostAndPort::Parse(address));
  ASSIGN_OR_RETURN(auto listener, HttpListener::Start(parsed, /*tls=*/{}, answer));
  Log("probes at ", listener->url());
  return listener;
}

ExitCode PrintGpus() {
  ASSIGN_OR_RETURN(const std::vector<std::string> uuids, ListGpus());
  for (const std::string& uuid : uuids) Print(uuid + "\n");
  return kExitPassed;
}

}  // namespace

ExitCode Serve(const ServeOptions& serving, const Machine& machine) {
  StartLogging(serving);
  unsetenv("KERNSEAL_DATABASE");  // Its workers would inherit it.
  const absl::Notification& interrupted = Interruption();

  ASSIGN_OR_RETURN(const ServerOptions options, OptionsForServing(serving, machine));
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  LogUnservedProblems(server->service().problems);

  RETURN_IF_ERROR(server->AwaitWorkers(1, interrupted));
  PrintAddresses(*server, serving);

  // The server drains as it is destroyed.
  interrupted.WaitForNotification();
  LogEvent("draining", {});
  return kExitPassed;
}

ExitCode RunWorker(const WorkerOptions& options, const ServeOptions& serving, const Remote& remote,
                   const Machine& machine) {
  if (options.list_gpus) return PrintGpus();

  StartLogging(serving);
  const pid_t server = options.supervised ? getppid() : 0;
  if (options.supervised) prctl(PR_SET_PDEATHSIG, SIGTERM);
  const absl::Notification& interrupted = Interruption();

  ASSIGN_OR_RETURN(const Endpoint endpoint,
                   EndpointOfWorker(options.supervised, remote, machine.state));
  const std::shared_ptr<Connection> connection = Connection::Open(endpoint);
  const auto abort = std::make_shared<absl::Notification>();
  const std::string name =
      options.name.empty() ? "worker-" + RandomHex(kWorkerNameRandomBytes) : options.name;

  const WorkerStopper stopper{.name = name,
                              .connection = connection,
                              .abort = abort,
                              .server = server,
                              .drain_time = absl::Seconds(serving.drain_seconds)};
  std::thread([stopper, &interrupted] { stopper.StopWhen(interrupted); }).detach();

  WorkerHealth health;
  ASSIGN_OR_RETURN(const auto probes, ListenForProbes(options.probes, health, interrupted));

  ASSIGN_OR_RETURN(const EvaluatorOptions evaluator_options, machine.ForEvaluator());
  const auto find_tools = [&] {
    return Tools::Find(evaluator_options.installation, evaluator_options.python);
  };

  // Gives whether to start anew.
  const auto work = [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(EvaluatorParts parts, OpenParts(evaluator_options));
    const sandbox::Sandbox sandbox = parts.sandbox;
    ASSIGN_OR_RETURN(const std::unique_ptr<Evaluator> evaluator, Assemble(std::move(parts)));

    BroughtProblems brought(machine.state.Imported(), sandbox, evaluator_options.python,
                            *evaluator);
    Worker worker(name, *connection, *evaluator, brought, find_tools, *abort, health);
    RETURN_IF_ERROR(worker.Run());
    return worker.found_new_tools() && !interrupted.HasBeenNotified();
  };

  for (bool starts_anew = true; starts_anew;) {
    ASSIGN_OR_RETURN(starts_anew, RetryIfDisturbed(work));
  }
  return kExitPassed;
}

}  // namespace kernseal

#include "server/server.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/log.h"
#include "server/signing_record.h"
#include "server/site.h"

namespace kernseal {
namespace {

// A new worker token has this many random bytes, in hexadecimal.
constexpr size_t kWorkerTokenBytes = 32;

constexpr absl::Duration kMaintenanceInterval = absl::Milliseconds(500);
// Anyone may ask /readyz, and each probe is a write.
constexpr absl::Duration kProbeInterval = absl::Seconds(1);
constexpr absl::Duration kPruningInterval = absl::Hours(1);
constexpr absl::Duration kAwaitWorkersInterval = absl::Milliseconds(5);

constexpr char kTextType[] = "text/plain; charset=utf-8";
constexpr char kPrometheusType[] = "text/plain; version=0.0.4; charset=utf-8";

// Whether any listener is beyond loopback. Refuses one that is, unless there is TLS.
absl::StatusOr<bool> IsExposed(const ServerOptions& options) {
  std::vector<std::string> addresses = {options.address};
  if (!options.web_address.empty()) addresses.push_back(options.web_address);
  if (!options.metrics_address.empty()) addresses.push_back(options.metrics_address);

  bool exposed = false;
  for (const std::string& text : addresses) {
    ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(text));
    if (address.is_loopback()) continue;

    if (!options.tls.enabled()) {
      return Invalid(text,
                     " is beyond loopback, which needs TLS (--tls-cert and --tls-key) and tokens");
    }
    exposed = true;
  }
  return exposed;
}

// The lock lasts until the descriptor is closed.
absl::StatusOr<Fd> LockStateFolder(const StateFolder& state) {
  Fd lock(open(state.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock.valid()) return SystemError(state.path.string());

  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno == EWOULDBLOCK) return Unmet("another server is using ", state.path.string());

  // As under gVisor, and on some network file systems.
  Log(SystemError("cannot lock " + state.path.string()).message(),
      ". See to it that no other server uses it");
  return lock;
}

// A server that is alone makes a key if it has none. One that shares its database must not.
absl::StatusOr<Keyring> LoadServerKeys(const StateFolder& state, bool shares_database) {
  const fs::path key_file = state.SigningKey();
  if (shares_database && !Exists(key_file)) {
    return Invalid("the servers of one database must have one key, and there is no ",
                   key_file.string(),
                   ". Make it once with 'kernseal key', and give each server a copy");
  }

  return Keyring::Load(state);
}

// The one worker token that is valid without being in the store.
absl::StatusOr<std::string> OwnWorkerToken(const ServerOptions& options, bool exposed) {
  // A server with no workers of its own that is open to a network takes only the tokens that can be
  // revoked. So its own is one that nobody knows.
  std::string new_token = RandomHex(kWorkerTokenBytes);
  if (exposed && options.workers.empty()) return new_token;

  const fs::path token_file = options.state.WorkerToken();
  ASSIGN_OR_RETURN(const std::string contents, ReadOrCreateSecret(token_file, new_token));

  std::string token(absl::StripAsciiWhitespace(contents));
  if (token.size() < limits::kShortestWorkerToken) {
    return Unmet(token_file.string(), " is damaged; delete it to get a new one");
  }
  return token;
}

absl::StatusOr<std::unique_ptr<Store>> OpenServerStore(const ServerOptions& options) {
  if (options.ephemeral) return Store::Open(OpenSqlite(":memory:"));
  return Store::Open(options.database, options.state);
}

absl::Status CheckHasTokens(Tokens& tokens) {
  ASSIGN_OR_RETURN(const std::vector<Tokens::Listed> listed, tokens.List());

  const bool none_valid = std::ranges::all_of(listed, &Tokens::Listed::revoked);
  if (none_valid) {
    return Invalid("this server requires tokens, as any beyond loopback does, ",
                   "and its store has none; 'kernseal token create' makes one");
  }
  return absl::OkStatus();
}

// The local workers of a server that was killed died with it. Their jobs go back to the queue.
absl::Status ReleaseLocalWorkers(Jobs& jobs) {
  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, jobs.Workers());

  for (const KnownWorker& worker : workers) {
    const std::string& name = worker.registration.worker();
    if (name.starts_with(kLocalWorkerPrefix)) RETURN_IF_ERROR(jobs.Leave(name, /*failure=*/""));
  }
  return absl::OkStatus();
}

}  // namespace

// Starting and stopping

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  RETURN_IF_ERROR(CheckTls(options.tls));
  ASSIGN_OR_RETURN(const bool exposed, IsExposed(options));

  std::unique_ptr<Server> server(new Server);
  RETURN_IF_ERROR(server->OpenService(options, exposed));
  RETURN_IF_ERROR(server->ListenForGrpc(options));
  RETURN_IF_ERROR(server->ListenForMetrics(options));
  RETURN_IF_ERROR(server->ListenForPages(options));

  server->StartWorkers(options);
  server->maintenance_ = std::thread(&Server::Maintain, server.get());
  return server;
}

absl::Status Server::OpenService(const ServerOptions& options, bool exposed) {
  const bool shares_database = !options.database.empty();
  ASSIGN_OR_RETURN(Catalogue catalogue, Catalogue::Load(options.problem_folders));
  ASSIGN_OR_RETURN(Keyring keys, LoadServerKeys(options.state, shares_database));

  const bool store_is_in_folder = !options.ephemeral && !shares_database;
  if (store_is_in_folder) {
    ASSIGN_OR_RETURN(lock_, LockStateFolder(options.state));
  }

  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenServerStore(options));
  ASSIGN_OR_RETURN(const std::string worker_token, OwnWorkerToken(options, exposed));

  ServiceOptions service_options = options.service;
  if (exposed) service_options.require_tokens = true;
  if (service_options.require_tokens) RETURN_IF_ERROR(CheckHasTokens(store->tokens));

  RETURN_IF_ERROR(CheckKeysBelong(*store->database, keys));

  // In a shared database, local workers may be those of another server that is running.
  if (!shares_database) RETURN_IF_ERROR(ReleaseLocalWorkers(store->jobs));
  keep_time_ = options.keep_time;

  service_ = std::make_unique<Service>(std::move(store), std::move(catalogue), std::move(keys),
                                       worker_token, service_options);
  return absl::OkStatus();
}

absl::Status Server::ListenForGrpc(const ServerOptions& options) {
  const bool local_workers = !options.workers.empty();
  ASSIGN_OR_RETURN(const HostAndPort where, HostAndPort::Parse(options.address));
  ASSIGN_OR_RETURN(listener_, Listener::Start(*service_, where, options.tls, local_workers));
  return absl::OkStatus();
}

absl::Status Server::ListenForMetrics(const ServerOptions& options) {
  if (options.metrics_address.empty()) return absl::OkStatus();

  const HttpListener::Handler handler = std::bind_front(&Server::ServeMetrics, this);
  ASSIGN_OR_RETURN(const HostAndPort where, HostAndPort::Parse(options.metrics_address));
  ASSIGN_OR_RETURN(metrics_, HttpListener::Start(where, options.tls, handler));
  return absl::OkStatus();
}

absl::Status Server::ListenForPages(const ServerOptions& options) {
  if (options.web_address.empty()) return absl::OkStatus();

  // The handler owns the site. Pages are public, so it has no use for a token.
  ASSIGN_OR_RETURN(Pages pages, Pages::Load(Installation::OfThisProgram()));
  const auto site = std::make_shared<Site>(*service_, std::move(pages));
  const auto handler = [site](const std::string& path, const auto& /*authorization*/) {
    return site->Get(path);
  };

  ASSIGN_OR_RETURN(const HostAndPort where, HostAndPort::Parse(options.web_address));
  ASSIGN_OR_RETURN(web_, HttpListener::Start(where, options.tls, handler));
  return absl::OkStatus();
}

void Server::StartWorkers(const ServerOptions& options) {
  const std::string local_address = listener_->local_address().Text();
  const std::string drain_seconds = absl::StrCat(absl::ToInt64Seconds(options.drain_time));

  for (std::vector<std::string> command : options.workers) {
    command.insert(command.end(), {"--server", local_address, "--drain", drain_seconds});
    supervisors_.push_back(
        std::make_unique<Supervisor>(service_->dispatcher, std::move(command), options.drain_time));
  }
}

absl::Status Server::AwaitWorkers(int count, const absl::Notification& stop) {
  using State = Supervisor::State;

  while (CountWorkers(State::kServing) < count && CountWorkers(State::kStarting) > 0) {
    const bool interrupted = stop.WaitForNotificationWithTimeout(kAwaitWorkersInterval);
    if (interrupted) return absl::CancelledError("interrupted");
  }

  const bool all_gave_up = CountWorkers(State::kGivenUp) == std::ssize(supervisors_);
  if (!supervisors_.empty() && all_gave_up) return Unmet("no worker could start");

  SetServing(true);
  return absl::OkStatus();
}

Server::~Server() {
  stop_maintenance_.Notify();
  if (maintenance_.joinable()) maintenance_.join();

  // Start failed before there was anything to drain.
  if (listener_ == nullptr) return;

  SetServing(false);
  service_->coordinator.Drain();
  service_->dispatcher.Drain();

  // All are asked before any is waited for, so that the workers drain side by side.
  for (const auto& supervisor : supervisors_) supervisor->Stop();
  supervisors_.clear();

  // Only now, so that the calls that wait get the verdicts of those last jobs.
  service_->coordinator.Stop();
}

// Health and maintenance

HttpReply Server::ServeMetrics(const std::string& path,
                               const std::optional<std::string>& authorization) {
  if (path == "/livez") return {kHttpOk, kTextType, "alive\n"};
  if (path == "/readyz") {
    if (!serving_) return {kHttpUnavailable, kTextType, "not serving\n"};
    if (!CanWrite()) return {kHttpUnavailable, kTextType, "the store cannot be written\n"};
    return {kHttpOk, kTextType, "serving\n"};
  }
  if (path != "/metrics") {
    return {kHttpNotFound, kTextType, "there are only /metrics, /livez and /readyz\n"};
  }

  const absl::Status permitted = service_->access.Check(authorization, Need::kAnyone).status();
  if (!permitted.ok()) return {HttpStatusOf(permitted), kTextType, Message(permitted) + "\n"};

  return {kHttpOk, kPrometheusType, service_->metrics.Render(*service_->store, absl::Now())};
}

bool Server::CanWrite() {
  const std::scoped_lock lock(probe_mutex_);
  const absl::Time now = absl::Now();
  if (absl::AbsDuration(now - last_probe_) > kProbeInterval) {
    could_write_ = service_->store->CheckWritable().ok();
    last_probe_ = now;
  }
  return could_write_;
}

int Server::CountWorkers(Supervisor::State state) const {
  return static_cast<int>(std::ranges::count(supervisors_, state, &Supervisor::state));
}

void Server::SetServing(bool serving) {
  serving_ = serving;
  listener_->SetServing(serving);
}

void Server::Maintain() {
  absl::Status previous;
  do {
    // A failure that lasts is logged only once.
    absl::Status status = MaintainOnce();
    if (status != previous) {
      Log(status.ok() ? "the store and the boards are well again" : status.message());
    }

    previous = std::move(status);
  } while (!stop_maintenance_.WaitForNotificationWithTimeout(kMaintenanceInterval));
}

absl::Status Server::MaintainOnce() {
  const absl::Status maintained = service_->dispatcher.Maintain(absl::Now());

  const bool store_reachable = !absl::IsUnavailable(maintained);
  const bool workers_ready = supervisors_.empty() || CountWorkers(Supervisor::State::kServing) > 0;
  SetServing(store_reachable && workers_ready);

  RETURN_IF_ERROR(maintained);
  absl::Status status = service_->boards.Advance();
  status.Update(PruneSome());
  return status;
}

absl::Status Server::PruneSome() {
  if (keep_time_ == absl::InfiniteDuration()) return absl::OkStatus();

  const absl::Time now = absl::Now();
  if (!pruning_ ||
      (pruning_->done() && absl::AbsDuration(now - pruning_began_) > kPruningInterval)) {
    pruning_ = std::make_unique<Pruning>(*service_->store->database, now - keep_time_);
    pruning_began_ = now;
  }
  return pruning_->done() ? absl::OkStatus() : pruning_->Step();
}

}  // namespace kernseal

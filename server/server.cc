#include "server/server.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "server/site.h"

namespace kernseal {
namespace {

absl::StatusOr<Fd> Lock(const StateFolder& state) {
  Fd lock(open(state.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock.valid()) return SystemError(state.path.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return Unmet("another server is using ", state.path.string());
  return lock;
}

// Whether any listener is beyond loopback.
absl::StatusOr<bool> IsExposed(const ServerOptions& options) {
  bool exposed = false;
  for (const std::string* text :
       {&options.address, &options.web_address, &options.metrics_address}) {
    if (text != &options.address && text->empty()) continue;
    ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(*text));
    if (address.is_loopback()) continue;
    if (!options.tls.enabled())
      return Invalid(*text,
                     " is beyond loopback, which needs TLS (--tls-cert and --tls-key) and tokens");
    exposed = true;
  }
  return exposed;
}

absl::Status CheckHasTokens(Tokens& tokens) {
  ASSIGN_OR_RETURN(const std::vector<Tokens::Listed> listed, tokens.List());
  if (!std::ranges::all_of(listed, &Tokens::Listed::revoked)) return absl::OkStatus();
  return Invalid(
      "this server requires tokens, as any beyond loopback does, and its store has none; 'kernseal "
      "token create' makes "
      "one");
}

// Servers with different keys would each give out a public key that fails some of the store's
// receipts.
absl::Status CheckSharesKey(Database& database, const Keyring& keys) {
  std::vector<std::string> own = {keys.signing.public_key().Id()};
  for (const PublicKey& key : keys.old) own.push_back(key.Id());
  return database.ChangeSchema([&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows known, session.Query("SELECT id FROM signing_keys"));
    if (!known.empty() && std::ranges::none_of(known, [&](const Row& row) {
          return std::ranges::count(own, row[0].bytes) > 0;
        })) {
      return Unmet("the servers of this database sign with ", known[0][0].bytes,
                   ", which is not among this server's keys; give it a copy of their "
                   "signing-key.pem and old-keys.pem");
    }
    return session.Run("INSERT INTO signing_keys VALUES ($1) ON CONFLICT DO NOTHING", {own[0]});
  });
}

absl::StatusOr<std::string> OwnWorkerToken(const StateFolder& state) {
  ASSIGN_OR_RETURN(const std::string secret,
                   ReadOrCreateSecret(state.WorkerToken(), RandomHex(32)));
  const std::string token(absl::StripAsciiWhitespace(secret));
  if (token.size() < 32)
    return Unmet(state.WorkerToken().string(), " is damaged; delete it to get a new one");
  return token;
}

// Those of a server that was killed died with it.
absl::Status ReleaseLocalWorkers(Jobs& jobs) {
  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, jobs.Workers());
  for (const KnownWorker& worker : workers) {
    if (worker.registration.worker().starts_with(kLocalWorkerPrefix))
      RETURN_IF_ERROR(jobs.Leave(worker.registration.worker(), ""));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Server::OpenService(const ServerOptions& options, bool exposed) {
  ASSIGN_OR_RETURN(Catalogue catalogue, Catalogue::Load(options.problem_folders));
  const bool shared = !options.database.empty();
  if (shared && !Exists(options.state.SigningKey())) {
    return Invalid("the servers of one database must have one key, and there is no ",
                   options.state.SigningKey().string(),
                   ". Make it once with 'kernseal key', and give each server a copy");
  }
  ASSIGN_OR_RETURN(Keyring keys, Keyring::Load(options.state));
  if (!options.ephemeral && !shared) {
    ASSIGN_OR_RETURN(lock_, Lock(options.state));
  }
  // One with no workers of its own that is open to a network takes only the tokens that can be
  // revoked.
  ASSIGN_OR_RETURN(const std::string token, exposed&& options.workers.empty()
                                                ? RandomHex(32)
                                                : OwnWorkerToken(options.state));
  ASSIGN_OR_RETURN(auto store, options.ephemeral ? Store::Open(OpenSqlite(":memory:"))
                                                 : Store::Open(options.database, options.state));
  ServiceOptions service = options.service;
  service.require_tokens = service.require_tokens || exposed;
  if (service.require_tokens) RETURN_IF_ERROR(CheckHasTokens(store->tokens));
  RETURN_IF_ERROR(shared ? CheckSharesKey(*store->database, keys)
                         : ReleaseLocalWorkers(store->jobs));
  service_ = std::make_unique<Service>(std::move(store), std::move(catalogue), std::move(keys),
                                       token, service);
  return absl::OkStatus();
}

absl::Status Server::Listen(const ServerOptions& options) {
  ASSIGN_OR_RETURN(listener_, Listener::Start(*service_, *HostAndPort::Parse(options.address),
                                              options.tls, !options.workers.empty()));
  if (!options.metrics_address.empty()) {
    ASSIGN_OR_RETURN(metrics_,
                     HttpListener::Start(*HostAndPort::Parse(options.metrics_address), options.tls,
                                         std::bind_front(&Server::Observe, this)));
  }
  if (options.web_address.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Pages pages, Pages::Load(Installation::OfThisProgram()));
  const auto get = [site = std::make_shared<Site>(*service_, std::move(pages))](
                       const std::string& path, const auto&) { return site->Get(path); };
  ASSIGN_OR_RETURN(web_,
                   HttpListener::Start(*HostAndPort::Parse(options.web_address), options.tls, get));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  RETURN_IF_ERROR(CheckTls(options.tls));
  ASSIGN_OR_RETURN(const bool exposed, IsExposed(options));
  std::unique_ptr<Server> server(new Server);
  RETURN_IF_ERROR(server->OpenService(options, exposed));
  RETURN_IF_ERROR(server->Listen(options));
  for (std::vector<std::string> command : options.workers) {
    command.insert(command.end(), {"--server", server->listener_->local_address().Text(), "--drain",
                                   absl::StrCat(absl::ToInt64Seconds(options.drain_time))});
    server->supervisors_.push_back(std::make_unique<Supervisor>(
        server->service_->dispatcher, std::move(command), options.drain_time));
  }
  server->maintenance_ = std::thread([raw = server.get()] { raw->Maintain(); });
  return server;
}

Server::~Server() {
  stop_.Notify();
  if (maintenance_.joinable()) maintenance_.join();
  if (listener_ == nullptr) return;
  SetServing(false);
  service_->coordinator.Drain();
  service_->dispatcher.Drain();
  for (const auto& supervisor : supervisors_) supervisor->Stop();
  supervisors_.clear();
  service_->coordinator.Stop();
}

HttpReply Server::Observe(const std::string& path,
                          const std::optional<std::string>& authorization) {
  constexpr char kText[] = "text/plain; charset=utf-8";
  if (path == "/livez") return {200, kText, "alive\n"};
  if (path == "/readyz")
    return serving_ ? HttpReply{200, kText, "serving\n"} : HttpReply{503, kText, "not serving\n"};
  if (path != "/metrics") return {404, kText, "there are only /metrics, /livez and /readyz\n"};
  if (const absl::Status status = service_->access.Check(authorization, Need::kAnyone).status();
      !status.ok())
    return {HttpStatusOf(status), kText, Message(status) + "\n"};
  return {200, "text/plain; version=0.0.4; charset=utf-8",
          service_->metrics.Render(*service_->store, absl::Now())};
}

int Server::Count(Supervisor::State state) const {
  return static_cast<int>(std::ranges::count(supervisors_, state, &Supervisor::state));
}

void Server::SetServing(bool serving) {
  serving_ = serving;
  listener_->SetServing(serving);
}

absl::Status Server::AwaitWorkers(int count, const absl::Notification& stop) {
  while (Count(Supervisor::State::kServing) < count && Count(Supervisor::State::kStarting) > 0) {
    if (stop.WaitForNotificationWithTimeout(absl::Milliseconds(5)))
      return absl::CancelledError("interrupted");
  }
  if (!supervisors_.empty() && Count(Supervisor::State::kGivenUp) == std::ssize(supervisors_))
    return Unmet("no worker could start");
  SetServing(true);
  return absl::OkStatus();
}

void Server::Maintain() {
  absl::Status last;
  do {
    absl::Status status = service_->dispatcher.Maintain(absl::Now());
    SetServing(!absl::IsUnavailable(status) &&
               (supervisors_.empty() || Count(Supervisor::State::kServing) > 0));
    if (status.ok()) status = service_->boards.Advance();
    if (status != last)
      Log(status.ok() ? "the store and the boards are well again" : status.message());
    last = std::move(status);
  } while (!stop_.WaitForNotificationWithTimeout(absl::Milliseconds(500)));
}

}  // namespace kernseal

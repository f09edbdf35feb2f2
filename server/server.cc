#include "server/server.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "server/sqlite_store.h"

namespace kernseal {
namespace {

absl::StatusOr<Fd> LockStore(const StateFolder& state) {
  Fd lock(open(state.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock.valid()) return SystemError(state.path.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return Unmet("another server is using ", state.path.string());
  // SQLite gives its journal the mode of the store, and both hold sources.
  if (!Fd(open(state.Store().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)).valid())
    return SystemError(state.Store().string());
  return lock;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  std::unique_ptr<Server> server(new Server);
  ASSIGN_OR_RETURN(Catalogue catalogue, Catalogue::Load(options.problem_folders));
  RETURN_IF_ERROR(MakePrivateFolder(options.state.path));
  if (!options.ephemeral) {
    ASSIGN_OR_RETURN(server->lock_, LockStore(options.state));
  }
  ASSIGN_OR_RETURN(SigningKey key, SigningKey::LoadOrCreate(options.state.SigningKey()));
  ASSIGN_OR_RETURN(const std::string secret, ReadOrCreateSecret(options.state.WorkerToken(), RandomHex(32)));
  const std::string token(absl::StripAsciiWhitespace(secret));
  if (token.size() < 32) return Unmet(options.state.WorkerToken().string(), " is damaged; delete it to get a new one");
  ASSIGN_OR_RETURN(auto store, OpenSqliteStore(options.ephemeral ? ":memory:" : options.state.Store()));
  server->coordinator_ =
      std::make_unique<Coordinator>(std::move(store), std::move(catalogue), std::move(key), options.emulated);
  // Any lease is from a server that was killed.
  RETURN_IF_ERROR(server->coordinator_->ExpireLeases(absl::InfiniteFuture()));
  ASSIGN_OR_RETURN(server->listener_, Listener::Start(*server->coordinator_, options.address, token));
  for (std::vector<std::string> command : options.workers) {
    command.insert(command.end(), {"--server", server->address()});
    server->supervisors_.push_back(std::make_unique<Supervisor>(*server->coordinator_, std::move(command)));
  }
  server->maintenance_ = std::thread([raw = server.get()] { raw->Maintain(); });
  return server;
}

Server::~Server() {
  stop_.Notify();
  if (maintenance_.joinable()) maintenance_.join();
  if (listener_ == nullptr) return;
  listener_->SetServing(false);
  coordinator_->Stop();
  supervisors_.clear();
  listener_.reset();
  if (const absl::Status status = coordinator_->store().ReturnLeases(); !status.ok()) Log(status.message());
}

bool Server::Any(Supervisor::State state) const {
  return std::ranges::any_of(supervisors_, [&](const auto& supervisor) { return supervisor->state() == state; });
}

absl::Status Server::AwaitWorker(const absl::Notification& stop) {
  while (!supervisors_.empty() && !Any(Supervisor::State::kServing)) {
    if (!Any(Supervisor::State::kStarting) && !Any(Supervisor::State::kServing)) return Unmet("no worker could start");
    if (stop.WaitForNotificationWithTimeout(absl::Milliseconds(5))) return absl::CancelledError("interrupted");
  }
  listener_->SetServing(true);
  return absl::OkStatus();
}

void Server::Maintain() {
  while (!stop_.WaitForNotificationWithTimeout(absl::Seconds(1))) {
    listener_->SetServing(supervisors_.empty() || Any(Supervisor::State::kServing));
    if (const absl::Status status = coordinator_->ExpireLeases(absl::Now()); !status.ok()) Log(status.message());
  }
}

}  // namespace kernseal

#include <set>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "server/store/postgres_session.h"

namespace kernseal {
namespace {

constexpr absl::Duration kGlance = absl::Milliseconds(100);

// Passes signals between servers. NOTIFY holds one lock for the whole database until its
// transaction is on disk, so it is sent afterwards, in a lazy transaction of its own, with all the
// topics that have gathered.
class Relay {
 public:
  Relay(std::string connection, Signals& signals)
      : connection_(std::move(connection)),
        signals_(signals),
        sender_([this] { Keep(&Relay::Send); }),
        receiver_([this] { Keep(&Relay::Receive); }) {}
  ~Relay() { stop_.Notify(); }

  void Announce(const std::vector<std::string>& topics) {
    for (const std::string& topic : topics) signals_.Raise(topic);
    const absl::MutexLock lock(&mutex_);
    waiting_.insert(topics.begin(), topics.end());
  }

 private:
  void Keep(absl::Status (Relay::*work)(PostgresSession&)) {
    do {
      if (auto session = PostgresSession::Connect(connection_); session.ok())
        (this->*work)(**session).IgnoreError();
    } while (!stop_.WaitForNotificationWithTimeout(2 * kGlance));
  }

  absl::Status Send(PostgresSession& session) {
    RETURN_IF_ERROR(session.Script("SET synchronous_commit = off"));
    const auto any = [this] { return !waiting_.empty(); };
    while (!stop_.HasBeenNotified()) {
      std::string payload = name_;
      mutex_.LockWhenWithTimeout(absl::Condition(&any), kGlance);
      while (any() && payload.size() < limits::kNotificationBytes)
        absl::StrAppend(&payload, " ", waiting_.extract(waiting_.begin()).value());
      mutex_.Unlock();
      if (payload != name_)
        RETURN_IF_ERROR(session.Run("SELECT pg_notify('kernseal', $1)", {payload}));
    }
    return absl::OkStatus();
  }

  absl::Status Receive(PostgresSession& session) {
    RETURN_IF_ERROR(session.Script("LISTEN kernseal"));
    while (!stop_.HasBeenNotified()) {
      ASSIGN_OR_RETURN(const std::vector<std::string> payloads, session.Notifications(kGlance));
      for (const std::string& payload : payloads) {
        const std::vector<std::string> words = absl::StrSplit(payload, ' ');
        for (size_t i = 1; i < words.size() && words[0] != name_; ++i) signals_.Raise(words[i]);
      }
    }
    return absl::OkStatus();
  }

  const std::string connection_;
  const std::string name_ = RandomHex(8);
  Signals& signals_;
  absl::Mutex mutex_;
  std::set<std::string> waiting_;
  absl::Notification stop_;
  std::jthread sender_;
  std::jthread receiver_;
};

class Postgres : public Database {
 public:
  Postgres(const std::string& connection, std::unique_ptr<PostgresSession> first)
      : connection_(connection), relay_(connection, signals()) {
    idle_.push_back(std::move(first));
  }

  absl::StatusOr<Rows> Read(const std::string& sql, const std::vector<Value>& values) override {
    absl::StatusOr<Rows> rows;
    const auto read = [&](Session& session) {
      return (rows = session.Query(sql, values)).status();
    };
    RETURN_IF_ERROR(With(read, [](Session&) { return absl::OkStatus(); }));
    return rows;
  }

  absl::Status Change(Durability durability, const Work& work) override {
    const auto begin = [&](Session& session) {
      return session.Script(durability == Durability::kSynced
                                ? "BEGIN"
                                : "BEGIN; SET LOCAL synchronous_commit = off");
    };
    const auto finish = [&](Session& session) {
      absl::Status status = work(session);
      if (status.ok()) status = session.Script("COMMIT");
      if (!status.ok()) session.Script("ROLLBACK").IgnoreError();
      relay_.Announce(session.TakeTopics());
      return status;
    };
    for (int tries = 0; tries < limits::kTransactionTries; ++tries) {
      if (absl::Status status = With(begin, finish); !absl::IsAborted(status)) return status;
    }
    return absl::UnavailableError("the store is busy with the same records");
  }

  absl::Status ChangeSchema(const Work& work) override {
    return Change(Durability::kSynced, [&](Session& session) -> absl::Status {
      RETURN_IF_ERROR(session.Script(
          "SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('kernseal'))"));
      return work(session);
    });
  }

 private:
  // `harmless` is run again on a new connection if a kept one has died meanwhile.
  absl::Status With(const Work& harmless, const Work& rest) {
    if (!Enter()) return absl::UnavailableError("the store is too busy");
    const absl::Cleanup leave = [this] {
      const absl::MutexLock lock(&mutex_);
      --in_use_;
    };
    std::unique_ptr<PostgresSession> session = TakeIdle();
    absl::Status status = session != nullptr ? harmless(*session) : absl::UnavailableError("");
    if (absl::IsUnavailable(status)) {
      ASSIGN_OR_RETURN(session, PostgresSession::Connect(connection_));
      status = harmless(*session);
    }
    if (status.ok()) status = rest(*session);
    const absl::MutexLock lock(&mutex_);
    if (!absl::IsUnavailable(status) && session->connected()) idle_.push_back(std::move(session));
    return status;
  }

  bool Enter() {
    const auto has_room = [this] { return in_use_ < limits::kDatabaseConnections; };
    const absl::MutexLock lock(&mutex_);
    return mutex_.AwaitWithTimeout(absl::Condition(&has_room), absl::Seconds(20)) && ++in_use_ > 0;
  }

  std::unique_ptr<PostgresSession> TakeIdle() {
    const absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<PostgresSession> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  const std::string connection_;
  absl::Mutex mutex_;
  int in_use_ = 0;
  std::vector<std::unique_ptr<PostgresSession>> idle_;
  Relay relay_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& connection) {
  ASSIGN_OR_RETURN(std::unique_ptr<PostgresSession> first, PostgresSession::Connect(connection));
  return std::make_unique<Postgres>(connection, std::move(first));
}

}  // namespace kernseal

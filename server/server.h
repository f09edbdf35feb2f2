// A whole server: its store, its listeners and its local workers. It never loads CUDA.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "base/state_folder.h"
#include "server/http.h"
#include "server/listener.h"
#include "server/store/pruning.h"
#include "server/supervisor.h"

namespace kernseal {

// All that a Server is started with. Addresses are HOST:PORT, and port 0 picks a free one.
struct ServerOptions {
  // For gRPC.
  std::string address;
  // For the web pages and for metrics. Empty for none.
  std::string web_address;
  std::string metrics_address;
  // For all three addresses.
  Tls tls;

  StateFolder state;
  // A PostgreSQL connection string. Empty for SQLite.
  std::string database;
  // Keeps evaluations in memory, so that it can share the state folder's key with other servers.
  bool ephemeral = false;
  // Older evaluations are pruned.
  absl::Duration keep_time = absl::InfiniteDuration();

  std::vector<fs::path> problem_folders;
  ServiceOptions service;

  // The command of each local worker. The options --server, --drain and --name are added.
  std::vector<std::vector<std::string>> workers;
  // How long its workers may take over their jobs when it stops.
  absl::Duration drain_time;
};

// Owns a Service, the listeners that reach it, the local workers, and a thread that keeps leases
// and boards up to date. It serves from Start until it is destroyed.
//
// Thread-safe. A failure after the start goes to the log, and the server carries on.
class Server {
 public:
  // Returns once it listens, which is before its workers serve. Refuses an address beyond loopback
  // without TLS and tokens, and a SQLite store that another server is using.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Takes no more submissions, lets its workers finish their jobs, and stops.
  ~Server();

  // Waits until that many local workers serve, or all that can. Fails if it has some and none can,
  // or if `stop` comes first.
  absl::Status AwaitWorkers(int count, const absl::Notification& stop);

  // With the port that it got.
  std::string address() const { return listener_->address().Text(); }

  // Each is empty if there is no such listener.
  std::string web_url() const { return web_ != nullptr ? web_->url() : ""; }
  std::string metrics_url() const {
    return metrics_ != nullptr ? metrics_->url() + "/metrics" : "";
  }

  Service& service() { return *service_; }

 private:
  Server() = default;

  // The steps of Start. A server is `exposed` if any of its addresses is beyond loopback.
  absl::Status OpenService(const ServerOptions& options, bool exposed);
  absl::Status ListenForGrpc(const ServerOptions& options);
  absl::Status ListenForMetrics(const ServerOptions& options);
  absl::Status ListenForPages(const ServerOptions& options);
  void StartWorkers(const ServerOptions& options);

  // Answers a request to the metrics address.
  HttpReply ServeMetrics(const std::string& path, const std::optional<std::string>& authorization);

  // Whether the store could be written, a moment ago at most.
  bool CanWrite();

  int CountWorkers(Supervisor::State state) const;

  // Sets what gRPC's health service and /readyz answer.
  void SetServing(bool serving);

  // The maintenance thread, and one round of its work.
  void Maintain();
  absl::Status MaintainOnce();
  absl::Status PruneSome();

  // On the state folder, if the store is a file in it.
  Fd lock_;

  // What follows refers to the service, and so is destroyed before it.
  std::unique_ptr<Service> service_;
  std::atomic<bool> serving_ = false;

  std::mutex probe_mutex_;  // Guards the next two.
  absl::Time last_probe_;
  bool could_write_ = true;

  // Only the maintenance thread uses these.
  absl::Duration keep_time_;
  std::unique_ptr<Pruning> pruning_;
  absl::Time pruning_began_;

  std::unique_ptr<Listener> listener_;
  std::unique_ptr<HttpListener> web_;
  std::unique_ptr<HttpListener> metrics_;
  std::vector<std::unique_ptr<Supervisor>> supervisors_;

  absl::Notification stop_maintenance_;
  std::thread maintenance_;
};

}  // namespace kernseal

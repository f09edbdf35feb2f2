// A whole server: its store, its listeners and its local workers. It never loads CUDA.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/state_folder.h"
#include "server/http.h"
#include "server/listener.h"
#include "server/supervisor.h"

namespace kernseal {

struct ServerOptions {
  std::string address;
  // For the web pages and for metrics. Empty for none.
  std::string web_address;
  std::string metrics_address;
  Tls tls;
  StateFolder state;
  // A PostgreSQL connection string. Empty for SQLite.
  std::string database;
  // Keeps evaluations in memory, so that it can share the state folder's key with other servers.
  bool ephemeral = false;
  std::vector<fs::path> problem_folders;
  ServiceOptions service;
  // The command of each local worker. "--server ADDRESS" is added.
  std::vector<std::vector<std::string>> workers;
  // How long its workers may take over their jobs when it stops.
  absl::Duration drain_time;
};

// When destroyed, it takes no more submissions, lets its workers finish their jobs, and stops.
class Server {
 public:
  // Refuses an address beyond loopback without TLS and tokens.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  ~Server();

  // Waits until that many local workers serve, or all that can. Fails if it has some and none can,
  // or if `stop` comes first.
  absl::Status AwaitWorkers(int count, const absl::Notification& stop);

  std::string address() const { return listener_->address().Text(); }
  // Empty for none.
  std::string web_url() const { return web_ != nullptr ? web_->url() : ""; }
  std::string metrics_url() const {
    return metrics_ != nullptr ? metrics_->url() + "/metrics" : "";
  }
  Service& service() { return *service_; }

 private:
  Server() = default;
  absl::Status OpenService(const ServerOptions& options, bool exposed);
  absl::Status Listen(const ServerOptions& options);
  HttpReply Observe(const std::string& path, const std::optional<std::string>& authorization);
  int Count(Supervisor::State state) const;
  void SetServing(bool serving);
  void Maintain();

  Fd lock_;
  std::unique_ptr<Service> service_;
  std::atomic<bool> serving_ = false;
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<HttpListener> web_;
  std::unique_ptr<HttpListener> metrics_;
  std::vector<std::unique_ptr<Supervisor>> supervisors_;
  absl::Notification stop_;
  std::thread maintenance_;
};

}  // namespace kernseal

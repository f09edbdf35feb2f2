// A whole server: its state folder, its listener and its local workers. It never loads CUDA.
#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/state_folder.h"
#include "server/listener.h"
#include "server/supervisor.h"

namespace kernseal {

struct ServerOptions {
  std::string address;
  StateFolder state;
  // Keeps evaluations in memory, so that it can share the state folder's key with other servers.
  bool ephemeral = false;
  std::vector<fs::path> problem_folders;
  bool emulated = false;
  // The command of each local worker. "--server ADDRESS" is added.
  std::vector<std::vector<std::string>> workers;
};

// Stops when destroyed. Jobs that are running then go back to the queue.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  ~Server();

  // Waits until a local worker serves, if there are any. Fails if none can, or if `stop` comes first.
  absl::Status AwaitWorker(const absl::Notification& stop);

  const std::string& address() const { return listener_->address(); }
  Coordinator& coordinator() { return *coordinator_; }

 private:
  Server() = default;
  bool Any(Supervisor::State state) const;
  void Maintain();

  Fd lock_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Listener> listener_;
  std::vector<std::unique_ptr<Supervisor>> supervisors_;
  absl::Notification stop_;
  std::thread maintenance_;
};

}  // namespace kernseal

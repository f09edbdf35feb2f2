// Gets verdicts for a command, from a named server or from one that it embeds.
#pragma once

#include <memory>
#include <string>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "server/server.h"

namespace kernseal {

// SIGINT or SIGTERM cancels what it waits for. Not thread-safe.
class Submitter {
 public:
  // It must be made before the process starts a thread.
  Submitter();

  // Call it once, before the others. Without a server in `remote` it starts one, and first fails
  // with the reason if the pack named `problem` does not load. That name may be empty.
  absl::Status Connect(const EvalOptions& options, const std::string& problem, const Remote& remote,
                       const Machine& machine);

  Client& client() { return *client_; }

  // Has the server import it, and gives the name to submit to.
  absl::StatusOr<std::string> Bring(const v1::ProblemSource& source);

  // Gives the evaluation once it is done.
  absl::StatusOr<v1::Evaluation> Evaluate(const v1::Submission& submission);

 private:
  const absl::Notification& interrupted_;
  std::unique_ptr<Server> embedded_;
  ProgressLine progress_;
  std::unique_ptr<Client> client_;
};

}  // namespace kernseal

// The subcommands. Each gives its exit code, or an error that main prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/client.h"
#include "cli/machine.h"
#include "evaluator/importer/options.h"

namespace kernseal {

inline constexpr int kExitPassed = 0;
inline constexpr int kExitRejected = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNoJudgement = 3;

using ExitCode = absl::StatusOr<int>;

struct EvalOptions {
  std::string problem;
  std::vector<std::string> files;
  // For compare.
  std::vector<std::string> old_files;
  std::optional<double> fail_if_slower;
  bool markdown = false;
  // For compare without a problem.
  std::string tensors;
  std::vector<std::string> shapes;
  double tolerance = 0;

  bool fast_math = false;
  std::vector<std::string> defines;
  int max_registers = 0;
  std::vector<std::string> include_folders;
  std::string ptx;
  bool step_times = false;
  std::string gpu_model;
  int cards = 1;

  bool json = false;
  bool check_only = false;
  std::string receipt;
  std::string nonce;
  std::string html;
  // For board submit: the board on which to nominate it, if it is SCORED.
  std::string board;
};
// With no server in `remote`, through an embedded one.
ExitCode Eval(const EvalOptions& options, const Remote& remote, const Machine& machine);

// A worker uses the last two.
struct ServeOptions {
  std::string listen;
  std::string web;
  std::string metrics;
  std::string tls_certificate;
  std::string tls_key;
  bool require_tokens = false;
  bool allow_pushed_python = false;
  bool no_workers = false;
  int64_t max_queued = 100000;
  int64_t max_queued_each = 20000;
  double rate = 200;
  int lease_seconds = 30;
  int drain_seconds = 20;
  std::string log = "text";
};
ExitCode Serve(const ServeOptions& options, const Machine& machine);

struct WorkerOptions {
  std::string name;
  bool supervised = false;
  bool list_gpus = false;
};
ExitCode RunWorker(const WorkerOptions& options, const ServeOptions& serving, const Remote& remote,
                   const Machine& machine);

ExitCode CreateToken(const std::string& name, const std::string& role, const Machine& machine);
ExitCode ListTokens(bool json, const Machine& machine);
ExitCode RevokeToken(const std::string& id_or_name, const Machine& machine);

// With `all`, the old keys too.
ExitCode PrintKey(bool all, bool rotate, const Remote& remote, const Machine& machine);
ExitCode Verify(const std::string& receipt, const std::string& key,
                const std::vector<std::string>& sources, bool json);
ExitCode Replay(const std::string& receipt, const std::vector<std::string>& sources, bool json,
                const Machine& machine);

struct BoardOptions {
  std::string name;
  bool json = false;
  bool csv = false;
  // For create.
  std::string title;
  std::vector<std::string> problems;
  std::string gpu_model;
  std::string software;
  std::string opens;
  std::string closes;
  int attempts = 10;
  double margin_percent = 1;
  int cards = 1;
  // The evaluation to nominate, or the entrant to disqualify.
  std::string subject;
  std::string reason;
  // For export and audit.
  std::string file;
  std::string key;
  std::vector<std::string> receipts;
};
ExitCode CreateBoard(const BoardOptions& options, const Remote& remote);
// Without a name, lists the boards.
ExitCode ShowBoard(const BoardOptions& options, const Remote& remote);
ExitCode Nominate(const BoardOptions& options, const Remote& remote);
ExitCode CloseBoard(const BoardOptions& options, const Remote& remote);
ExitCode Disqualify(const BoardOptions& options, const Remote& remote);
ExitCode Rejudge(const BoardOptions& options, const Remote& remote);
ExitCode ExportBoard(const BoardOptions& options, const Remote& remote);
ExitCode AuditBoard(const BoardOptions& options);

ExitCode ListProblems(const Remote& remote, bool json, const Machine& machine);
ExitCode ShowProblem(const std::string& name, const Remote& remote, bool json, bool starter,
                     const Machine& machine);
ExitCode PushProblems(const std::vector<std::string>& folders, const Remote& remote);
ExitCode NewProblem(const std::string& folder);
ExitCode AdmitProblems(const std::vector<std::string>& folders, bool all_margins,
                       const Machine& machine);

ExitCode ImportProblems(const ImportOptions& options, bool json, const Machine& machine);

struct DoctorOptions {
  bool cheats = false;
  bool json = false;
  int runs = 1;
  // Only these problems' cheats, if any.
  std::vector<std::string> problems;
};
ExitCode Doctor(const DoctorOptions& options, const Machine& machine);
ExitCode RunCheats(const DoctorOptions& options, const Machine& machine);

}  // namespace kernseal

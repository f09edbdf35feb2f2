// The subcommands. Each gives its exit code, or an error that main prints.
//
// They print their results themselves. main exits with kExitUsage after INVALID_ARGUMENT or
// NOT_FOUND, and with kExitNoJudgement after any other error.
//
// The options' structs hold what the command line said, and `kernseal COMMAND --help` describes
// each field. An empty string means that the option was not given.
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
// A submission, a pack, a receipt or an export was examined, and failed.
inline constexpr int kExitRejected = 1;
// A wrong command line or file.
inline constexpr int kExitUsage = 2;
// Nothing was decided, as when the machine or the server failed.
inline constexpr int kExitNoJudgement = 3;

using ExitCode = absl::StatusOr<int>;

// For eval, compare and board submit.
struct EvalOptions {
  std::string problem;
  std::vector<std::string> files;

  // For a problem that is a Python file. It has neither `path`, `out` nor `replace`.
  ImportOptions import{.shapes = "source", .libraries = "allowed"};
  // Whether the command line set any of those.
  bool has_import_options = false;

  // For compare.
  std::vector<std::string> old_files;
  // In percent.
  std::optional<double> fail_if_slower;
  bool each_case = false;

  // For compare without a problem.
  std::string tensors;
  std::vector<std::string> shapes;
  double tolerance = 0;
  // As InputOption::Parse takes them.
  std::vector<std::string> inputs;

  // How to compile it, and where and how to run it.
  bool fast_math = false;
  std::vector<std::string> defines;
  std::vector<std::string> sweeps;
  int max_registers = 0;
  std::vector<std::string> include_folders;
  bool check_only = false;
  bool practice = false;
  bool compile_only = false;
  std::string architecture;
  v1::Effort effort = v1::EFFORT_UNSPECIFIED;
  bool step_times = false;
  bool profile = false;
  bool sanitize = false;
  std::string gpu_model;
  int cards = 1;

  // What to print, and the files to write.
  bool json = false;
  bool markdown = false;
  std::string receipt;
  std::string html;
  std::string ptx;
  std::string sass;
  std::string profile_report;
  // Text for the receipt to repeat.
  std::string nonce;

  // For board submit: the board on which to nominate it, if it is SCORED.
  std::string board;
};

// Submits, waits for the verdict and prints it. With no server in `remote`, it starts an embedded
// one. SIGINT or SIGTERM cancels the evaluation.
ExitCode Eval(const EvalOptions& options, const Remote& remote, const Machine& machine);

struct ReviewOptions {
  std::string base;
  // Empty for the working tree.
  std::string head;
  // From the top of the repository.
  std::string list = "kernseal-review.toml";
};

// Compares each listed kernel that changed, and prints one report. `common` has what holds for all
// of them.
ExitCode Review(const ReviewOptions& options, const EvalOptions& common, const Remote& remote,
                const Machine& machine);

// For serve. A worker uses only `drain_seconds` and `log`.
struct ServeOptions {
  std::string listen;
  std::string web;
  std::string metrics;
  std::string tls_certificate;
  std::string tls_key;

  bool require_tokens = false;
  bool allow_pushed_python = false;
  bool no_workers = false;

  // 0 for no limit. The rate is of one submitter's submissions a second.
  int64_t max_queued = 100000;
  int64_t max_queued_each = 20000;
  double rate = 200;
  uint64_t max_bytes_each = 0;

  // 0 keeps everything.
  double keep_days = 0;

  int lease_seconds = 30;
  int drain_seconds = 20;
  // "text" or "json".
  std::string log = "text";
};

// Serves until SIGINT or SIGTERM.
ExitCode Serve(const ServeOptions& options, const Machine& machine);

// For worker.
struct WorkerOptions {
  // Empty for a random one.
  std::string name;
  // Whether the parent process is its server.
  bool supervised = false;
  bool list_gpus = false;
  // Where to answer /livez and /readyz.
  std::string probes;
};

// Works until SIGINT or SIGTERM. If its jobs outlast the time to drain, it ends the process and
// does not return.
ExitCode RunWorker(const WorkerOptions& options, const ServeOptions& serving, const Remote& remote,
                   const Machine& machine);

// These four open the store itself, and call no server. Only the first creates a missing one.
ExitCode CreateToken(const std::string& name, const std::string& role, bool may_bring_problems,
                     const Machine& machine);
ExitCode ListTokens(bool json, const Machine& machine);
ExitCode RevokeToken(const std::string& id_or_name, const Machine& machine);
ExitCode Prune(double days, const Machine& machine);

// With `all`, the old keys too.
ExitCode PrintKey(bool all, bool rotate, const Remote& remote, const Machine& machine);

// Needs no server. `receipt` and `key` are paths. With no `sources`, the files are not checked.
ExitCode Verify(const std::string& receipt, const std::string& key,
                const std::vector<std::string>& sources,
                const std::vector<std::string>& include_folders, bool json);

// Runs a receipt's failed launch again on this machine. It does not check the signature.
ExitCode Replay(const std::string& receipt, const std::vector<std::string>& sources,
                const std::vector<std::string>& include_folders, bool json, const Machine& machine);

// For the board commands, but for submit.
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
  std::optional<double> margin_percent;
  int cards = 1;
  bool head_to_head = true;

  // The evaluation to nominate, or the entrant that a ruling is about.
  std::string subject;
  std::string reason;

  // For export and audit.
  std::string file;
  std::string key;
  std::vector<std::string> receipts;
};

// Each of these makes one call, and prints the board as it then stands.
ExitCode CreateBoard(const BoardOptions& options, const Remote& remote);
ExitCode Nominate(const BoardOptions& options, const Remote& remote);
ExitCode CloseBoard(const BoardOptions& options, const Remote& remote);
ExitCode Disqualify(const BoardOptions& options, const Remote& remote);
ExitCode Reinstate(const BoardOptions& options, const Remote& remote);
ExitCode Extend(const BoardOptions& options, const Remote& remote);
ExitCode Grant(const BoardOptions& options, const Remote& remote);
ExitCode Rejudge(const BoardOptions& options, const Remote& remote);

// Without a name, lists the boards.
ExitCode ShowBoard(const BoardOptions& options, const Remote& remote);

// To `options.file`, or else to standard output.
ExitCode ExportBoard(const BoardOptions& options, const Remote& remote);

// Needs no server. kExitRejected if the export fails, or has dropped or altered one of the
// receipts.
ExitCode AuditBoard(const BoardOptions& options);

// With no server in `remote`, these two read this machine's packs.
ExitCode ListProblems(const Remote& remote, bool json, const Machine& machine);
ExitCode ShowProblem(const std::string& name, const Remote& remote, bool json, bool starter,
                     const Machine& machine);

// Stops at the first pack that fails. Those before it stay pushed.
ExitCode PushProblems(const std::vector<std::string>& folders, const Remote& remote);

ExitCode WithdrawProblem(const std::string& name, const Remote& remote);

// The folder must be new or empty. Its name becomes the problem's.
ExitCode NewProblem(const std::string& folder);

// Writes each pack's admission into its folder, objections too. kExitRejected if any has some.
ExitCode AdmitProblems(const std::vector<std::string>& folders, bool all_margins,
                       const Machine& machine);

// kExitRejected if any source is refused.
ExitCode ImportProblems(const ImportOptions& options, bool json, const Machine& machine);

// For doctor.
struct DoctorOptions {
  bool cheats = false;
  bool json = false;
  // Of each cheat. An honest solution runs once.
  int runs = 1;
  // Only these problems' cheats, if any.
  std::vector<std::string> problems;
};

// kExitNoJudgement if a check of the machine fails. With `options.cheats`, it is RunCheats.
ExitCode Doctor(const DoctorOptions& options, const Machine& machine);

// kExitRejected if a cheat or an honest solution ends otherwise than its pack expects.
ExitCode RunCheats(const DoctorOptions& options, const Machine& machine);

}  // namespace kernseal

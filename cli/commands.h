// The subcommands. Each gives its exit code, or an error that main prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/machine.h"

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
  // Empty for an embedded one.
  std::string server;
};
ExitCode Eval(const EvalOptions& options, const Machine& machine);

ExitCode Serve(const std::string& address, bool local_workers, const Machine& machine);

struct WorkerOptions {
  std::string server;
  std::string name;
  bool supervised = false;
  bool list_gpus = false;
};
ExitCode RunWorker(const WorkerOptions& options, const Machine& machine);

ExitCode PrintKey(const std::string& server, const Machine& machine);
ExitCode Verify(const std::string& receipt, const std::string& key, const std::vector<std::string>& sources, bool json);
ExitCode Replay(const std::string& receipt, const std::vector<std::string>& sources, bool json, const Machine& machine);

ExitCode ListProblems(const std::string& server, bool json, const Machine& machine);
ExitCode ShowProblem(const std::string& name, const std::string& server, bool json, bool starter,
                     const Machine& machine);
ExitCode NewProblem(const std::string& folder);
ExitCode AdmitProblems(const std::vector<std::string>& folders, bool all_margins, const Machine& machine);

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

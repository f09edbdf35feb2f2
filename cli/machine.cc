#include "cli/machine.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/log.h"
#include "evaluator/judge/open.h"
#include "server/server.h"

namespace kernseal {
namespace {

absl::StatusOr<std::vector<std::string>> ListGpusInChild() {
  const std::string program = Installation::OfThisProgram().Command();
  const absl::StatusOr<std::string> listed =
      sandbox::OutputOf({program, "worker", "--list-gpus"}, limits::kGpuListingTime);

  // The name that the child put before its message would otherwise be logged twice.
  if (!listed.ok()) return Unmet(absl::StripPrefix(listed.status().message(), "kernseal: "));

  std::vector<std::string> uuids = absl::StrSplit(*listed, '\n', absl::SkipEmpty());
  return uuids;
}

// A worker with the machine's settings, on this GPU. With an empty `uuid`, it emulates.
std::vector<std::string> WorkerCommand(const Machine& machine, const std::string& uuid) {
  const std::string program = Installation::OfThisProgram().Command();
  std::vector<std::string> command = {program, "worker", "--supervised"};

  command.insert(command.end(), {"--state", RealPath(machine.state.path)});
  for (const fs::path& folder : machine.problem_folders) {
    command.insert(command.end(), {"--problems", RealPath(folder)});
  }
  for (const fs::path& folder : machine.header_folders) {
    command.insert(command.end(), {"--headers", RealPath(folder)});
  }
  if (!machine.python.empty()) {
    command.insert(command.end(), {"--python", fs::absolute(machine.python)});
  }

  if (machine.allow_unconfined) command.emplace_back("--allow-unconfined");
  if (machine.allow_pageable_access) command.emplace_back("--allow-pageable-access");
  if (machine.allow_inspection) command.emplace_back("--allow-inspection");

  command.emplace_back(uuid.empty() ? "--device" : "--gpu");
  command.push_back(uuid.empty() ? "cpu" : uuid);
  return command;
}

}  // namespace

std::vector<fs::path> Machine::AllProblemFolders() const {
  std::vector<fs::path> folders = {Installation::OfThisProgram().Data("kernels")};
  folders.insert(folders.end(), problem_folders.begin(), problem_folders.end());
  return folders;
}

Machine Machine::ForOneUser() const {
  Machine own = *this;
  own.allow_pageable_access = true;
  own.allow_inspection = true;
  return own;
}

absl::StatusOr<std::vector<std::string>> Machine::ChooseGpus() const {
  if (device == "cpu") return std::vector<std::string>();
  if (!gpu.empty()) return std::vector{gpu};

  ASSIGN_OR_RETURN(std::vector<std::string> uuids, ListGpusInChild());
  if (uuids.empty()) {
    if (device == "gpu") return Unmet("--device gpu, but this machine has no GPU");
    Log("no GPU found: emulating on the CPU, where kernels are checked but not timed");
  }
  return uuids;
}

absl::StatusOr<ServerOptions> Machine::ForServer(size_t max_workers) const {
  ASSIGN_OR_RETURN(std::vector<std::string> uuids, ChooseGpus());
  const bool emulated = uuids.empty();

  ServerOptions options;
  options.state = state;
  options.problem_folders = AllProblemFolders();
  options.service.emulated = emulated;

  if (emulated) uuids.emplace_back("");
  for (const std::string& uuid : uuids) {
    if (options.workers.size() >= max_workers) break;
    options.workers.push_back(WorkerCommand(*this, uuid));
  }
  return options;
}

fs::path Machine::Interpreter() const {
  return python.empty() ? FindProgram("python3") : fs::absolute(python);
}

absl::StatusOr<EvaluatorOptions> Machine::ForEvaluator() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> gpus, ChooseGpus());
  RETURN_IF_ERROR(MakePrivateFolder(state.path));

  EvaluatorOptions options{.gpu_uuid = gpus.empty() ? "" : gpus[0],
                           .cache_folder = state.Cache(),
                           .secrets = problem_folders,
                           .python = Interpreter(),
                           .allow_unconfined = allow_unconfined,
                           .allow_pageable_access = allow_pageable_access,
                           .allow_inspection = allow_inspection};
  for (const fs::path& folder : header_folders) options.header_folders.push_back(RealPath(folder));
  options.secrets.insert(options.secrets.end(), {state.path, state.SigningKey()});
  return options;
}

absl::StatusOr<std::unique_ptr<Evaluator>> Machine::OpenEvaluator() const {
  ASSIGN_OR_RETURN(const EvaluatorOptions options, ForOneUser().ForEvaluator());
  return kernseal::OpenEvaluator(options);
}

}  // namespace kernseal

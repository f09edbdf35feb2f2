#include "cli/machine.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/log.h"
#include "evaluator/judge/open.h"
#include "server/server.h"

namespace kernseal {

std::vector<fs::path> Machine::AllProblemFolders() const {
  std::vector<fs::path> folders = {Installation::OfThisProgram().Data("kernels")};
  folders.insert(folders.end(), problem_folders.begin(), problem_folders.end());
  return folders;
}

absl::StatusOr<std::vector<std::string>> Machine::ChooseGpus() const {
  if (device == "cpu") return std::vector<std::string>();
  if (!gpu.empty()) return std::vector{gpu};
  const absl::StatusOr<std::string> listed = sandbox::OutputOf(
      {Installation::OfThisProgram().Command(), "worker", "--list-gpus"}, absl::Seconds(120));
  if (!listed.ok()) return Unmet(absl::StripPrefix(listed.status().message(), "kernseal: "));
  std::vector<std::string> uuids = absl::StrSplit(*listed, '\n', absl::SkipEmpty());
  if (uuids.empty() && device == "gpu") return Unmet("--device gpu, but this machine has no GPU");
  if (uuids.empty())
    Log("no GPU found: emulating on the CPU, where kernels are checked but not timed");
  return uuids;
}

absl::StatusOr<ServerOptions> Machine::ForServer(size_t max_workers) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> gpus, ChooseGpus());
  std::vector<std::string> command = {Installation::OfThisProgram().Command(), "worker",
                                      "--supervised", "--state", RealPath(state.path)};
  for (const fs::path& folder : problem_folders)
    command.insert(command.end(), {"--problems", RealPath(folder)});
  for (const fs::path& folder : header_folders)
    command.insert(command.end(), {"--headers", RealPath(folder)});
  if (!python.empty()) command.insert(command.end(), {"--python", fs::absolute(python)});
  if (allow_unconfined) command.emplace_back("--allow-unconfined");
  if (allow_pageable_access) command.emplace_back("--allow-pageable-access");
  command.emplace_back(gpus.empty() ? "--device" : "--gpu");

  ServerOptions options{.state = state,
                        .problem_folders = AllProblemFolders(),
                        .service = {.emulated = gpus.empty()}};
  for (const std::string& which : gpus.empty() ? std::vector<std::string>{"cpu"} : gpus) {
    if (options.workers.size() < max_workers)
      options.workers.emplace_back(command).push_back(which);
  }
  return options;
}

fs::path Machine::Interpreter() const {
  return python.empty() ? FindProgram("python3") : fs::absolute(python);
}

absl::StatusOr<std::unique_ptr<Evaluator>> Machine::OpenEvaluator() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> gpus, ChooseGpus());
  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  EvaluatorOptions options{.gpu_uuid = gpus.empty() ? "" : gpus[0],
                           .cache_folder = state.Cache(),
                           .secrets = problem_folders,
                           .python = Interpreter(),
                           .allow_unconfined = allow_unconfined,
                           .allow_pageable_access = allow_pageable_access};
  for (const fs::path& folder : header_folders) options.header_folders.push_back(RealPath(folder));
  options.secrets.insert(options.secrets.end(), {state.path, state.SigningKey()});
  return kernseal::OpenEvaluator(options);
}

}  // namespace kernseal

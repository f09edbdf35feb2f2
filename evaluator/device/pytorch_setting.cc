#include "evaluator/device/pytorch_setting.h"

#include <nlohmann/json.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "sandbox/process.h"

namespace kernseal {
namespace {

constexpr size_t kVersionBytes = 100;
constexpr size_t kCauseBytes = 300;

// What torch.compile and Triton run, and what those programs read.
constexpr const char* kCompilerPaths[] = {"/bin",         "/usr/bin",         "/etc/alternatives",
                                          "/usr/lib/gcc", "/usr/libexec/gcc", "/usr/include"};

// Where PyTorch learns about the processor, and about its own memory.
constexpr const char* kMachinePaths[] = {"/sys/devices/system/cpu", "/proc/cpuinfo",
                                         "/proc/meminfo", "/proc/self/maps"};

absl::Status ReadDescription(const std::string& text, PyTorchSetting& setting) {
  try {
    const nlohmann::json found = nlohmann::json::parse(text);
    setting.python = found.at("executable").get<std::string>();
    setting.version = Printable(found.at("version").get<std::string>(), kVersionBytes);
    setting.has_triton = found.at("has_triton").get<bool>();
    setting.has_tilelang = found.at("has_tilelang").get<bool>();
    setting.interpreter.readable = found.at("readable").get<std::vector<std::string>>();
    setting.interpreter.environment = found.at("environment").get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception& error) {
    return Unmet("the interpreter gave no description of itself: ", error.what());
  }
  return absl::OkStatus();
}

absl::StatusOr<fs::path> ChooseHome(const fs::path& cache_folder, PyTorchSetting& setting) {
  if (cache_folder.empty()) {
    ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
    setting.temporary_home = std::make_shared<TemporaryFolder>(std::move(folder));
    return setting.temporary_home->path();
  }
  return RealPath(cache_folder / "pytorch");
}

sandbox::Policy PolicyForPacks(sandbox::Policy policy, const fs::path& home) {
  std::vector<std::string>& readable = policy.readable;
  readable.insert(readable.end(), std::begin(kCompilerPaths), std::end(kCompilerPaths));

  policy.writable = {home};
  policy.devices = {"/dev/null"};
  policy.may_start_programs = true;
  policy.file_bytes = limits::kPackPythonFileBytes;

  policy.environment.insert(policy.environment.end(), {"PATH=/usr/bin:/bin", "USER=kernseal"});
  for (const char* variable : {"HOME", "TMPDIR", "TORCHINDUCTOR_CACHE_DIR"}) {
    policy.environment.push_back(absl::StrCat(variable, "=", home.string()));
  }
  return policy;
}

absl::StatusOr<PyTorchSetting> Describe(const Installation& installation, const fs::path& python,
                                        const fs::path& cache_folder) {
  if (python.empty()) return Unmet("there is no python3");

  const auto command = installation.PythonCommand(python, "runner.probe");
  ASSIGN_OR_RETURN(const std::string text, sandbox::OutputOf(command, limits::kPythonQueryTime));

  PyTorchSetting setting{.found = absl::OkStatus()};
  RETURN_IF_ERROR(ReadDescription(text, setting));

  std::vector<std::string>& readable = setting.interpreter.readable;
  readable.push_back(installation.Data("python"));
  readable.insert(readable.end(), std::begin(kMachinePaths), std::end(kMachinePaths));

  ASSIGN_OR_RETURN(const fs::path home, ChooseHome(cache_folder, setting));
  setting.policy = PolicyForPacks(setting.interpreter, home);
  return setting;
}

}  // namespace

PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder) {
  absl::StatusOr<PyTorchSetting> setting = Describe(installation, python, cache_folder);
  if (setting.ok()) return *std::move(setting);

  const std::string cause = Printable(Message(setting.status()), kCauseBytes);
  return {absl::UnimplementedError(absl::StrCat(
      "this needs PyTorch, but ", cause, ". Name an interpreter that has it with --python"))};
}

}  // namespace kernseal

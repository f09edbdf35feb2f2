#include "evaluator/frontend/plan/compiler_processes.h"

#include <utility>
#include <vector>

#include "base/limits.h"

namespace kernseal {
namespace {

sandbox::Policy PolicyOfCompiler(const FrontEndSetting& setting, const fs::path& precompiled) {
  std::vector<std::string> readable = setting.header_folders;
  readable.push_back(setting.toolkit.libraries);
  readable.push_back(setting.toolkit.headers);
  readable.push_back(setting.sandbox.installation().Data("nvrtc"));
  readable.push_back(precompiled);

  return sandbox::Policy{
      .readable = std::move(readable),
      // A precompiled header loads only at the addresses that made it.
      .fixed_addresses = true,
      .memory_bytes = limits::kPlanCompilerMemory,
      .file_bytes = limits::kPrecompiledHeaderBytes,
  };
}

}  // namespace

CompilerProcesses::CompilerProcesses(const FrontEndSetting& setting, const fs::path& precompiled)
    : sandbox_(setting.sandbox),
      policy_(PolicyOfCompiler(setting, precompiled)),
      program_(sandbox_.installation().Helper(kProgram)),
      nvrtc_library_(setting.toolkit.Nvrtc()) {}

CompilerProcesses::Started CompilerProcesses::Start(const Fd* output) const {
  return StartCommand({program_}, output);
}

CompilerProcesses::Started CompilerProcesses::StartSpare() const {
  return StartCommand({program_, nvrtc_library_}, /*output=*/nullptr);
}

CompilerProcesses::Started CompilerProcesses::StartCommand(const std::vector<std::string>& command,
                                                           const Fd* output) const {
  // See memory_files.h.
  ASSIGN_OR_RETURN(const Fd temporary, MemoryFile());
  const Fd& precompiled_output = output != nullptr ? *output : temporary;
  const std::vector<int> descriptors = {precompiled_output.get(), temporary.get()};

  return sandbox_.Start(policy_, command, descriptors);
}

CompilerProcesses::Started CompilerProcesses::Take(const std::string& headers_version) {
  std::future<Started> taken;
  bool is_current = false;
  {
    const std::scoped_lock lock(mutex_);
    taken = std::exchange(spare_, std::async(std::launch::async, [this] { return StartSpare(); }));
    is_current = std::exchange(version_of_spare_, headers_version) == headers_version;
  }
  if (!taken.valid() || !is_current) return Start();

  Started spare = taken.get();
  const bool is_alive = spare.ok() && !(*spare)->Wait(absl::InfinitePast());
  return is_alive ? std::move(spare) : Start();
}

}  // namespace kernseal

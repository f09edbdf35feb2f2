#include "evaluator/frontend/toolchain/compiler_sandbox.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal {

absl::StatusOr<CompilerSandbox> CompilerSandbox::Create(const sandbox::Sandbox& sandbox,
                                                        std::vector<std::string> readable,
                                                        const std::vector<std::string>& writable,
                                                        absl::Time deadline) {
  ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  CompilerSandbox compilers(sandbox, std::move(folder), deadline);
  compilers.readable_ = std::move(readable);
  compilers.readable_.push_back(compilers.folder_.path());
  for (const std::string& name : writable) {
    const std::string target =
        absl::StrCat("/proc/self/fd/", sandbox::kChannelFd + 1 + compilers.writable_.size());
    if (symlink(target.c_str(), compilers.Path(name).c_str()) != 0)
      return SystemError(compilers.Path(name));
    ASSIGN_OR_RETURN(Fd file, MemoryFile());
    compilers.writable_.emplace_back(name, std::move(file));
  }
  return compilers;
}

const Fd* CompilerSandbox::Find(const std::string& name) const {
  const auto found = std::ranges::find(writable_, name, &std::pair<std::string, Fd>::first);
  return found != writable_.end() ? &found->second : nullptr;
}

absl::Status CompilerSandbox::AddSources(const std::vector<wire::Source>& files) const {
  for (const wire::Source& file : files) {
    RETURN_IF_ERROR(MakePrivateFolder(fs::path(SourcePath(file.name())).parent_path()));
    RETURN_IF_ERROR(Write("source/" + file.name(), file.text()));
  }
  return absl::OkStatus();
}

absl::Status CompilerSandbox::Write(const std::string& name, const std::string& bytes) const {
  const Fd* file = Find(name);
  if (file == nullptr) return WriteFile(Path(name), bytes);
  if (ftruncate(file->get(), 0) != 0 || lseek(file->get(), 0, SEEK_SET) != 0)
    return SystemError(name);
  return WriteAll(file->get(), bytes);
}

std::string CompilerSandbox::Read(const std::string& name) const {
  return ReadStart(Find(name)->get(), limits::kCompilerResultBytes);
}

std::vector<std::string> CompilerSandbox::PreprocessorFlags(
    const v1::CompilerOptions& options) const {
  std::vector<std::string> flags = {"-fmacro-prefix-map=" + SourcePath("") + "=", "-idirafter",
                                    Path("source")};
  for (const std::string& define : options.defines()) flags.push_back("-D" + define);
  for (const std::string& folder : options.include_folders())
    flags.push_back("-I" + SourcePath(folder));
  return flags;
}

absl::StatusOr<CompilerSandbox::Result> CompilerSandbox::Run(
    const std::vector<std::string>& command, const std::function<bool()>& cancelled) const {
  const sandbox::Policy policy{.readable = readable_,
                               .may_reopen_descriptors = true,
                               .memory_bytes = limits::kCompilerMemory,
                               .file_bytes = limits::kCompilerWrittenBytes};
  std::vector<int> descriptors;
  descriptors.reserve(writable_.size());
  for (const auto& [name, file] : writable_) descriptors.push_back(file.get());
  ASSIGN_OR_RETURN(const auto child, sandbox_->Start(policy, command, descriptors));
  std::optional<sandbox::Exit> exit;
  do {
    if (cancelled()) return absl::CancelledError("the evaluation was cancelled");
    exit = child->Wait(std::min(deadline_, absl::Now() + absl::Milliseconds(200)));
  } while (!exit && absl::Now() < deadline_);
  if (exit && exit->code == 127) return Internal(command[0], " did not start: ", child->Output());
  std::vector<std::pair<std::string, std::string>> folders = {{SourcePath(""), ""}};
  for (const std::string& folder : readable_) folders.emplace_back(folder + "/", "");
  return Result{.ok = exit && exit->ok(),
                .late = !exit,
                .log = absl::StrReplaceAll(child->Output(limits::kCompilerLogBytes), folders)};
}

}  // namespace kernseal

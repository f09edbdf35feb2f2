#include "evaluator/frontend/toolchain/compiler_sandbox.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal {
namespace {

constexpr int kFirstWritableFd = sandbox::kChannelFd + 1;

}  // namespace

void Append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

bool DidNotStart(const std::optional<sandbox::Exit>& exit) {
  return exit && exit->code == sandbox::kExitCannotRun;
}

absl::StatusOr<CompilerSandbox> CompilerSandbox::Create(const sandbox::Sandbox& sandbox,
                                                        std::vector<std::string> readable,
                                                        const std::vector<std::string>& writable,
                                                        absl::Time deadline) {
  ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  CompilerSandbox compilers(sandbox, std::move(folder), deadline);

  compilers.readable_ = std::move(readable);
  compilers.readable_.push_back(compilers.folder_.path());

  for (const std::string& name : writable) RETURN_IF_ERROR(compilers.AddWritable(name));
  return compilers;
}

absl::Status CompilerSandbox::AddWritable(const std::string& name) {
  // The link means this file only to a tool, which has it at that descriptor.
  const std::string link = Path(name);
  const std::string target = absl::StrCat("/proc/self/fd/", kFirstWritableFd + writable_.size());
  if (symlink(target.c_str(), link.c_str()) != 0) return SystemError(link);

  ASSIGN_OR_RETURN(Fd memory, MemoryFile());
  writable_.push_back(WritableFile{name, std::move(memory)});
  return absl::OkStatus();
}

const Fd* CompilerSandbox::FindWritable(const std::string& name) const {
  const auto found = std::ranges::find(writable_, name, &WritableFile::name);
  return found != writable_.end() ? &found->memory : nullptr;
}

absl::Status CompilerSandbox::AddSources(const std::vector<wire::Source>& files) const {
  for (const wire::Source& file : files) {
    const fs::path path = SourcePath(file.name());
    RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
    RETURN_IF_ERROR(Write("source/" + file.name(), file.text()));
  }
  return absl::OkStatus();
}

absl::Status CompilerSandbox::Write(const std::string& name, const std::string& bytes) const {
  const Fd* file = FindWritable(name);
  if (file == nullptr) return WriteFile(Path(name), bytes);

  if (ftruncate(file->get(), 0) != 0) return SystemError(name);
  if (lseek(file->get(), 0, SEEK_SET) != 0) return SystemError(name);
  return WriteAll(file->get(), bytes);
}

std::string CompilerSandbox::Read(const std::string& name) const {
  return ReadStart(FindWritable(name)->get(), limits::kCompilerResultBytes);
}

std::vector<std::string> CompilerSandbox::PreprocessorFlags(
    const v1::CompilerOptions& options) const {
  std::vector<std::string> flags;
  flags.push_back("-fmacro-prefix-map=" + SourcePath("") + "=");
  Append(flags, {"-idirafter", Path("source")});

  for (const std::string& define : options.defines()) flags.push_back("-D" + define);
  for (const std::string& folder : options.include_folders()) {
    flags.push_back("-I" + SourcePath(folder));
  }
  return flags;
}

absl::StatusOr<CompilerSandbox::Result> CompilerSandbox::Run(
    const Command& command, const std::function<bool()>& cancelled) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<sandbox::Child> child, Start(command));
  const absl::Time deadline = deadline_ + absl::Microseconds(held_us_->load());
  ASSIGN_OR_RETURN(const std::optional<sandbox::Exit> exit, child->AwaitExit(deadline, cancelled));
  *held_us_ += absl::ToInt64Microseconds(child->channel().watch().held());
  if (DidNotStart(exit)) return Internal(command[0], " did not start: ", child->Output());

  Result result;
  result.ok = exit.has_value() && exit->ok();
  result.late = !exit.has_value();
  result.log = WithoutFolders(child->Output(log_bytes_));
  return result;
}

absl::StatusOr<std::unique_ptr<sandbox::Child>> CompilerSandbox::Start(
    const Command& command) const {
  const sandbox::Policy policy{
      .readable = readable_,
      .may_reopen_descriptors = true,
      .memory_bytes = limits::kCompilerMemory,
      .file_bytes = limits::kCompilerWrittenBytes,
  };

  std::vector<int> descriptors;
  descriptors.reserve(writable_.size());
  for (const WritableFile& file : writable_) descriptors.push_back(file.memory.get());

  return sandbox_->Start(policy, command, descriptors);
}

std::string CompilerSandbox::WithoutFolders(const std::string& log) const {
  std::vector<std::pair<std::string, std::string>> replacements;
  replacements.emplace_back(SourcePath(""), "");
  for (const std::string& folder : readable_) replacements.emplace_back(folder + "/", "");

  return absl::StrReplaceAll(log, replacements);
}

}  // namespace kernseal

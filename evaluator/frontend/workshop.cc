#include "evaluator/frontend/workshop.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"

namespace kernseal {
namespace {

constexpr uint64_t kMaxFileBytes = 64 << 20;
// A file that passes only between tools can be much larger, as with CUTLASS.
constexpr uint64_t kMaxWrittenBytes = 512 << 20;
constexpr uint64_t kMemoryLimit = uint64_t{4} << 30;
constexpr size_t kMaxLogBytes = 1 << 20;

}  // namespace

absl::StatusOr<Workshop> Workshop::Create(const sandbox::Sandbox& sandbox, std::vector<std::string> readable,
                                          const std::vector<std::string>& writable, absl::Time deadline) {
  ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  Workshop workshop(sandbox, std::move(folder), deadline);
  workshop.readable_ = std::move(readable);
  workshop.readable_.push_back(workshop.folder_.path());
  for (const std::string& name : writable) {
    const std::string target = absl::StrCat("/proc/self/fd/", sandbox::kChannelFd + 1 + workshop.writable_.size());
    if (symlink(target.c_str(), workshop.Path(name).c_str()) != 0) return SystemError(workshop.Path(name));
    ASSIGN_OR_RETURN(Fd file, MemoryFile());
    workshop.writable_.emplace_back(name, std::move(file));
  }
  return workshop;
}

const Fd* Workshop::Find(const std::string& name) const {
  const auto found = std::ranges::find(writable_, name, &std::pair<std::string, Fd>::first);
  return found != writable_.end() ? &found->second : nullptr;
}

absl::Status Workshop::AddSources(const std::vector<wire::Source>& files) const {
  for (const wire::Source& file : files) {
    RETURN_IF_ERROR(MakePrivateFolder(fs::path(SourcePath(file.name())).parent_path()));
    RETURN_IF_ERROR(Write("source/" + file.name(), file.text()));
  }
  return absl::OkStatus();
}

absl::Status Workshop::Write(const std::string& name, const std::string& bytes) const {
  const Fd* file = Find(name);
  if (file == nullptr) return WriteFile(Path(name), bytes);
  if (ftruncate(file->get(), 0) != 0 || lseek(file->get(), 0, SEEK_SET) != 0) return SystemError(name);
  return WriteAll(file->get(), bytes);
}

std::string Workshop::Read(const std::string& name) const { return ReadStart(Find(name)->get(), kMaxFileBytes); }

std::vector<std::string> Workshop::PreprocessorFlags(const v1::CompilerOptions& options) const {
  std::vector<std::string> flags = {"-fmacro-prefix-map=" + SourcePath("") + "=", "-idirafter", Path("source")};
  for (const std::string& define : options.defines()) flags.push_back("-D" + define);
  for (const std::string& folder : options.include_folders()) flags.push_back("-I" + SourcePath(folder));
  return flags;
}

absl::StatusOr<Workshop::Result> Workshop::Run(const std::vector<std::string>& command,
                                               const std::function<bool()>& cancelled) const {
  const sandbox::Policy policy{.readable = readable_,
                               .may_reopen_descriptors = true,
                               .memory_bytes = kMemoryLimit,
                               .file_bytes = kMaxWrittenBytes};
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
  return Result{
      .ok = exit && exit->ok(), .late = !exit, .log = absl::StrReplaceAll(child->Output(kMaxLogBytes), folders)};
}

absl::StatusOr<Gcc> Gcc::Find() {
  Gcc gcc{.driver = FindProgram("g++")};
  if (gcc.driver.empty() || FindProgram("ld.bfd").empty()) return Unmet("g++ and binutils are not installed");
  const auto ask = [&](const char* option) { return sandbox::OutputOf({gcc.driver, option}, absl::Seconds(30)); };
  ASSIGN_OR_RETURN(const std::string compiler, ask("-print-prog-name=cc1plus"));
  ASSIGN_OR_RETURN(const std::string multiarch, ask("-print-multiarch"));
  ASSIGN_OR_RETURN(const std::string builtin, ask("-print-file-name=include"));
  gcc.compiler = {RealPath(compiler), "-quiet", "-imultiarch", multiarch.empty() ? "." : multiarch, "-D_GNU_SOURCE"};
  gcc.assembler = RealPath(FindProgram("as"));
  gcc.linker = RealPath(FindProgram("ld.bfd"));
  gcc.headers = {"/usr/include", RealPath(builtin)};
  return gcc;
}

}  // namespace kernseal

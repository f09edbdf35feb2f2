// Runs compilers as confined children, none of which may start a process or create a file.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "kernseal/wire/child.pb.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// The path of a tool, and then its arguments.
using Command = std::vector<std::string>;

// Adds `more` at the end of a command, or of a list of flags or paths.
void Append(std::vector<std::string>& words, const std::vector<std::string>& more);

// Whether a confined child ended because its program could not be run. `exit` is empty for one that
// has not ended.
bool DidNotStart(const std::optional<sandbox::Exit>& exit);

// The files of one compilation, and the means to run tools on them.
//
// It owns a folder that the tools can only read. Each file that they are to write is a link in it
// to a descriptor that they get. All of these files go when it is destroyed.
//
// Run may be called from several threads. An error always means that kernseal failed or was
// cancelled: a tool that fails gives a Result.
class CompilerSandbox {
 public:
  // How one run of a tool ended.
  struct Result {
    bool ok = false;
    // It was killed at the deadline.
    bool late = false;
    // What the tool printed, with no path of this machine before a file's name.
    std::string log;
  };

  // The tools may also read the paths in `readable`. `writable` names the files that they may
  // write. All runs share the one deadline. `sandbox` must outlive the result.
  static absl::StatusOr<CompilerSandbox> Create(const sandbox::Sandbox& sandbox,
                                                std::vector<std::string> readable,
                                                const std::vector<std::string>& writable,
                                                absl::Time deadline);

  // Where a tool finds a file of ours, and where it finds one that AddSources added.
  std::string Path(const std::string& name) const { return folder_.path() / name; }
  std::string SourcePath(const std::string& name) const { return Path("source/" + name); }

  // Their names must be plain relative paths.
  absl::Status AddSources(const std::vector<wire::Source>& files) const;

  // Replaces a file's contents, or adds a file that the tools can read.
  absl::Status Write(const std::string& name, const std::string& bytes) const;

  // The file must be one of the writable ones. Gives at most limits::kCompilerResultBytes of it.
  std::string Read(const std::string& name) const;

  // For g++: the submission's defines and include folders. With these, __FILE__ holds no path of
  // this machine before a source's name.
  std::vector<std::string> PreprocessorFlags(const v1::CompilerOptions& options) const;

  // How much a Result keeps of what a tool prints.
  void set_log_bytes(size_t bytes) { log_bytes_ = bytes; }

  // Returns once the tool is gone. It asks `cancelled` now and then, and gives CANCELLED.
  absl::StatusOr<Result> Run(
      const Command& command, const std::function<bool()>& cancelled = [] { return false; }) const;

 private:
  struct WritableFile {
    std::string name;
    Fd memory;
  };

  CompilerSandbox(const sandbox::Sandbox& sandbox, TemporaryFolder folder, absl::Time deadline)
      : sandbox_(&sandbox), folder_(std::move(folder)), deadline_(deadline) {}

  absl::Status AddWritable(const std::string& name);
  // Null if there is none of that name.
  const Fd* FindWritable(const std::string& name) const;

  absl::StatusOr<std::unique_ptr<sandbox::Child>> Start(const Command& command) const;
  std::string WithoutFolders(const std::string& log) const;

  const sandbox::Sandbox* sandbox_;
  TemporaryFolder folder_;
  absl::Time deadline_;
  // The time for which its tools were held, which puts the deadline off.
  std::unique_ptr<std::atomic<int64_t>> held_us_ = std::make_unique<std::atomic<int64_t>>();

  size_t log_bytes_ = limits::kCompilerLogBytes;
  std::vector<std::string> readable_;
  // In the order of a tool's descriptors.
  std::vector<WritableFile> writable_;
};

}  // namespace kernseal

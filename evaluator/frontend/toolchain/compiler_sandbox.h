// Runs compilers as confined children, none of which may start a process or create a file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// A folder that tools can only read. Each file that they are to write is a link in it to a
// descriptor that they get. Run may be called from several threads.
class CompilerSandbox {
 public:
  struct Result {
    bool ok = false;
    bool late = false;
    // What the tool printed, with no path of this machine before a file's name.
    std::string log;
  };

  // The tools may also read `readable`. `sandbox` must outlive the compilers.
  static absl::StatusOr<CompilerSandbox> Create(const sandbox::Sandbox& sandbox,
                                                std::vector<std::string> readable,
                                                const std::vector<std::string>& writable,
                                                absl::Time deadline);

  std::string Path(const std::string& name) const { return folder_.path() / name; }
  std::string SourcePath(const std::string& name) const { return Path("source/" + name); }

  absl::Status AddSources(const std::vector<wire::Source>& files) const;
  // Replaces a file's contents, or adds a file that the tools can read.
  absl::Status Write(const std::string& name, const std::string& bytes) const;
  // For a writable file.
  std::string Read(const std::string& name) const;

  // For g++: the submission's defines and include folders.
  std::vector<std::string> PreprocessorFlags(const v1::CompilerOptions& options) const;

  absl::StatusOr<Result> Run(
      const std::vector<std::string>& command,
      const std::function<bool()>& cancelled = [] { return false; }) const;

 private:
  CompilerSandbox(const sandbox::Sandbox& sandbox, TemporaryFolder folder, absl::Time deadline)
      : sandbox_(&sandbox), folder_(std::move(folder)), deadline_(deadline) {}
  const Fd* Find(const std::string& name) const;

  const sandbox::Sandbox* sandbox_;
  TemporaryFolder folder_;
  absl::Time deadline_;
  std::vector<std::string> readable_;
  std::vector<std::pair<std::string, Fd>> writable_;
};

}  // namespace kernseal

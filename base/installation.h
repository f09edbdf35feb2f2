// Where the parts of kernseal and of CUDA lie. The build folder and the bundle have the same layout.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

class Installation {
 public:
  // The one that holds the running program, which lies in its bin/.
  static Installation OfThisProgram();
  explicit Installation(const fs::path& root) : root_(RealPath(root)) {}

  const fs::path& root() const { return root_; }
  fs::path Command() const { return root_ / "bin/kernseal"; }
  // A program that only kernseal starts.
  fs::path Helper(const std::string& name) const { return RealPath(root_ / "libexec" / name); }
  fs::path Libraries() const { return root_ / "lib"; }
  fs::path Data(const std::string& name) const { return RealPath(root_ / "share" / name); }

  // The command that calls `main` in one of the evaluator's Python modules, such as "oracle.main".
  // They all lie under Data("python").
  std::vector<std::string> PythonCommand(const fs::path& interpreter,
                                         const std::string& module) const;

 private:
  fs::path root_;
};

struct Toolkit {
  fs::path root;
  fs::path headers;
  fs::path libraries;

  fs::path Program(const std::string& name) const { return root / "bin" / name; }
  fs::path Nvrtc() const { return libraries / "libnvrtc.so.13"; }
  // Such as "CUDA 13.0, cuBLAS 13.1.0", from the headers.
  std::string Versions() const;
};

// The CUDA 13 toolkit at $CUDA_HOME, at $CUDA_PATH, where the build found it, or at
// /usr/local/cuda.
absl::StatusOr<Toolkit> FindToolkit();

// The program on $PATH, or an empty path.
fs::path FindProgram(const std::string& name);

}  // namespace kernseal

// Where the parts of kernseal and of CUDA lie. The build folder and the bundle have the same
// layout.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

// Names the paths under the root of a build folder or a bundle. It does not check that they exist.
// Cheap to copy, and thread-safe.
class Installation {
 public:
  // The one that holds the running program, which lies in its bin/.
  static Installation OfThisProgram();
  explicit Installation(const fs::path& root) : root_(RealPath(root)) {}

  const fs::path& root() const { return root_; }

  // The kernseal program itself.
  fs::path Command() const { return root_ / "bin/kernseal"; }

  // A program that only kernseal starts.
  fs::path Helper(const std::string& name) const { return RealPath(root_ / "libexec" / name); }

  // The plugins of the worker's Python, and the shared libraries that a bundle brings with it.
  fs::path Libraries() const { return root_ / "lib"; }

  // A folder of shipped files, such as "kernels". In a build folder it leads into the source tree.
  fs::path Data(const std::string& name) const { return RealPath(root_ / "share" / name); }

  // The command that calls `main` in one of the evaluator's Python modules, such as "oracle.main".
  // They all lie under Data("python").
  std::vector<std::string> PythonCommand(const fs::path& interpreter,
                                         const std::string& module) const;

 private:
  fs::path root_;
};

// The folders of a CUDA toolkit. FindToolkit makes sure only of NVRTC and of the headers, so a
// program such as nvcc may be missing.
struct Toolkit {
  fs::path root;
  fs::path headers;
  fs::path libraries;

  fs::path Program(const std::string& name) const { return root / "bin" / name; }
  fs::path Nvrtc() const { return libraries / "libnvrtc.so.13"; }

  // Such as "CUDA 13.0, cuBLAS 13.1.0", from the headers. cuBLAS is left out if it has none, and a
  // number that cannot be read is 0.
  std::string Versions() const;
};

// The CUDA 13 toolkit at $CUDA_HOME, at $CUDA_PATH, where the build found it, or at
// /usr/local/cuda or /usr/local/cuda-13. FAILED_PRECONDITION, naming those places, if none has one.
absl::StatusOr<Toolkit> FindToolkit();

// The program on $PATH, in /usr/bin or in /bin, or else an empty path. Relative folders on $PATH
// are skipped.
fs::path FindProgram(const std::string& name);

}  // namespace kernseal

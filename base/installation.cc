#include "base/installation.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace kernseal {
namespace {

// The value of a macro that is a number, or 0.
int Defined(const std::string& header, const std::string& macro) {
  const std::string start = "#define " + macro + " ";
  const size_t at = header.find(start);
  int value = 0;
  const size_t from = at + start.size();
  return at != std::string::npos &&
                 absl::SimpleAtoi(header.substr(from, header.find('\n', at) - from), &value)
             ? value
             : 0;
}

}  // namespace

std::vector<std::string> Installation::PythonCommand(const fs::path& interpreter,
                                                     const std::string& module) const {
  // Given a script's path, Python would open it with an ioctl, which the sandbox refuses.
  constexpr char kCallMain[] =
      "import importlib, sys; sys.path.append(sys.argv[1]); "
      "importlib.import_module(sys.argv[2]).main()";
  return {interpreter, "-I", "-c", kCallMain, Data("python"), "kernseal_evaluator." + module};
}

std::string Toolkit::Versions() const {
  const int cuda = Defined(ReadFile(headers / "cuda.h", 16 << 20).value_or(""), "CUDA_VERSION");
  std::string text = absl::StrCat("CUDA ", cuda / 1000, ".", cuda % 1000 / 10);
  if (const auto cublas = ReadFile(headers / "cublas_api.h", 16 << 20); cublas.ok()) {
    absl::StrAppend(&text, ", cuBLAS ", Defined(*cublas, "CUBLAS_VER_MAJOR"), ".",
                    Defined(*cublas, "CUBLAS_VER_MINOR"), ".",
                    Defined(*cublas, "CUBLAS_VER_PATCH"));
  }
  return text;
}

Installation Installation::OfThisProgram() {
  return Installation(RealPath("/proc/self/exe").parent_path().parent_path());
}

absl::StatusOr<Toolkit> FindToolkit() {
  std::vector<std::string> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
      roots.emplace_back(value);
  }
  roots.insert(roots.end(), {KERNSEAL_BUILD_CUDA_HOME, "/usr/local/cuda", "/usr/local/cuda-13"});
  for (const std::string& root : roots) {
    for (const fs::path& prefix : {fs::path(root), fs::path(root) / "targets/x86_64-linux"}) {
      for (const char* libraries : {"lib64", "lib"}) {
        const Toolkit toolkit{RealPath(root), RealPath(prefix / "include"),
                              RealPath(prefix / libraries)};
        if (Exists(toolkit.Nvrtc()) && Exists(toolkit.headers / "cuda_fp16.h")) return toolkit;
      }
    }
  }
  return Unmet("no CUDA 13 toolkit (libnvrtc.so.13 and its headers) in ",
               absl::StrJoin(roots, ", "), "; set CUDA_HOME to one");
}

fs::path FindProgram(const std::string& name) {
  const char* variable = std::getenv("PATH");
  const std::string folders = absl::StrCat(variable == nullptr ? "" : variable, ":/usr/bin:/bin");
  for (const absl::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    const fs::path candidate = fs::path(std::string(folder)) / name;
    if (candidate.is_absolute() && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return {};
}

}  // namespace kernseal

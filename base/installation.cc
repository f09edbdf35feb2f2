#include "base/installation.h"

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"

namespace kernseal {
namespace {

// The value of a macro that is a number, or 0.
int MacroValue(const std::string& header, const std::string& macro) {
  const std::string definition = "#define " + macro + " ";
  const size_t found = header.find(definition);
  if (found == std::string::npos) return 0;

  const size_t value_start = found + definition.size();
  const size_t line_end = header.find('\n', found);
  const std::string text = header.substr(value_start, line_end - value_start);

  int value = 0;
  return absl::SimpleAtoi(text, &value) ? value : 0;
}

// The folders that may hold a toolkit, the most preferred first.
std::vector<std::string> ToolkitRoots() {
  std::vector<std::string> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') roots.emplace_back(value);
  }

  roots.insert(roots.end(), {KERNSEAL_BUILD_CUDA_HOME, "/usr/local/cuda", "/usr/local/cuda-13"});
  return roots;
}

// Tries each way in which a toolkit's packages lay it out.
std::optional<Toolkit> ToolkitAt(const fs::path& root) {
  for (const fs::path& prefix : {root, root / "targets/x86_64-linux"}) {
    for (const char* libraries : {"lib64", "lib"}) {
      const Toolkit toolkit{.root = RealPath(root),
                            .headers = RealPath(prefix / "include"),
                            .libraries = RealPath(prefix / libraries)};
      if (Exists(toolkit.Nvrtc()) && Exists(toolkit.headers / "cuda_fp16.h")) return toolkit;
    }
  }
  return std::nullopt;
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
  const std::string cuda_header =
      ReadFile(headers / "cuda.h", limits::kToolkitHeaderBytes).value_or("");
  // 13010 stands for 13.1.
  const int cuda_version = MacroValue(cuda_header, "CUDA_VERSION");
  const int cuda_major = cuda_version / 1000;
  const int cuda_minor = cuda_version % 1000 / 10;
  std::string text = absl::StrCat("CUDA ", cuda_major, ".", cuda_minor);

  const absl::StatusOr<std::string> cublas_header =
      ReadFile(headers / "cublas_api.h", limits::kToolkitHeaderBytes);
  if (cublas_header.ok()) {
    const int cublas_major = MacroValue(*cublas_header, "CUBLAS_VER_MAJOR");
    const int cublas_minor = MacroValue(*cublas_header, "CUBLAS_VER_MINOR");
    const int cublas_patch = MacroValue(*cublas_header, "CUBLAS_VER_PATCH");
    absl::StrAppend(&text, ", cuBLAS ", cublas_major, ".", cublas_minor, ".", cublas_patch);
  }
  return text;
}

Installation Installation::OfThisProgram() {
  const fs::path program_folder = RealPath("/proc/self/exe").parent_path();
  return Installation(program_folder.parent_path());
}

absl::StatusOr<Toolkit> FindToolkit() {
  const std::vector<std::string> roots = ToolkitRoots();
  for (const std::string& root : roots) {
    const std::optional<Toolkit> toolkit = ToolkitAt(root);
    if (toolkit) return *toolkit;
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

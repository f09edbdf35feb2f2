#include "evaluator/frontend/toolchain/nvrtc.h"

#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/frontend/toolchain/ptxas_errors.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

// The functions that are used.
#define KERNSEAL_NVRTC(X)   \
  X(nvrtcAddNameExpression) \
  X(nvrtcCompileProgram)    \
  X(nvrtcCreateProgram)     \
  X(nvrtcDestroyProgram)    \
  X(nvrtcGetCUBIN)          \
  X(nvrtcGetCUBINSize)      \
  X(nvrtcGetErrorString)    \
  X(nvrtcGetLoweredName)    \
  X(nvrtcGetProgramLog)     \
  X(nvrtcGetProgramLogSize) \
  X(nvrtcGetPTX)            \
  X(nvrtcGetPTXSize)        \
  X(nvrtcVersion)

// A pointer to each of those, under its own name. The library is never unloaded.
struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNSEAL_DECLARE(name) decltype(&::name) name = nullptr;
  KERNSEAL_NVRTC(KERNSEAL_DECLARE)

  absl::Status Check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return absl::OkStatus();
    return Internal("NVRTC: ", nvrtcGetErrorString(result));
  }
};

// The text of each header that is in memory, by the name that includes it.
using Headers = std::map<std::string, std::string>;

absl::StatusOr<Nvrtc> Load(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(path));

  Nvrtc nvrtc;
#define KERNSEAL_FIND(name) RETURN_IF_ERROR(library.Find(#name, nvrtc.name));
  KERNSEAL_NVRTC(KERNSEAL_FIND)
  return nvrtc;
}

// Such as "13.0".
absl::StatusOr<std::string> ReadVersion(const Nvrtc& nvrtc) {
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcVersion(&major, &minor)));
  return absl::StrCat(major, ".", minor);
}

// NVRTC opens this library by its bare name, which finds it only if it is on the system's path or
// is loaded already.
void PreloadBuiltins(const std::string& nvrtc_library, const std::string& version) {
  std::filesystem::path builtins = nvrtc_library;
  builtins.replace_filename("libnvrtc-builtins.so." + version);
  SharedLibrary::Open(builtins).IgnoreError();
}

// Headers that NVRTC lacks.
Headers StandIns() {
  Headers headers;
  const std::string libc = "#include <kernseal_libc.h>\n";
  for (const char* name : {"assert", "float", "inttypes", "limits", "math", "stddef", "stdint",
                           "stdio", "stdlib", "string", "time"}) {
    headers[absl::StrCat(name, ".h")] = libc;
    headers[absl::StrCat("c", name)] = libc;
  }
  headers["algorithm"] = libc;

  // libcu++ has these.
  for (const char* name : {"array", "bit", "concepts", "functional", "limits", "numeric", "tuple",
                           "type_traits", "utility"}) {
    headers[name] = absl::StrCat("#include <cuda/std/", name,
                                 ">\nnamespace std { using namespace ::cuda::std; }\n");
  }

  // Built in, or of use only to host code and often left behind.
  for (const char* name : {"chrono", "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h",
                           "device_launch_parameters.h", "initializer_list", "iostream", "memory",
                           "random", "stdbool.h", "stdexcept", "string", "vector"}) {
    headers[name] = "";
  }
  return headers;
}

// NVRTC does not look beside a file that is in memory. So where a quoted #include means a file by
// its path from this one, it gets that file's whole name.
std::string WithWholeNames(const wire::Source& file, const wire::FrontEndRequest& request) {
  const std::filesystem::path folder = std::filesystem::path(file.name()).parent_path();
  if (folder.empty()) return file.text();

  std::vector<std::string> lines = absl::StrSplit(file.text(), '\n');
  for (std::string& line : lines) {
    std::vector<std::string> pieces = absl::StrSplit(line, '"');
    const std::string start = absl::StrReplaceAll(pieces[0], {{" ", ""}, {"\t", ""}});
    if (start != "#include" || pieces.size() < 3) continue;

    pieces[1] = (folder / pieces[1]).lexically_normal();
    const bool is_there = std::ranges::count(request.files(), pieces[1], &wire::Source::name) > 0;
    if (is_there) line = absl::StrJoin(pieces, "\"");
  }
  return absl::StrJoin(lines, "\n");
}

// The stand-ins and the submission's other files. A file replaces a stand-in of its own name.
Headers HeadersFor(const wire::FrontEndRequest& request, const wire::Source& main) {
  Headers headers = StandIns();
  for (const wire::Source& file : request.files()) {
    if (file.name() != main.name()) headers[file.name()] = WithWholeNames(file, request);

    // NVRTC looks in no folder for a header that is in memory. So a file in an include folder also
    // gets its shorter name, which leads to its one copy, for `#pragma once`.
    for (const std::string& folder : request.options().include_folders()) {
      if (!file.name().starts_with(folder + "/")) continue;
      const std::string shorter_name = file.name().substr(folder.size() + 1);
      headers.try_emplace(shorter_name, "#include <" + file.name() + ">\n");
    }
  }
  return headers;
}

// The caller must destroy the program.
absl::StatusOr<nvrtcProgram> CreateProgram(const Nvrtc& nvrtc, const wire::Source& main,
                                           const Headers& headers) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }

  nvrtcProgram program = nullptr;
  const int count = static_cast<int>(headers.size());
  const nvrtcResult created = nvrtc.nvrtcCreateProgram(
      &program, main.text().c_str(), main.name().c_str(), count, texts.data(), names.data());
  RETURN_IF_ERROR(nvrtc.Check(created));
  return program;
}

// A variable whose mangled name spells out the kernel's parameters. See kernseal_prelude.h.
std::string SignatureOf(const std::string& kernel) {
  return "&::kernseal_probe::signature<decltype(::kernseal_probe::CodesOf(&" + kernel + "))>";
}

// In the mangled name each parameter stands as "Li<code>E", where the code is 8 * size + kind.
void ReadSignature(absl::string_view mangled, wire::Kernel& kernel) {
  constexpr uint32_t kKinds = 8;
  for (const absl::string_view piece : absl::StrSplit(mangled, "Li")) {
    const absl::string_view digits = piece.substr(0, piece.find('E'));
    uint32_t code = 0;
    if (!absl::SimpleAtoi(digits, &code)) continue;

    wire::Parameter& parameter = *kernel.add_parameters();
    parameter.set_bytes(code / kKinds);
    parameter.set_kind(static_cast<wire::ParameterKind>(code % kKinds));
  }
}

constexpr char kLineInformation[] = "--generate-line-info";

// Makes the compiler instantiate the kernel, and keep the two names that DescribeKernel asks for.
absl::Status RequestKernel(const Nvrtc& nvrtc, nvrtcProgram program,
                           const std::string& expression) {
  const std::string signature = SignatureOf(expression);
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcAddNameExpression(program, expression.c_str())));
  return nvrtc.Check(nvrtc.nvrtcAddNameExpression(program, signature.c_str()));
}

// The options that a receipt lists. They hold no path of this machine.
std::vector<std::string> RecordedOptions(const wire::FrontEndRequest& request) {
  const std::string architecture = "-arch=" + request.target().architecture();
  std::vector<std::string> options = {architecture, "-std=c++20", "-default-device"};

  const std::vector<std::string> chosen = CompilerFlags(request.options());
  options.insert(options.end(), chosen.begin(), chosen.end());
  return options;
}

// The options that NVRTC gets.
std::vector<std::string> ActualOptions(const wire::FrontEndRequest& request,
                                       const std::vector<std::string>& extra_options) {
  // The submission's include folders are not on disk. HeadersFor has dealt with them.
  std::vector<std::string> options = RecordedOptions(request);
  std::erase_if(options, [](const std::string& option) { return option.starts_with("-I"); });
  for (const std::string& folder : request.header_folders()) options.push_back("-I" + folder);

  options.emplace_back("--no-cache");
  options.emplace_back("--ptxas-options=-v");
  options.emplace_back("--device-int128");
  // Warning 47 is for a macro defined twice, as the prelude's often are.
  options.emplace_back("--diag-suppress=47");
  options.emplace_back("--pre-include=kernseal_prelude.h");

  options.push_back("-I" + request.standin_headers());
  options.push_back("-I" + request.cuda_headers());
  options.push_back("-I" + request.cuda_headers() + "/cccl");

  options.insert(options.end(), extra_options.begin(), extra_options.end());
  return options;
}

nvrtcResult CompileProgram(const Nvrtc& nvrtc, nvrtcProgram program,
                           const std::vector<std::string>& options) {
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  return nvrtc.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
}

// Whether a failed compilation is our fault, and not the source's.
bool IsOurFailure(nvrtcResult result, const wire::FrontEndRequest& request) {
  // A submitter's macro can break the compiler's own headers, and that is no failure of ours.
  if (!request.options().defines().empty()) return false;
  return result == NVRTC_ERROR_INVALID_OPTION || result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE;
}

// NVRTC gives each of a program's outputs through two functions: one for its size, and one for it.
absl::StatusOr<std::string> ReadOutput(const Nvrtc& nvrtc, nvrtcProgram program,
                                       nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                                       nvrtcResult (*get_bytes)(nvrtcProgram, char*)) {
  size_t size = 0;
  RETURN_IF_ERROR(nvrtc.Check(get_size(program, &size)));

  std::string bytes(size, '\0');
  RETURN_IF_ERROR(nvrtc.Check(get_bytes(program, bytes.data())));
  return bytes;
}

absl::StatusOr<std::string> ReadLog(const Nvrtc& nvrtc, nvrtcProgram program) {
  ASSIGN_OR_RETURN(const std::string log, ReadOutput(nvrtc, program, nvrtc.nvrtcGetProgramLogSize,
                                                     nvrtc.nvrtcGetProgramLog));
  return Printable(log.substr(0, log.find('\0')), limits::kCompilerLogBytes);
}

absl::StatusOr<std::string> MangledName(const Nvrtc& nvrtc, nvrtcProgram program,
                                        const std::string& expression) {
  const char* name = nullptr;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetLoweredName(program, expression.c_str(), &name)));
  return std::string(name);
}

absl::StatusOr<wire::Kernel> DescribeKernel(const Nvrtc& nvrtc, nvrtcProgram program,
                                            const std::string& expression) {
  ASSIGN_OR_RETURN(const std::string symbol, MangledName(nvrtc, program, expression));
  ASSIGN_OR_RETURN(const std::string signature,
                   MangledName(nvrtc, program, SignatureOf(expression)));

  wire::Kernel kernel;
  kernel.set_expression(expression);
  kernel.set_symbol(symbol);
  ReadSignature(signature, kernel);
  return kernel;
}

// Gives a module that has its log the binary, the PTX and the kernels of a compiled program.
absl::Status CompleteModule(const Nvrtc& nvrtc, nvrtcProgram program,
                            const std::vector<std::string>& expressions, wire::Module& module) {
  ASSIGN_OR_RETURN(*module.add_cubins(),
                   ReadOutput(nvrtc, program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN));

  ASSIGN_OR_RETURN(const std::string ptx,
                   ReadOutput(nvrtc, program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX));
  const size_t kept_bytes = std::min(ptx.find('\0'), limits::kFeedbackPtxBytes);
  module.set_ptx(ptx.substr(0, kept_bytes));

  for (const std::string& expression : expressions) {
    ASSIGN_OR_RETURN(*module.add_kernels(), DescribeKernel(nvrtc, program, expression));
  }
  module.set_log(TakeResources(module.log(), *module.mutable_kernels()));
  return absl::OkStatus();
}

}  // namespace

void PreloadNvrtc(const std::string& library) { Load(library).IgnoreError(); }

absl::StatusOr<Compilation> CompileWithNvrtc(const wire::FrontEndRequest& request,
                                             const wire::Source& main,
                                             const std::vector<std::string>& expressions,
                                             const std::vector<std::string>& extra_options) {
  ASSIGN_OR_RETURN(const Nvrtc nvrtc, Load(request.nvrtc_library()));
  ASSIGN_OR_RETURN(const std::string version, ReadVersion(nvrtc));
  PreloadBuiltins(request.nvrtc_library(), version);

  const Headers headers = HeadersFor(request, main);
  wire::Source source = main;
  source.set_text(WithWholeNames(main, request));
  ASSIGN_OR_RETURN(nvrtcProgram program, CreateProgram(nvrtc, source, headers));
  using ProgramOwner = std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)>;
  const ProgramOwner owner(&program, nvrtc.nvrtcDestroyProgram);

  for (const std::string& expression : expressions) {
    RETURN_IF_ERROR(RequestKernel(nvrtc, program, expression));
  }
  const std::vector<std::string> options = ActualOptions(request, extra_options);
  const nvrtcResult compiled = CompileProgram(nvrtc, program, options);

  ASSIGN_OR_RETURN(const std::string log, ReadLog(nvrtc, program));
  if (IsOurFailure(compiled, request)) return WithContext(nvrtc.Check(compiled), log);

  Compilation compilation;
  wire::Module& module = compilation.module;
  const std::vector<std::string> recorded = RecordedOptions(request);
  module.set_compiler("NVRTC " + version);
  module.mutable_options()->Assign(recorded.begin(), recorded.end());
  module.set_log(log);

  if (compiled == NVRTC_SUCCESS) {
    compilation.succeeded = CompleteModule(nvrtc, program, expressions, module).ok();
  } else if (HasErrorInPtx(log)) {
    if (std::ranges::count(options, kLineInformation) == 0) {
      return CompileWithNvrtc(request, main, expressions, {kLineInformation});
    }

    const auto ptx = ReadOutput(nvrtc, program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
    module.set_log(PlaceErrorsInSource(log, ptx.value_or(""),
                                       {request.files().begin(), request.files().end()}));
  }
  return compilation;
}

}  // namespace kernseal

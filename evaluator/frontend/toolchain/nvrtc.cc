#include "evaluator/frontend/toolchain/nvrtc.h"

#include <nvrtc.h>

#include <filesystem>
#include <map>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

// clang-format off
#define KERNSEAL_NVRTC(X) \
  X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcGetCUBIN) \
  X(nvrtcGetCUBINSize) X(nvrtcGetErrorString) X(nvrtcGetLoweredName) X(nvrtcGetProgramLog) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetPTX) X(nvrtcGetPTXSize) X(nvrtcVersion)
// clang-format on

struct Nvrtc {
#define KERNSEAL_DECLARE(name) \
  decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KERNSEAL_NVRTC(KERNSEAL_DECLARE)

  absl::Status Check(nvrtcResult result) const {
    return result == NVRTC_SUCCESS ? absl::OkStatus()
                                   : Internal("NVRTC: ", nvrtcGetErrorString(result));
  }
};

absl::StatusOr<Nvrtc> Load(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(path));
  Nvrtc nvrtc;
#define KERNSEAL_FIND(name) RETURN_IF_ERROR(library.Find(#name, nvrtc.name));
  KERNSEAL_NVRTC(KERNSEAL_FIND)
  return nvrtc;
}

// Headers that NVRTC lacks, by name.
std::map<std::string, std::string> StandIns() {
  std::map<std::string, std::string> headers;
  for (const char* name : {"assert", "float", "inttypes", "limits", "math", "stddef", "stdint",
                           "stdio", "stdlib", "string", "time"}) {
    headers[absl::StrCat(name, ".h")] = headers[absl::StrCat("c", name)] =
        "#include <kernseal_libc.h>\n";
  }
  headers["algorithm"] = "#include <kernseal_libc.h>\n";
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

std::string SignatureOf(const std::string& kernel) {
  return absl::StrCat("&::kernseal_probe::signature<decltype(::kernseal_probe::CodesOf(&", kernel,
                      "))>");
}

// In the mangled name each code stands as "Li<number>E".
void ReadSignature(absl::string_view mangled, wire::Kernel& kernel) {
  for (const absl::string_view piece : absl::StrSplit(mangled, "Li")) {
    uint32_t code = 0;
    if (!absl::SimpleAtoi(piece.substr(0, piece.find('E')), &code)) continue;
    wire::Parameter& parameter = *kernel.add_parameters();
    parameter.set_bytes(code / 8);
    parameter.set_kind(static_cast<wire::ParameterKind>(code % 8));
  }
}

absl::Status Describe(const Nvrtc& nvrtc, nvrtcProgram program,
                      const std::vector<std::string>& expressions, wire::Module& module) {
  size_t size = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetCUBINSize(program, &size)));
  std::string& cubin = *module.add_cubins();
  cubin.resize(size);
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetCUBIN(program, cubin.data())));
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetPTXSize(program, &size)));
  std::string ptx(size, '\0');
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetPTX(program, ptx.data())));
  module.set_ptx(ptx.substr(0, std::min(ptx.find('\0'), limits::kFeedbackPtxBytes)));
  for (const std::string& expression : expressions) {
    const char* symbol = nullptr;
    const char* signature = nullptr;
    RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetLoweredName(program, expression.c_str(), &symbol)));
    RETURN_IF_ERROR(nvrtc.Check(
        nvrtc.nvrtcGetLoweredName(program, SignatureOf(expression).c_str(), &signature)));
    wire::Kernel& kernel = *module.add_kernels();
    kernel.set_expression(expression);
    kernel.set_symbol(symbol);
    ReadSignature(signature, kernel);
  }
  module.set_log(TakeResources(module.log(), *module.mutable_kernels()));
  return absl::OkStatus();
}

std::vector<const char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace

absl::StatusOr<Compilation> CompileWithNvrtc(const wire::FrontEndRequest& request,
                                             const wire::Source& main,
                                             const std::vector<std::string>& expressions,
                                             const std::vector<std::string>& extra_options) {
  ASSIGN_OR_RETURN(const Nvrtc nvrtc, Load(request.nvrtc_library()));
  Compilation result;
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcVersion(&major, &minor)));
  result.module.set_compiler(absl::StrCat("NVRTC ", major, ".", minor));
  // NVRTC opens this by its bare name, which finds it only if it is on the system's path or is
  // loaded already.
  SharedLibrary::Open(
      std::filesystem::path(request.nvrtc_library())
          .replace_filename(absl::StrCat("libnvrtc-builtins.so.", major, ".", minor)))
      .IgnoreError();

  std::map<std::string, std::string> headers = StandIns();
  for (const wire::Source& file : request.files()) {
    if (file.name() != main.name()) headers[file.name()] = file.text();
    // NVRTC looks in no folder for a header that is in memory. This leads to its one copy, for
    // `#pragma once`.
    for (const std::string& folder : request.options().include_folders()) {
      if (file.name().starts_with(folder + "/"))
        headers.try_emplace(file.name().substr(folder.size() + 1),
                            "#include <" + file.name() + ">\n");
    }
  }
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  nvrtcProgram program = nullptr;
  RETURN_IF_ERROR(nvrtc.Check(
      nvrtc.nvrtcCreateProgram(&program, main.text().c_str(), main.name().c_str(),
                               static_cast<int>(names.size()), texts.data(), names.data())));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  for (const std::string& expression : expressions) {
    RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcAddNameExpression(program, expression.c_str())));
    RETURN_IF_ERROR(
        nvrtc.Check(nvrtc.nvrtcAddNameExpression(program, SignatureOf(expression).c_str())));
  }

  std::vector<std::string> options = {"-arch=" + request.target().architecture(), "-std=c++20",
                                      "-default-device"};
  std::ranges::move(CompilerFlags(request.options()), std::back_inserter(options));
  result.module.mutable_options()->Assign(options.begin(), options.end());
  std::erase_if(options, [](const std::string& option) { return option.starts_with("-I"); });
  for (const std::string& folder : request.header_folders()) options.push_back("-I" + folder);
  // Warning 47 is for a macro defined twice, as the prelude's often are.
  options.insert(options.end(),
                 {"--no-cache", "--ptxas-options=-v", "--device-int128", "--diag-suppress=47",
                  "--pre-include=kernseal_prelude.h", "-I" + request.standin_headers(),
                  "-I" + request.cuda_headers(), "-I" + request.cuda_headers() + "/cccl"});
  options.insert(options.end(), extra_options.begin(), extra_options.end());
  const nvrtcResult status = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()),
                                                       Pointers(options).data());

  size_t size = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetProgramLogSize(program, &size)));
  std::string log(size, '\0');
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.nvrtcGetProgramLog(program, log.data())));
  result.module.set_log(Printable(log.substr(0, log.find('\0')), limits::kCompilerLogBytes));
  // A submitter's macro can break the compiler's own headers, and that is no failure of ours.
  if (request.options().defines().empty() &&
      (status == NVRTC_ERROR_INVALID_OPTION || status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)) {
    return WithContext(nvrtc.Check(status), result.module.log());
  }
  result.succeeded =
      status == NVRTC_SUCCESS && Describe(nvrtc, program, expressions, result.module).ok();
  return result;
}

}  // namespace kernseal

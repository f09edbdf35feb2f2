#include "evaluator/frontend/toolchain/host_compiler.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/toolchain/elf.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/parameter.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

std::string TranslationUnit(const CompilerSandbox& compilers, const std::vector<std::string>& units,
                            const wire::Module& module) {
  std::string text = "#include <kernseal_cuda.h>\n";
  if (!module.launcher().empty()) text += "#include <kernseal_host_code.h>\n";
  for (const std::string& unit : units)
    absl::StrAppend(&text, "#include \"", compilers.SourcePath(unit), "\"\n");
  text += "static const ::kernseal_emulation::Variable kernseal_variables[] = {\n";
  for (const wire::Variable& variable : module.variables())
    absl::StrAppend(&text, "  {(void*)&", variable.expression(), ", sizeof(", variable.expression(),
                    ")},\n");
  text += "{}};\nKERNSEAL_EXPORT_KERNELS(\n";
  for (const wire::Kernel& kernel : module.kernels()) {
    // An overloaded kernel comes with its parameters.
    const std::string name = WithoutParameters(kernel.expression());
    const std::string parameters = kernel.expression().substr(name.size());
    absl::StrAppend(&text, "  &::kernseal_emulation::Invoke<",
                    parameters.empty() ? "" : "(void (*)" + parameters + ")", "&", name, ">,\n");
  }
  return text + "nullptr)\n";
}

constexpr size_t kLongestLaunch = 1000;

// What g++ can read. A launch becomes a plain call, in host code that is never run.
wire::Source ForGcc(wire::Source file) {
  // __shared__ becomes a storage class, which a standard attribute may not follow.
  std::string text = absl::StrReplaceAll(WithoutComments(file.text()),
                                         {{"__shared__ alignas(", "__shared__ __align__("}});
  for (size_t at = text.find("<<<"); at != std::string::npos; at = text.find("<<<", at + 1)) {
    const size_t end = absl::string_view(text).substr(0, at + kLongestLaunch).find(">>>", at);
    if (end == std::string::npos || absl::StrContains(text.substr(at, end - at), ';')) continue;
    for (; at < end + 3 || text[at] == '>'; ++at)
      text[at] = text[at] == '\n' || text[at] == '\\' ? text[at] : ' ';
  }
  file.set_text(text);
  return file;
}

wire::Fault Explain(const CompilerSandbox::Result& result) {
  if (result.late)
    return MakeFault(v1::COMPILE_ERROR, "compiling for emulation took longer than the limit");
  const std::string& log = result.log;
  // The tool's own words would say whether a file that it could not open exists.
  for (const char* sign : {"No such file", "Permission denied", "file not found", "can't open"}) {
    if (absl::StrContains(log, sign))
      return MakeFault(v1::COMPILE_ERROR, "the source includes a file that it may not read");
  }
  std::string cause;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    if (cause.empty() && (absl::StrContains(line, "rror: ") || absl::StrContains(line, "ld.bfd: ")))
      cause = std::string(line.substr(0, 300));
  }
  if (absl::StrContains(cause, "asm") || absl::StrContains(log, "Assembler messages"))
    cause = "inline PTX";
  return MakeFault(v1::UNSUPPORTED,
                   absl::StrCat("this compiles, but it needs a GPU: emulation has no inline PTX, ",
                                "tensor cores, cooperative groups or CUB. It stopped at: ", cause));
}

}  // namespace

HostCompiler::HostCompiler(const FrontEndSetting& setting, Gcc gcc)
    : sandbox_(setting.sandbox), gcc_(std::move(gcc)) {
  const std::string shims = sandbox_.installation().Data("emulator");
  const fs::path& cuda = setting.toolkit.headers;
  gcc_.headers.insert(gcc_.headers.end(), {cuda, shims});
  gcc_.compiler.insert(
      gcc_.compiler.end(),
      {"-I" + shims, "-isystem", cuda, "-isystem", cuda / "cccl", "-std=gnu++20", "-O1", "-w",
       "-fpermissive", "-fmax-errors=1", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing",
       "-fwrapv", "-fno-math-errno", "-fno-extern-tls-init", "-fno-gnu-unique",
       "-fno-delete-null-pointer-checks", "-fstack-clash-protection"});
  for (const std::string& folder : setting.header_folders) {
    gcc_.headers.push_back(folder);
    gcc_.compiler.push_back("-I" + folder);
  }
  // A GPU fuses multiplication and addition, and the tolerances were measured so.
  if (__builtin_cpu_supports("fma"))
    gcc_.compiler.insert(gcc_.compiler.end(), {"-mfma", "-fexpensive-optimizations"});
}

std::string HostCompiler::Identity() const {
  return absl::StrJoin(gcc_.compiler, " ") + VersionOf(sandbox_.installation().Data("emulator"));
}

absl::StatusOr<CompilerSandbox::Result> HostCompiler::Assemble(
    const CompilerSandbox& compilers) const {
  const std::vector<std::string> command = {gcc_.assembler, "--64", "-o", compilers.Path("unit.o"),
                                            compilers.Path("unit.s")};
  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command));
  if (!result.ok) return result;
  const absl::StatusOr<ElfSummary> summary = SummarizeElf(compilers.Read("unit.o"));
  if (!summary.ok()) return CompilerSandbox::Result{.log = "error: " + Message(summary.status())};
  // Every `extern __shared__` array is a thread-local that nothing defines. All are the one dynamic
  // buffer.
  std::string aliases;
  for (const ElfSummary::Import& import : summary->imports) {
    if (import.thread_local_storage)
      absl::StrAppend(&aliases, ".set ", import.name, ", kernseal_dynamic_shared\n");
  }
  if (aliases.empty()) return result;
  RETURN_IF_ERROR(compilers.Write("unit.s", compilers.Read("unit.s") + aliases));
  return compilers.Run(command);
}

absl::StatusOr<std::optional<wire::Fault>> HostCompiler::Compile(
    const BuildRequest& request, const std::vector<std::string>& units, absl::Time deadline,
    wire::Module& module) const {
  ASSIGN_OR_RETURN(
      const CompilerSandbox compilers,
      CompilerSandbox::Create(sandbox_, gcc_.headers, {"unit.s", "unit.o", "unit.so"}, deadline));
  std::vector<wire::Source> files;
  std::ranges::transform(request.files, std::back_inserter(files), ForGcc);
  RETURN_IF_ERROR(compilers.AddSources(files));
  RETURN_IF_ERROR(compilers.Write("unit.cc", TranslationUnit(compilers, units, module)));
  std::vector<std::string> compile = gcc_.compiler;
  std::ranges::move(compilers.PreprocessorFlags(request.options), std::back_inserter(compile));
  compile.insert(compile.end(), {compilers.Path("unit.cc"), "-o", compilers.Path("unit.s")});
  std::vector<std::string> link = {gcc_.linker,
                                   "-shared",
                                   "-Bsymbolic",
                                   "-z",
                                   "noexecstack",
                                   "-o",
                                   compilers.Path("unit.so"),
                                   compilers.Path("unit.o")};
  // The linker drops host code, since no kernel reaches it, and the constructors of its globals.
  if (module.launcher().empty()) {
    compile.insert(compile.end(), {"-fno-exceptions", "-fno-use-cxa-atexit"});
  } else {
    compile.insert(compile.end(), {"-ffunction-sections", "-fdata-sections"});
    RETURN_IF_ERROR(compilers.Write(
        "unit.ld", "SECTIONS { /DISCARD/ : { *(.init_array*) } } INSERT BEFORE .text;\n"));
    link.insert(link.end(), {"--gc-sections", "-T", compilers.Path("unit.ld")});
  }

  ASSIGN_OR_RETURN(CompilerSandbox::Result result, compilers.Run(compile));
  if (result.ok) {
    ASSIGN_OR_RETURN(result, Assemble(compilers));
  }
  if (result.ok) {
    ASSIGN_OR_RETURN(result, compilers.Run(link));
  }
  if (!result.ok) return Explain(result);
  module.set_host_library(compilers.Read("unit.so"));
  return std::nullopt;
}

}  // namespace kernseal

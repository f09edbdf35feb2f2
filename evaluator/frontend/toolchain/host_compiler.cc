#include "evaluator/frontend/toolchain/host_compiler.h"

#include <algorithm>
#include <iterator>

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

constexpr char kUnitFile[] = "unit.cc";
constexpr char kAssemblyFile[] = "unit.s";
constexpr char kObjectFile[] = "unit.o";
constexpr char kLibraryFile[] = "unit.so";
constexpr char kLinkerScriptFile[] = "unit.ld";

// Drops the constructors of the host code's globals.
constexpr char kLinkerScript[] =
    "SECTIONS { /DISCARD/ : { *(.init_array*) } } INSERT BEFORE .text;\n";

// What stands between "<<<" and ">>>" is taken for a launch only within this many bytes.
constexpr size_t kLongestLaunch = 1000;

// A message repeats this much of the first error.
constexpr size_t kShownErrorBytes = 300;

bool HasHostCode(const wire::Module& module) { return !module.launcher().empty(); }

// The address and the size of each variable, in the module's order.
std::string VariableTable(const wire::Module& module) {
  std::string text = "static const ::kernseal_emulation::Variable kernseal_variables[] = {\n";
  for (const wire::Variable& variable : module.variables()) {
    const std::string& name = variable.expression();
    absl::StrAppend(&text, "  {(void*)&", name, ", sizeof(", name, ")},\n");
  }
  return text + "{}};\n";
}

// A function that calls each kernel, in the module's order.
std::string KernelTable(const wire::Module& module) {
  std::string text = "KERNSEAL_EXPORT_KERNELS(\n";

  for (const wire::Kernel& kernel : module.kernels()) {
    // An overloaded kernel comes with its parameters, and a cast to those chooses it.
    const std::string name = WithoutParameters(kernel.expression());
    const std::string parameters = kernel.expression().substr(name.size());
    const std::string cast = parameters.empty() ? "" : "(void (*)" + parameters + ")";

    absl::StrAppend(&text, "  &::kernseal_emulation::Invoke<", cast, "&", name, ">,\n");
  }
  return text + "nullptr)\n";
}

// Hides the submission's defines from our headers, in which a name such as B means something else.
// NDEBUG and the reserved names are meant for headers, and stay.
std::string WithoutDefines(const v1::CompilerOptions& options, const std::string& includes) {
  std::string before;
  std::string after;
  for (const std::string& define : options.defines()) {
    const std::string name = define.substr(0, define.find('='));
    if (!IsIdentifier(name) || name == "NDEBUG" || name.starts_with("_")) continue;

    absl::StrAppend(&before, "#pragma push_macro(\"", name, "\")\n#undef ", name, "\n");
    absl::StrAppend(&after, "#pragma pop_macro(\"", name, "\")\n");
  }
  return before + includes + after;
}

std::string TranslationUnit(const CompilerSandbox& compilers, const std::vector<std::string>& units,
                            const v1::CompilerOptions& options, const wire::Module& module) {
  std::string ours = "#include <kernseal_cuda.h>\n";
  if (HasHostCode(module)) ours += "#include <kernseal_host_code.h>\n";

  std::string text = WithoutDefines(options, ours);
  for (const std::string& unit : units) {
    absl::StrAppend(&text, "#include \"", compilers.SourcePath(unit), "\"\n");
  }
  return absl::StrCat(text, VariableTable(module), KernelTable(module));
}

// `begin` is the offset of a "<<<". Gives the offset after the ">>>" that closes it, or `begin` if
// it opens no launch.
size_t EndOfLaunch(const std::string& text, size_t begin) {
  const absl::string_view closing = ">>>";
  const absl::string_view nearby = absl::string_view(text).substr(begin, kLongestLaunch);
  const size_t length = nearby.find(closing);
  if (length == absl::string_view::npos) return begin;
  if (absl::StrContains(nearby.substr(0, length), ';')) return begin;

  // The last argument may end with brackets of its own, as a template does.
  size_t end = begin + length + closing.size();
  while (end < text.size() && text[end] == '>') ++end;
  return end;
}

// Makes each launch a plain call. Lines keep their numbers, and macros their continuations.
void BlankLaunches(std::string& text) {
  size_t begin = text.find("<<<");
  while (begin != std::string::npos) {
    const size_t end = EndOfLaunch(text, begin);
    for (size_t at = begin; at < end; ++at) {
      if (text[at] != '\n' && text[at] != '\\') text[at] = ' ';
    }

    begin = text.find("<<<", end + 1);
  }
}

// What g++ can read. Launches are only in host code, which is never run.
wire::Source ForGcc(wire::Source file) {
  // __shared__ becomes a storage class, which a standard attribute may not follow.
  const std::string code = WithoutComments(file.text());
  std::string text = absl::StrReplaceAll(code, {{"__shared__ alignas(", "__shared__ __align__("}});

  BlankLaunches(text);
  file.set_text(text);
  return file;
}

absl::Status WriteInputs(const CompilerSandbox& compilers, const BuildRequest& request,
                         const std::vector<std::string>& units, const wire::Module& module) {
  std::vector<wire::Source> files;
  std::ranges::transform(request.files, std::back_inserter(files), ForGcc);
  RETURN_IF_ERROR(compilers.AddSources(files));

  RETURN_IF_ERROR(
      compilers.Write(kUnitFile, TranslationUnit(compilers, units, request.options, module)));
  if (HasHostCode(module)) RETURN_IF_ERROR(compilers.Write(kLinkerScriptFile, kLinkerScript));
  return absl::OkStatus();
}

// Every `extern __shared__` array is a thread-local that nothing defines. This is the assembly that
// makes them all the one dynamic buffer.
std::string DynamicSharedAliases(const ElfSummary& object) {
  std::string aliases;
  for (const ElfSummary::Import& import : object.imports) {
    if (!import.thread_local_storage) continue;
    absl::StrAppend(&aliases, ".set ", import.name, ", kernseal_dynamic_shared\n");
  }
  return aliases;
}

bool TellsOfUnopenedFile(const std::string& log) {
  for (const char* sign : {"No such file", "Permission denied", "file not found", "can't open"}) {
    if (absl::StrContains(log, sign)) return true;
  }
  return false;
}

// Empty if the log has none.
std::string FirstError(const std::string& log) {
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    // The compiler writes "error", and the assembler "Error".
    const bool is_error = absl::StrContains(line, "rror: ") || absl::StrContains(line, "ld.bfd: ");
    if (is_error) return std::string(line.substr(0, kShownErrorBytes));
  }
  return "";
}

wire::Fault ExplainFailure(const CompilerSandbox::Result& result) {
  if (result.late) {
    return MakeFault(v1::COMPILE_ERROR, "compiling for emulation took longer than the limit");
  }

  // The tool's own words would say whether a file that it could not open exists.
  if (TellsOfUnopenedFile(result.log)) {
    return MakeFault(v1::COMPILE_ERROR, "the source includes a file that it may not read");
  }

  const std::string error = FirstError(result.log);
  const bool is_inline_ptx =
      absl::StrContains(error, "asm") || absl::StrContains(result.log, "Assembler messages");
  const std::string cause = is_inline_ptx ? "inline PTX" : error;

  const std::string reason =
      "this compiles, but it needs a GPU: emulation has no inline PTX, "
      "tensor cores, cooperative groups or CUB";
  return MakeFault(v1::UNSUPPORTED, absl::StrCat(reason, ". It stopped at: ", cause));
}

}  // namespace

HostCompiler::HostCompiler(const FrontEndSetting& setting, Gcc gcc)
    : sandbox_(setting.sandbox), gcc_(std::move(gcc)) {
  Command& command = gcc_.compiler;

  const std::string shims = sandbox_.installation().Data("emulator");
  const fs::path& cuda = setting.toolkit.headers;
  Append(gcc_.headers, {cuda.string(), shims});
  Append(command, {"-I" + shims, "-isystem", cuda, "-isystem", cuda / "cccl"});

  Append(command, {"-std=gnu++20", "-O1", "-w", "-fpermissive", "-fmax-errors=1"});
  Append(command, {"-fPIC", "-fvisibility=hidden"});
  Append(command, {"-fno-strict-aliasing", "-fwrapv", "-fno-math-errno"});
  Append(command, {"-fno-extern-tls-init", "-fno-gnu-unique"});
  Append(command, {"-fno-delete-null-pointer-checks", "-fstack-clash-protection"});

  for (const std::string& folder : setting.header_folders) {
    gcc_.headers.push_back(folder);
    command.push_back("-I" + folder);
  }

  // A GPU fuses multiplication and addition, and the tolerances were measured so.
  if (__builtin_cpu_supports("fma")) Append(command, {"-mfma", "-fexpensive-optimizations"});
}

std::string HostCompiler::Identity() const {
  return absl::StrJoin(gcc_.compiler, " ") + VersionOf(sandbox_.installation().Data("emulator"));
}

MaybeFault HostCompiler::Compile(const BuildRequest& request, const std::vector<std::string>& units,
                                 absl::Time deadline, wire::Module& module) const {
  const std::vector<std::string> writable = {kAssemblyFile, kObjectFile, kLibraryFile};
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(sandbox_, gcc_.headers, writable, deadline));
  RETURN_IF_ERROR(WriteInputs(compilers, request, units, module));

  ASSIGN_OR_RETURN(const CompilerSandbox::Result result,
                   MakeLibrary(compilers, request.options, HasHostCode(module)));
  if (!result.ok) return ExplainFailure(result);

  module.clear_host_libraries();
  module.add_host_libraries(compilers.Read(kLibraryFile));
  return kNoFault;
}

absl::StatusOr<CompilerSandbox::Result> HostCompiler::MakeLibrary(
    const CompilerSandbox& compilers, const v1::CompilerOptions& options,
    bool has_host_code) const {
  const Command compile = CompileCommand(compilers, options, has_host_code);
  ASSIGN_OR_RETURN(const CompilerSandbox::Result compiled, compilers.Run(compile));
  if (!compiled.ok) return compiled;

  ASSIGN_OR_RETURN(const CompilerSandbox::Result assembled, Assemble(compilers));
  if (!assembled.ok) return assembled;

  return compilers.Run(LinkCommand(compilers, has_host_code));
}

absl::StatusOr<CompilerSandbox::Result> HostCompiler::Assemble(
    const CompilerSandbox& compilers) const {
  Command command = {gcc_.assembler, "--64"};
  Append(command, {"-o", compilers.Path(kObjectFile), compilers.Path(kAssemblyFile)});
  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command));
  if (!result.ok) return result;

  const absl::StatusOr<ElfSummary> object = SummarizeElf(compilers.Read(kObjectFile));
  if (!object.ok()) return CompilerSandbox::Result{.log = "error: " + Message(object.status())};

  // Only the object tells which aliases are needed, so with any it is made a second time.
  const std::string aliases = DynamicSharedAliases(*object);
  if (aliases.empty()) return result;

  RETURN_IF_ERROR(compilers.Write(kAssemblyFile, compilers.Read(kAssemblyFile) + aliases));
  return compilers.Run(command);
}

Command HostCompiler::CompileCommand(const CompilerSandbox& compilers,
                                     const v1::CompilerOptions& options, bool has_host_code) const {
  Command command = gcc_.compiler;
  Append(command, compilers.PreprocessorFlags(options));
  Append(command, {compilers.Path(kUnitFile), "-o", compilers.Path(kAssemblyFile)});

  if (has_host_code) {
    // The linker can drop only whole sections.
    Append(command, {"-ffunction-sections", "-fdata-sections"});
  } else {
    Append(command, {"-fno-exceptions", "-fno-use-cxa-atexit"});
  }
  return command;
}

Command HostCompiler::LinkCommand(const CompilerSandbox& compilers, bool has_host_code) const {
  Command command = {gcc_.linker, "-shared", "-Bsymbolic", "-z", "noexecstack"};
  Append(command, {"-o", compilers.Path(kLibraryFile), compilers.Path(kObjectFile)});

  // The linker drops host code, since no kernel reaches it.
  if (has_host_code) Append(command, {"--gc-sections", "-T", compilers.Path(kLinkerScriptFile)});
  return command;
}

}  // namespace kernseal

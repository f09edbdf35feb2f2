#include "evaluator/frontend/toolchain/nvcc.h"

#include <algorithm>
#include <future>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/toolchain/compiler_log.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

// nvcc names its files after the unit.
constexpr char kUnit[] = "kernseal_unit";
// What the C library's start files would have given the host code. Nothing runs at its exit.
constexpr char kStartFile[] = R"(
  .data
  .globl __dso_handle
  .hidden __dso_handle
__dso_handle: .quad 0
  .text
  .globl atexit
  .hidden atexit
atexit: xorl %eax, %eax
  ret
)";

std::string File(const char* suffix) { return absl::StrCat(kUnit, suffix); }

// nvcc quotes whole words, and escapes nothing.
std::vector<std::string> SplitCommand(absl::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c != ' ' || quoted) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

std::string TranslationUnit(const CompilerSandbox& compilers, const std::vector<std::string>& units,
                            bool with_prepare) {
  std::string text = "#include <kernseal_launcher.h>\n";
  for (const std::string& unit : units)
    absl::StrAppend(&text, "#include \"", compilers.SourcePath(unit), "\"\n");
  return absl::StrCat(text, "KERNSEAL_EXPORT(solution)\n",
                      with_prepare ? "KERNSEAL_EXPORT(prepare)\n" : "");
}

// Stops at the first that fails.
absl::StatusOr<CompilerSandbox::Result> RunAll(
    const CompilerSandbox& compilers, const std::vector<std::vector<std::string>>& commands,
    const std::function<bool()>& cancelled) {
  CompilerSandbox::Result all{.ok = true};
  for (const std::vector<std::string>& command : commands) {
    ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command, cancelled));
    if (!result.ok) return result;
    all.log += result.log;
  }
  return all;
}

}  // namespace

absl::StatusOr<Nvcc> Nvcc::Find(const FrontEndSetting& setting) {
  const fs::path program = setting.toolkit.Program("nvcc");
  if (!Exists(program)) return Unmet("its CUDA toolkit has no nvcc");
  ASSIGN_OR_RETURN(Gcc gcc, Gcc::Find());
  Nvcc nvcc(setting, std::move(gcc));
  ASSIGN_OR_RETURN(const std::string about,
                   sandbox::OutputOf({program, "--version"}, limits::kToolQueryTime));
  const size_t at = about.find(", V");
  if (at == std::string::npos) return Unmet("its nvcc gives no version");
  nvcc.version_ = "nvcc " + about.substr(at + 3, about.find('\n', at) - at - 3);
  return nvcc;
}

std::string Nvcc::Identity() const {
  return absl::StrCat(version_, setting_.target.architecture(), VersionOf(gcc_.compiler[0]),
                      VersionOf(setting_.sandbox.installation().Data("recorder")));
}

Nvcc::Command Nvcc::ForGcc(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                           const Command& arguments) const {
  Command command = gcc_.compiler;
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i] == "-x") {
      ++i;
    } else if (arguments[i].starts_with("-I")) {
      // nvcc's way to its headers leads through folders that a confined process cannot see.
      command.push_back("-I" + RealPath(arguments[i].substr(2)).string());
    } else if (arguments[i - 1] == "-isystem") {
      command.push_back(RealPath(arguments[i]));
    } else if (arguments[i] != "-c") {
      command.push_back(arguments[i] == compilers.Path(File(".o")) ? compilers.Path(File(".s"))
                                                                   : arguments[i]);
    }
  }
  if (std::ranges::count(arguments, "-E") == 0) {
    command.insert(command.end(), {"-w", "-fPIC", "-fvisibility=hidden", "-fmax-errors=5"});
    return command;
  }
  std::ranges::move(compilers.PreprocessorFlags(options), std::back_inserter(command));
  command.insert(command.end(), {"-isystem", setting_.sandbox.installation().Data("recorder")});
  for (const std::string& folder : setting_.header_folders) command.push_back("-I" + folder);
  return command;
}

absl::StatusOr<Nvcc::Phases> Nvcc::ListPhases(const CompilerSandbox& compilers,
                                              const v1::CompilerOptions& options,
                                              const std::vector<std::string>& flags) const {
  const Toolkit& toolkit = setting_.toolkit;
  Command dry_run = {toolkit.Program("nvcc"),
                     "--dryrun",
                     "--keep",
                     "-ccbin",
                     gcc_.driver,
                     "-Xptxas",
                     "-v",
                     "-c",
                     compilers.Path(File(".cu")),
                     "-o",
                     File(".o")};
  dry_run.insert(dry_run.end(), flags.begin(), flags.end());
  ASSIGN_OR_RETURN(const std::string listing, sandbox::ErrorsOf(dry_run, limits::kToolQueryTime));
  Phases phases;
  for (absl::string_view line : absl::StrSplit(listing, '\n')) {
    Command command = absl::ConsumePrefix(&line, "#$ ") ? SplitCommand(line) : Command();
    if (command.empty() || absl::StrContains(command[0], '=')) continue;
    // With a fixed module id, the device's side need not wait for the host's.
    std::erase(command, "--gen_module_id_file");
    for (std::string& word : command) word = word.starts_with(kUnit) ? compilers.Path(word) : word;
    const std::string tool = fs::path(command[0]).filename();
    const auto has = [&](const std::string& word) { return std::ranges::count(command, word) > 0; };
    if (tool == "g++") {
      auto& side = has("-c")                               ? phases.last
                   : has(compilers.Path(File(".cpp4.ii"))) ? phases.host
                                                           : phases.device;
      side.push_back(ForGcc(compilers, options, command));
    } else if (tool != "fatbinary" && tool != "rm") {
      command[0] = tool == "cicc" ? toolkit.root / "nvvm/bin/cicc" : toolkit.Program(tool);
      (tool == "cudafe++" ? phases.host : phases.device).push_back(std::move(command));
    }
  }
  if (phases.device.size() != 3 || phases.host.size() != 2 || phases.last.size() != 1)
    return Internal(version_, " lists other commands than kernseal knows");
  phases.last.push_back({gcc_.assembler, "--64", "-o", compilers.Path(File(".o")),
                         compilers.Path("start.s"), compilers.Path(File(".s"))});
  phases.last.push_back({gcc_.linker, "-shared", "-Bsymbolic", "--eh-frame-hdr", "-z",
                         "noexecstack", "-z", "lazy", "-o", compilers.Path(File(".so")),
                         compilers.Path(File(".o"))});
  return phases;
}

absl::StatusOr<std::optional<wire::Fault>> Nvcc::Compile(const BuildRequest& request,
                                                         const std::vector<std::string>& units,
                                                         bool with_prepare, absl::Time deadline,
                                                         wire::Module& module) const {
  const Toolkit& toolkit = setting_.toolkit;
  std::vector<std::string> readable = setting_.header_folders;
  readable.insert(readable.end(), gcc_.headers.begin(), gcc_.headers.end());
  readable.insert(readable.end(), {toolkit.root / "nvvm", toolkit.headers,
                                   setting_.sandbox.installation().Data("recorder")});
  std::vector<std::string> writable;
  for (const char* suffix : {".cpp1.ii", ".cpp4.ii", ".cudafe1.c", ".cudafe1.cpp", ".cudafe1.gpu",
                             ".cudafe1.stub.c", ".ptx", ".cubin", ".s", ".o", ".so"}) {
    writable.push_back(File(suffix));
  }
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(setting_.sandbox, readable, writable, deadline));
  RETURN_IF_ERROR(compilers.AddSources(request.files));
  RETURN_IF_ERROR(compilers.Write(File(".cu"), TranslationUnit(compilers, units, with_prepare)));
  RETURN_IF_ERROR(compilers.Write(File(".module_id"), "_kernseal"));
  RETURN_IF_ERROR(compilers.Write("start.s", kStartFile));
  // The recorder needs no binary in the host code.
  RETURN_IF_ERROR(compilers.Write(File(".fatbin.c"), "static const int __fatDeviceText = 0;\n"));

  const std::string& architecture = setting_.target.architecture();
  std::vector<std::string> flags = {
      absl::StrCat("-gencode=arch=compute_", absl::StripPrefix(architecture, "sm_"),
                   ",code=", architecture),
      "-std=c++20", "--expt-relaxed-constexpr", "--extended-lambda"};
  module.mutable_options()->Assign(flags.begin(), flags.end());
  for (const std::string& flag : CompilerFlags(request.options)) {
    module.add_options(flag);
    if (flag.starts_with("--")) flags.push_back(flag);
  }
  module.set_compiler(version_);
  ASSIGN_OR_RETURN(const Phases phases, ListPhases(compilers, request.options, flags));

  auto host = std::async(std::launch::async,
                         [&] { return RunAll(compilers, phases.host, request.cancelled); });
  ASSIGN_OR_RETURN(const CompilerSandbox::Result device,
                   RunAll(compilers, phases.device, request.cancelled));
  ASSIGN_OR_RETURN(CompilerSandbox::Result rest, host.get());
  if (device.ok && rest.ok) {
    ASSIGN_OR_RETURN(rest, RunAll(compilers, phases.last, request.cancelled));
  }
  if (!device.ok || !rest.ok) {
    const CompilerSandbox::Result& failed = device.ok ? rest : device;
    if (failed.late)
      return MakeFault(v1::COMPILE_ERROR,
                       absl::StrCat("compilation took longer than the limit of ",
                                    absl::ToInt64Seconds(limits::kLauncherCompileTime), " s"));
    return ExplainNvccLog(request.files, File(".cu"), failed.log);
  }
  const std::string ptx = compilers.Read(File(".ptx"));
  for (wire::Kernel& kernel : ReadEntries(ptx)) *module.add_kernels() = std::move(kernel);
  module.set_log(Printable(TakeResources(device.log, *module.mutable_kernels())));
  module.set_ptx(ptx.substr(0, limits::kFeedbackPtxBytes));
  module.add_cubins(compilers.Read(File(".cubin")));
  module.set_launcher(compilers.Read(File(".so")));
  return std::nullopt;
}

}  // namespace kernseal

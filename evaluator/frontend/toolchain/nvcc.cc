#include "evaluator/frontend/toolchain/nvcc.h"

#include <algorithm>
#include <future>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/toolchain/compiler_log.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/frontend/toolchain/ptxas_errors.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

// nvcc names its files after the unit.
constexpr char kUnit[] = "kernseal_unit";

// Those of the unit's files that the commands write.
constexpr const char* kWrittenSuffixes[] = {
    ".cpp1.ii", ".cpp4.ii", ".cudafe1.c", ".cudafe1.cpp", ".cudafe1.gpu", ".cudafe1.stub.c",
    ".ptx",     ".cubin",   ".s",         ".o",           ".so"};

// The preprocessor, cicc and ptxas.
constexpr size_t kDeviceCommands = 3;
// The preprocessor and cudafe++.
constexpr size_t kHostCommands = 2;
// The host's compiler.
constexpr size_t kLastCommands = 1;

constexpr char kStartFile[] = "start.s";

std::string UnitFile(const char* suffix) { return absl::StrCat(kUnit, suffix); }

std::string UnitPath(const CompilerSandbox& compilers, const char* suffix) {
  return compilers.Path(UnitFile(suffix));
}

// `about` has a line such as "Cuda compilation tools, release 13.0, V13.0.88".
absl::StatusOr<std::string> ReadVersion(const std::string& about) {
  const std::string mark = ", V";
  const size_t at = about.find(mark);
  if (at == std::string::npos) return Unmet("its nvcc gives no version");

  const std::string rest = about.substr(at + mark.size());
  return "nvcc " + rest.substr(0, rest.find('\n'));
}

// What every launcher is compiled with.
std::vector<std::string> FixedFlags(const std::string& architecture) {
  const absl::string_view number = absl::StripPrefix(architecture, "sm_");
  const std::string code = absl::StrCat("-gencode=arch=compute_", number, ",code=", architecture);
  return {code, "-std=c++20", "--expt-relaxed-constexpr", "--extended-lambda"};
}

std::string TranslationUnit(const CompilerSandbox& compilers, const std::vector<std::string>& units,
                            bool with_prepare) {
  std::string text = "#include <kernseal_launcher.h>\n";
  for (const std::string& unit : units) {
    absl::StrAppend(&text, "#include \"", compilers.SourcePath(unit), "\"\n");
  }

  text += "KERNSEAL_EXPORT(solution)\n";
  if (with_prepare) text += "KERNSEAL_EXPORT(prepare)\n";
  return text;
}

// `text` is that of the unit, and `number` is how the stand-in runtime knows it.
absl::Status WriteInputs(const CompilerSandbox& compilers, const BuildRequest& request,
                         const std::string& text, int number) {
  RETURN_IF_ERROR(compilers.AddSources(request.files));
  RETURN_IF_ERROR(compilers.Write(UnitFile(".cu"), text));

  RETURN_IF_ERROR(compilers.Write(UnitFile(".module_id"), "_kernseal"));
  RETURN_IF_ERROR(compilers.Write(kStartFile, kStartCode));

  // The recorder needs no binary in the host code.
  const std::string binary = absl::StrCat("static const int __fatDeviceText = ", number, ";\n");
  return compilers.Write(UnitFile(".fatbin.c"), binary);
}

// nvcc quotes whole words, and escapes nothing.
Command SplitCommand(absl::string_view line) {
  Command words(1);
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

// The commands in what `nvcc --dryrun` printed, with the unit's files in the sandbox's folder.
std::vector<Command> ReadListing(const CompilerSandbox& compilers, const std::string& listing) {
  std::vector<Command> commands;
  for (absl::string_view line : absl::StrSplit(listing, '\n')) {
    if (!absl::ConsumePrefix(&line, "#$ ")) continue;

    // Some lines only set a variable.
    Command command = SplitCommand(line);
    if (command.empty() || absl::StrContains(command[0], '=')) continue;

    // With a fixed module id, the device's side need not wait for the host's.
    std::erase(command, "--gen_module_id_file");
    for (std::string& word : command) {
      if (word.starts_with(kUnit)) word = compilers.Path(word);
    }
    commands.push_back(std::move(command));
  }
  return commands;
}

bool HasWord(const Command& command, const std::string& word) {
  return std::ranges::count(command, word) > 0;
}

// The arguments of a command for g++'s driver, as the compiler proper takes them.
std::vector<std::string> CompilerArguments(const CompilerSandbox& compilers,
                                           const Command& driver_command) {
  const std::string object = UnitPath(compilers, ".o");

  std::vector<std::string> arguments;
  for (size_t i = 1; i < driver_command.size(); ++i) {
    const std::string& word = driver_command[i];
    if (word == "-x") {
      // The next word names the language.
      ++i;
    } else if (word.starts_with("-I")) {
      // nvcc's way to its headers leads through folders that a confined process cannot see.
      arguments.push_back("-I" + RealPath(word.substr(2)).string());
    } else if (driver_command[i - 1] == "-isystem") {
      arguments.push_back(RealPath(word));
    } else if (word == object) {
      arguments.push_back(UnitPath(compilers, ".s"));
    } else if (word != "-c") {
      arguments.push_back(word);
    }
  }
  return arguments;
}

Command WithFiles(Command command, const std::vector<std::string>& files) {
  Append(command, files);
  return command;
}

// Gives the result of the first that fails, or else one with the logs of all.
absl::StatusOr<CompilerSandbox::Result> RunInOrder(const CompilerSandbox& compilers,
                                                   const std::vector<Command>& commands,
                                                   const std::function<bool()>& cancelled) {
  CompilerSandbox::Result all{.ok = true};

  for (const Command& command : commands) {
    ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command, cancelled));
    if (!result.ok) return result;
    all.log += result.log;
  }
  return all;
}

// Runs the device's commands again with line information, for a log that names source lines.
absl::StatusOr<CompilerSandbox::Result> PlaceErrorsOfPtxas(const CompilerSandbox& compilers,
                                                           std::vector<Command> commands,
                                                           const BuildRequest& request) {
  for (Command& command : commands) {
    if (command[0].ends_with("/cicc")) command.emplace_back("-generate-line-info");
  }

  ASSIGN_OR_RETURN(CompilerSandbox::Result result,
                   RunInOrder(compilers, commands, request.cancelled));
  const std::string ptx = compilers.Read(UnitFile(".ptx"));
  result.log = PlaceErrorsInSource(result.log, ptx, request.files);
  result.ok = false;
  return result;
}

wire::Fault ExplainFailure(const BuildRequest& request, const CompilerSandbox::Result& result) {
  if (!result.late) return ExplainNvccLog(request.files, UnitFile(".cu"), result.log);

  const int64_t seconds = absl::ToInt64Seconds(limits::kLauncherCompileTime);
  return MakeFault(v1::COMPILE_ERROR,
                   absl::StrCat("compilation took longer than the limit of ", seconds, " s"));
}

void ReadOutputs(const CompilerSandbox& compilers, const std::string& device_log,
                 wire::Module& module) {
  const std::string ptx = compilers.Read(UnitFile(".ptx"));
  for (wire::Kernel& kernel : ReadEntries(ptx)) *module.add_kernels() = std::move(kernel);

  const std::string log = TakeResources(device_log, *module.mutable_kernels());
  module.set_log(Printable(log));
  module.set_ptx(ptx.substr(0, limits::kFeedbackPtxBytes));

  module.add_cubins(compilers.Read(UnitFile(".cubin")));
}

}  // namespace

absl::StatusOr<Nvcc> Nvcc::Find(const FrontEndSetting& setting) {
  const fs::path program = setting.toolkit.Program("nvcc");
  if (!Exists(program)) return Unmet("its CUDA toolkit has no nvcc");

  ASSIGN_OR_RETURN(Gcc gcc, Gcc::Find());
  Nvcc nvcc(setting, std::move(gcc));

  ASSIGN_OR_RETURN(const std::string about,
                   sandbox::OutputOf({program, "--version"}, limits::kToolQueryTime));
  ASSIGN_OR_RETURN(nvcc.version_, ReadVersion(about));
  return nvcc;
}

std::string Nvcc::Identity() const {
  const std::string host_compiler = VersionOf(gcc_.compiler[0]);
  const std::string recorder_headers = VersionOf(headers_);
  return absl::StrCat(version_, setting_.target.architecture(), host_compiler, recorder_headers);
}

MaybeFault Nvcc::Compile(const BuildRequest& request, const std::vector<std::string>& units,
                         bool with_prepare, absl::Time deadline, wire::Module& module) const {
  ASSIGN_OR_RETURN(const CompilerSandbox compilers, CreateSandbox(deadline));
  const std::string text = TranslationUnit(compilers, units, with_prepare);
  RETURN_IF_ERROR(WriteInputs(compilers, request, text, /*number=*/0));

  std::vector<std::string> flags = FixedFlags(setting_.target.architecture());
  Append(flags, CompilerFlags(request.options));
  module.mutable_options()->Assign(flags.begin(), flags.end());
  module.set_compiler(version_);

  const std::string object = UnitPath(compilers, ".o");
  const std::string assembly = UnitPath(compilers, ".s");
  ASSIGN_OR_RETURN(Phases phases, ListPhases(compilers, request.options));
  phases.last.push_back(WithFiles(gcc_.Assemble(), {object, compilers.Path(kStartFile), assembly}));
  phases.last.push_back(WithFiles(gcc_.Link(), {UnitPath(compilers, ".so"), object}));

  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, RunPhases(compilers, phases, request));
  if (!result.ok) return ExplainFailure(request, result);

  ReadOutputs(compilers, result.log, module);
  module.set_launcher(compilers.Read(UnitFile(".so")));
  return kNoFault;
}

absl::StatusOr<CompilerSandbox::Result> Nvcc::CompileObject(const BuildRequest& request,
                                                            const std::string& unit, int number,
                                                            const fs::path& headers,
                                                            absl::Time deadline,
                                                            wire::Module& module) const {
  Nvcc with_headers = *this;
  with_headers.headers_ = headers;
  ASSIGN_OR_RETURN(const CompilerSandbox compilers, with_headers.CreateSandbox(deadline));

  // Given no kernel at all, ptxas wants a temporary file.
  const std::string text = absl::StrCat("__global__ void kernseal_nothing_", number, "() {}\n",
                                        "#include \"", compilers.SourcePath(unit), "\"\n");
  RETURN_IF_ERROR(WriteInputs(compilers, request, text, number));

  ASSIGN_OR_RETURN(Phases phases, with_headers.ListPhases(compilers, request.options));
  phases.last.push_back(
      WithFiles(gcc_.Assemble(), {UnitPath(compilers, ".o"), UnitPath(compilers, ".s")}));

  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, RunPhases(compilers, phases, request));
  if (!result.ok) return result;

  ReadOutputs(compilers, result.log, module);
  module.set_launcher(compilers.Read(UnitFile(".o")));
  return result;
}

absl::StatusOr<CompilerSandbox> Nvcc::CreateSandbox(absl::Time deadline) const {
  std::vector<std::string> readable = setting_.header_folders;
  Append(readable, gcc_.headers);
  readable.push_back(setting_.toolkit.root / "nvvm");
  readable.push_back(setting_.toolkit.headers);
  readable.push_back(headers_);

  std::vector<std::string> writable;
  for (const char* suffix : kWrittenSuffixes) writable.push_back(UnitFile(suffix));

  return CompilerSandbox::Create(setting_.sandbox, readable, writable, deadline);
}

absl::StatusOr<Nvcc::Phases> Nvcc::ListPhases(const CompilerSandbox& compilers,
                                              const v1::CompilerOptions& options) const {
  ASSIGN_OR_RETURN(const std::vector<Command> commands, DryRun(compilers, options));
  Phases phases;
  for (const Command& command : commands) AddToItsPhase(compilers, options, command, phases);

  const bool is_known = phases.device.size() == kDeviceCommands &&
                        phases.host.size() == kHostCommands && phases.last.size() == kLastCommands;
  if (!is_known) return Internal(version_, " lists other commands than kernseal knows");
  return phases;
}

absl::StatusOr<std::vector<Command>> Nvcc::DryRun(const CompilerSandbox& compilers,
                                                  const v1::CompilerOptions& options) const {
  Command command = {setting_.toolkit.Program("nvcc"), "--dryrun", "--keep"};
  Append(command, {"-ccbin", gcc_.driver, "-Xptxas", "-v"});
  Append(command, {"-c", UnitPath(compilers, ".cu"), "-o", UnitFile(".o")});
  Append(command, FixedFlags(setting_.target.architecture()));

  // nvcc is not confined, so it gets none of the submitter's text. The defines and the include
  // folders go straight to the preprocessor.
  for (const std::string& flag : CompilerFlags(options)) {
    if (flag.starts_with("--")) command.push_back(flag);
  }

  ASSIGN_OR_RETURN(const std::string listing, sandbox::ErrorsOf(command, limits::kToolQueryTime));
  return ReadListing(compilers, listing);
}

void Nvcc::AddToItsPhase(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                         Command command, Phases& phases) const {
  const std::string tool = fs::path(command[0]).filename();
  if (tool == "fatbinary" || tool == "rm") return;

  if (tool == "g++") {
    const Command for_gcc = ForGcc(compilers, options, command);
    if (HasWord(command, "-c")) {
      phases.last.push_back(for_gcc);
    } else if (HasWord(command, UnitPath(compilers, ".cpp4.ii"))) {
      phases.host.push_back(for_gcc);
    } else {
      phases.device.push_back(for_gcc);
    }
    return;
  }

  const Toolkit& toolkit = setting_.toolkit;
  const fs::path program = tool == "cicc" ? toolkit.root / "nvvm/bin/cicc" : toolkit.Program(tool);
  command[0] = program.string();

  std::vector<Command>& phase = tool == "cudafe++" ? phases.host : phases.device;
  phase.push_back(std::move(command));
}

Command Nvcc::ForGcc(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                     const Command& driver_command) const {
  // Our headers come before the toolkit's, since they stand in for some of those.
  Command command = gcc_.compiler;
  command.push_back("-I" + headers_.string());
  Append(command, CompilerArguments(compilers, driver_command));

  const bool only_preprocesses = HasWord(driver_command, "-E");
  if (!only_preprocesses) {
    Append(command, {"-w", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", "-fmax-errors=5"});
    return command;
  }

  Append(command, compilers.PreprocessorFlags(options));
  for (const std::string& folder : setting_.header_folders) command.push_back("-I" + folder);
  return command;
}

absl::StatusOr<CompilerSandbox::Result> Nvcc::RunPhases(const CompilerSandbox& compilers,
                                                        const Phases& phases,
                                                        const BuildRequest& request) {
  const std::function<bool()>& cancelled = request.cancelled;
  const auto run_host = [&] { return RunInOrder(compilers, phases.host, cancelled); };
  auto host_task = std::async(std::launch::async, run_host);
  ASSIGN_OR_RETURN(const CompilerSandbox::Result device,
                   RunInOrder(compilers, phases.device, cancelled));
  ASSIGN_OR_RETURN(const CompilerSandbox::Result host, host_task.get());

  if (!device.ok && HasErrorInPtx(device.log)) {
    return PlaceErrorsOfPtxas(compilers, phases.device, request);
  }
  if (!device.ok) return device;
  if (!host.ok) return host;

  ASSIGN_OR_RETURN(const CompilerSandbox::Result last,
                   RunInOrder(compilers, phases.last, cancelled));
  return last.ok ? device : last;
}

}  // namespace kernseal

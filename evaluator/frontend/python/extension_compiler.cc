#include "evaluator/frontend/python/extension_compiler.h"

#include <future>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/elf.h"
#include "evaluator/frontend/toolchain/host_compiler.h"

namespace kernseal {
namespace {

// Within the worker's Python, which reads them too.
constexpr char kLightHeaders[] = "kernseal_evaluator/frontend/python/extension/include";

constexpr char kAssemblyFile[] = "unit.s";
constexpr char kObjectFile[] = "unit.o";
constexpr char kLibraryFile[] = "extension.so";

// Makes the function NAME a call of the stand-in runtime that refuses it.
constexpr char kMissingFunction[] = R"(
  .section .rodata
.LNAME: .string "NAME"
  .text
  .globl NAME
  .hidden NAME
NAME: leaq .LNAME(%rip), %rdi
  jmp kernseal_missing_function@PLT
)";

// The calls of NVIDIA's libraries that the stand-in runtime lacks, as assembly. Left undefined,
// they would reach the real libraries, which PyTorch has loaded, and do nothing.
std::string MissingFunctions(const std::string& library) {
  std::string code;
  for (const ElfSummary::Import& import : SummarizeElf(library).value_or(ElfSummary{}).imports) {
    // The linker has put "@" and a version after the name of one that it found.
    const std::string& name = import.name;
    const bool is_nvidias = name.starts_with("cu") || name.starts_with("__cuda") ||
                            name.starts_with("nv") || name.starts_with("nccl");
    if (is_nvidias && IsIdentifier(name)) {
      code += absl::StrReplaceAll(kMissingFunction, {{"NAME", name}});
    }
  }
  return code;
}

Extension FailureOf(const CompilerSandbox::Result& result) {
  if (!result.late) return {.failure = Printable(result.log, limits::kCompilerLogBytes)};

  const int64_t seconds = absl::ToInt64Seconds(limits::kLauncherCompileTime);
  return {.failure =
              absl::StrCat("error: compiling took longer than the limit of ", seconds, " s")};
}

// Adds a CUDA unit's device code to the extension's.
void AddDeviceCode(const wire::Module& unit, wire::Module& whole) {
  for (const wire::Kernel& kernel : unit.kernels()) {
    wire::Kernel& added = *whole.add_kernels();
    added = kernel;
    added.set_cubin(whole.cubins_size());
  }

  whole.add_cubins(unit.cubins(0));
  whole.set_log(Printable(whole.log() + unit.log()));
  whole.set_ptx((whole.ptx() + unit.ptx()).substr(0, limits::kFeedbackPtxBytes));
}

}  // namespace

ExtensionCompiler::ExtensionCompiler(FrontEndSetting setting, Nvcc nvcc)
    : setting_(std::move(setting)),
      nvcc_(std::move(nvcc)),
      headers_(setting_.sandbox.installation().Data("python") / kLightHeaders),
      cache_(/*folder=*/{}) {}

absl::StatusOr<Extension> ExtensionCompiler::Compile(const BuildRequest& sources,
                                                     const std::vector<std::string>& units) {
  const std::string compiler = absl::StrCat(nvcc_.Identity(), absl::StrJoin(units, " "));
  const std::string key = CacheKey(compiler, VersionOfHeaders(setting_), sources);
  if (auto known = cache_.Find(key)) return Extension{.module = std::move(known)};

  ASSIGN_OR_RETURN(Extension extension, CompileAnew(sources, units));
  if (extension.module != nullptr) cache_.Add(key, extension.module, sources.origin);
  return extension;
}

absl::StatusOr<Extension> ExtensionCompiler::CompileAnew(
    const BuildRequest& sources, const std::vector<std::string>& units) const {
  const absl::Time start = absl::Now();

  // Any return waits for the tasks that still run, before the objects go.
  std::vector<wire::Module> objects(units.size());
  std::vector<std::future<Result>> tasks;
  int cuda_units = 0;
  for (size_t i = 0; i < units.size(); ++i) {
    const int number = IsCudaUnit(units[i]) ? cuda_units++ : -1;
    tasks.push_back(std::async(std::launch::async, [&, i, number] {
      if (number < 0) return CompileHostUnit(sources, units[i], objects[i]);
      return nvcc_.CompileObject(sources, units[i], number, headers_, sources.deadline, objects[i]);
    }));
  }

  const auto module = std::make_shared<wire::Module>();
  for (size_t i = 0; i < units.size(); ++i) {
    ASSIGN_OR_RETURN(const CompilerSandbox::Result result, tasks[i].get());
    if (!result.ok) return FailureOf(result);
    if (IsCudaUnit(units[i])) AddDeviceCode(objects[i], *module);
  }

  ASSIGN_OR_RETURN(const CompilerSandbox::Result linked, Link(objects, sources.deadline, *module));
  if (!linked.ok) return FailureOf(linked);

  module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  return Extension{.module = module};
}

ExtensionCompiler::Result ExtensionCompiler::CompileHostUnit(const BuildRequest& sources,
                                                             const std::string& unit,
                                                             wire::Module& module) const {
  const Gcc& gcc = nvcc_.gcc();
  std::vector<std::string> folders = {headers_};
  Append(folders, setting_.header_folders);
  Append(folders, {setting_.toolkit.headers, setting_.toolkit.headers / "cccl"});

  std::vector<std::string> readable = folders;
  Append(readable, gcc.headers);
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(setting_.sandbox, readable, {kAssemblyFile, kObjectFile},
                                           sources.deadline));
  RETURN_IF_ERROR(compilers.AddSources(sources.files));

  Command compile = gcc.compiler;
  Append(compile, {"-std=c++20", "-w", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique"});
  Append(compile, compilers.PreprocessorFlags(sources.options));
  for (const std::string& folder : folders) compile.push_back("-I" + folder);
  Append(compile,
         {"-fmax-errors=5", compilers.SourcePath(unit), "-o", compilers.Path(kAssemblyFile)});

  ASSIGN_OR_RETURN(const CompilerSandbox::Result compiled,
                   compilers.Run(compile, sources.cancelled));
  if (!compiled.ok) return compiled;

  Command assemble = gcc.Assemble();
  Append(assemble, {compilers.Path(kObjectFile), compilers.Path(kAssemblyFile)});
  ASSIGN_OR_RETURN(const CompilerSandbox::Result assembled, compilers.Run(assemble));

  module.set_launcher(compilers.Read(kObjectFile));
  return assembled;
}

ExtensionCompiler::Result ExtensionCompiler::Link(const std::vector<wire::Module>& objects,
                                                  absl::Time deadline, wire::Module& module) const {
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(setting_.sandbox, {},
                                           {kAssemblyFile, kObjectFile, kLibraryFile}, deadline));

  Command assemble = nvcc_.gcc().Assemble();
  Append(assemble, {compilers.Path(kObjectFile), compilers.Path(kAssemblyFile)});

  Command link = nvcc_.gcc().Link();
  Append(link, {compilers.Path(kLibraryFile), compilers.Path(kObjectFile)});
  for (size_t i = 0; i < objects.size(); ++i) {
    const std::string name = absl::StrCat("unit_", i, ".o");
    RETURN_IF_ERROR(compilers.Write(name, objects[i].launcher()));
    link.push_back(compilers.Path(name));
  }
  link.push_back(setting_.sandbox.installation().Libraries() / "libkernseal-runtime.so");

  const auto link_with = [&](const std::string& code) -> Result {
    RETURN_IF_ERROR(compilers.Write(kAssemblyFile, kStartCode + code));
    ASSIGN_OR_RETURN(const CompilerSandbox::Result assembled, compilers.Run(assemble));
    if (!assembled.ok) return assembled;

    ASSIGN_OR_RETURN(const CompilerSandbox::Result linked, compilers.Run(link));
    module.set_launcher(compilers.Read(kLibraryFile));
    return linked;
  };

  // Only the library tells which functions are missing, so with any it is made a second time.
  ASSIGN_OR_RETURN(const CompilerSandbox::Result first, link_with(""));
  const std::string missing = first.ok ? MissingFunctions(module.launcher()) : "";
  return missing.empty() ? first : link_with(missing);
}

MaybeFault ExtensionCompiler::CompileForEmulation(BuildRequest sources, const std::string& unit,
                                                  wire::Module& used) {
  FrontEndSetting setting = setting_;
  setting.header_folders.insert(setting.header_folders.begin(), headers_);
  const HostCompiler compiler(setting, nvcc_.gcc());
  sources.options.add_defines("KERNSEAL_EMULATION");

  // The library holds only the kernels that these cases use, so the key covers those too.
  const std::string identity = absl::StrCat(compiler.Identity(), unit, used.SerializeAsString());
  const std::string key = CacheKey(identity, VersionOfHeaders(setting_), sources);
  if (const auto known = cache_.Find(key)) {
    used = *known;
    return kNoFault;
  }

  const absl::Time start = absl::Now();
  RETURN_IF_FAULT(compiler.Compile(sources, {unit}, sources.deadline, used));

  used.set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  cache_.Add(key, std::make_shared<wire::Module>(used), sources.origin);
  return kNoFault;
}

}  // namespace kernseal

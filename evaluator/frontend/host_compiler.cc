#include "evaluator/frontend/host_compiler.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "evaluator/frontend/elf.h"
#include "evaluator/frontend/launch_list.h"

namespace kernseal {
namespace {

constexpr char kInput[] = "/proc/self/fd/4";
constexpr char kOutput[] = "/proc/self/fd/5";
constexpr uint64_t kMaxOutputBytes = 64 << 20;

std::string TranslationUnit(const std::string& main, const wire::Module& module) {
  std::string text = absl::StrCat("#include <kernseal_cuda.h>\n#include \"", main, "\"\nKERNSEAL_EXPORT_KERNELS(\n");
  for (const wire::Kernel& kernel : module.kernels()) {
    absl::StrAppend(&text, "  &::kernseal_emulation::Invoke<&", kernel.expression(), ">,\n");
  }
  return text + "nullptr)\n";
}

absl::Status WriteFiles(const std::vector<wire::Source>& files, const fs::path& folder) {
  for (const wire::Source& file : files) {
    const fs::path path = folder / file.name();
    RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
    // __shared__ becomes a storage class, which a standard attribute may not follow.
    RETURN_IF_ERROR(
        ReplaceFile(path, absl::StrReplaceAll(file.text(), {{"__shared__ alignas(", "__shared__ __align__("}})));
  }
  return absl::OkStatus();
}

wire::Fault Explain(const std::string& log) {
  // The tool's own words would say whether a file that it could not open exists.
  for (const char* sign : {"No such file", "Permission denied", "file not found", "can't open"}) {
    if (absl::StrContains(log, sign))
      return MakeFault(v1::COMPILE_ERROR, "the source includes a file that it may not read");
  }
  std::string cause;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    if (cause.empty() && absl::StrContains(line, "rror: ")) cause = std::string(line.substr(0, 300));
  }
  if (absl::StrContains(cause, "asm") || absl::StrContains(log, "Assembler messages")) cause = "inline PTX";
  return MakeFault(v1::UNSUPPORTED,
                   absl::StrCat("NVRTC compiled this, but it needs a GPU: emulation has no inline PTX, ",
                                "tensor cores, cooperative groups or CUB. It stopped at: ", cause));
}

}  // namespace

absl::StatusOr<HostCompiler> HostCompiler::Find(const sandbox::Sandbox& sandbox, const Toolkit& toolkit) {
  HostCompiler result(sandbox);
  const std::string driver = FindProgram("g++");
  result.assembler_ = RealPath(FindProgram("as"));
  result.linker_ = RealPath(FindProgram("ld.bfd"));
  if (driver.empty() || FindProgram("ld.bfd").empty()) return Unmet("emulation needs g++ and binutils");
  ASSIGN_OR_RETURN(const std::string compiler,
                   sandbox::OutputOf({driver, "-print-prog-name=cc1plus"}, absl::Seconds(30)));
  ASSIGN_OR_RETURN(const std::string multiarch, sandbox::OutputOf({driver, "-print-multiarch"}, absl::Seconds(30)));
  ASSIGN_OR_RETURN(const std::string builtin,
                   sandbox::OutputOf({driver, "-print-file-name=include"}, absl::Seconds(30)));
  const std::string shims = sandbox.installation().Data("emulator");
  result.headers_ = {"/usr/include", RealPath(builtin), toolkit.headers, shims};
  result.compiler_ = {RealPath(compiler),
                      "-quiet",
                      "-imultiarch",
                      multiarch.empty() ? "." : multiarch,
                      "-D_GNU_SOURCE",
                      "-I" + shims,
                      "-isystem",
                      toolkit.headers,
                      "-isystem",
                      toolkit.headers / "cccl",
                      "-std=gnu++20",
                      "-O1",
                      "-w",
                      "-fpermissive",
                      "-fmax-errors=1",
                      "-fPIC",
                      "-fvisibility=hidden",
                      "-fno-strict-aliasing",
                      "-fwrapv",
                      "-fno-math-errno",
                      "-fno-extern-tls-init",
                      "-fno-exceptions",
                      "-fno-use-cxa-atexit",
                      "-fno-gnu-unique",
                      "-fno-delete-null-pointer-checks",
                      "-fstack-clash-protection"};
  // A GPU fuses multiplication and addition, and the tolerances were measured so.
  if (__builtin_cpu_supports("fma"))
    result.compiler_.insert(result.compiler_.end(), {"-mfma", "-fexpensive-optimizations"});
  return result;
}

std::string HostCompiler::Identity() const { return absl::StrJoin(compiler_, " "); }

absl::StatusOr<HostCompiler::Output> HostCompiler::Run(const std::vector<std::string>& command,
                                                       const std::string& input,
                                                       const std::vector<std::string>& readable,
                                                       absl::Time deadline) const {
  ASSIGN_OR_RETURN(const Fd in, MemoryFile(input));
  ASSIGN_OR_RETURN(const Fd out, MemoryFile());
  const sandbox::Policy policy{.readable = readable,
                               .may_reopen_descriptors = true,
                               .memory_bytes = uint64_t{2} << 30,
                               .file_bytes = kMaxOutputBytes};
  ASSIGN_OR_RETURN(const auto child, sandbox_.Start(policy, command, {in.get(), out.get()}));
  const std::optional<sandbox::Exit> exit = child->Wait(deadline);
  if (!exit) return Output{MakeFault(v1::COMPILE_ERROR, "compiling for emulation took longer than the limit")};
  if (!exit->ok()) return Output{Explain(child->Output())};
  return Output{.bytes = ReadStart(out.get(), kMaxOutputBytes)};
}

absl::StatusOr<HostCompiler::Output> HostCompiler::Assemble(std::string assembly, absl::Time deadline) const {
  const std::vector<std::string> command = {assembler_, "--64", "-o", kOutput, kInput};
  ASSIGN_OR_RETURN(Output object, Run(command, assembly, {}, deadline));
  if (object.fault) return object;
  const absl::StatusOr<ElfSummary> summary = SummarizeElf(object.bytes);
  if (!summary.ok()) return Output{MakeFault(v1::COMPILE_ERROR, Message(summary.status()))};
  // Every `extern __shared__` array is a thread-local that nothing defines. All are the one dynamic buffer.
  const size_t size = assembly.size();
  for (const ElfSummary::Import& import : summary->imports) {
    if (import.thread_local_storage) absl::StrAppend(&assembly, ".set ", import.name, ", kernseal_dynamic_shared\n");
  }
  return assembly.size() == size ? object : Run(command, assembly, {}, deadline);
}

absl::StatusOr<std::optional<wire::Fault>> HostCompiler::Compile(const std::vector<wire::Source>& files,
                                                                 const std::string& main, absl::Time deadline,
                                                                 wire::Module& module) const {
  ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  RETURN_IF_ERROR(WriteFiles(files, folder.path()));
  std::vector<std::string> readable = headers_;
  readable.push_back(folder.path());
  std::vector<std::string> command = compiler_;
  const std::string prefix = folder.path().string() + "/";
  command.insert(command.end(),
                 {"-iquote", folder.path(), "-fmacro-prefix-map=" + prefix + "=", kInput, "-o", kOutput});

  ASSIGN_OR_RETURN(Output output, Run(command, TranslationUnit(main, module), readable, deadline));
  if (!output.fault) {
    ASSIGN_OR_RETURN(output, Assemble(std::move(output.bytes), deadline));
  }
  if (!output.fault) {
    ASSIGN_OR_RETURN(output, Run({linker_, "-shared", "-Bsymbolic", "-z", "noexecstack", "-o", kOutput, kInput},
                                 output.bytes, {}, deadline));
  }
  if (output.fault) absl::StrReplaceAll({{prefix, ""}}, output.fault->mutable_message());
  module.set_host_library(std::move(output.bytes));
  return output.fault;
}

}  // namespace kernseal

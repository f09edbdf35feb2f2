#include "evaluator/frontend/python/ptx_assembly.h"

#include <algorithm>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/ptx.h"

namespace kernseal {
namespace {

constexpr int kAssemblersAtOnce = 8;

constexpr char kPtxFile[] = "kernel.ptx";
constexpr char kCubinFile[] = "kernel.cubin";

// What ptxas made of one kernel.
struct Assembled {
  std::optional<wire::Fault> fault;
  // Unless there is a fault, it has one kernel, its cubin and its log.
  wire::Module module;
};

using Assembly = std::future<absl::StatusOr<Assembled>>;

Command PtxasCommand(const FrontEndSetting& setting, const CompilerSandbox& compilers,
                     const wire::RecordReply::Compiled& compiled) {
  Command command = {setting.toolkit.Program("ptxas"), "-v"};
  command.push_back("-arch=" + setting.target.architecture());
  command.push_back(compiled.no_fma() ? "--fmad=false" : "--fmad=true");

  // Triton writes these directives only when it is asked for line information.
  if (absl::StrContains(compiled.ptx(), "\t.loc\t")) command.emplace_back("--generate-line-info");
  Append(command, {compilers.Path(kPtxFile), "-o", compilers.Path(kCubinFile)});
  return command;
}

wire::Fault ExplainFailure(const CompilerSandbox::Result& result, const std::string& name) {
  const char* verb = result.late ? "took too long on " : "refuses ";
  wire::Fault fault = MakeFault(v1::COMPILE_ERROR, absl::StrCat("ptxas ", verb, name));
  fault.set_log(Printable(result.log));
  return fault;
}

absl::StatusOr<Assembled> Assemble(const FrontEndSetting& setting,
                                   const wire::RecordReply::Compiled& compiled,
                                   absl::Time deadline) {
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(setting.sandbox, {}, {kCubinFile}, deadline));
  RETURN_IF_ERROR(compilers.Write(kPtxFile, compiled.ptx()));

  const Command command = PtxasCommand(setting, compilers, compiled);
  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command));

  const std::string name = Printable(compiled.expression(), limits::kShownKernelNameBytes);
  const std::vector<wire::Kernel> entries = ReadEntries(compiled.ptx());
  if (!result.ok || entries.size() != 1) return Assembled{.fault = ExplainFailure(result, name)};

  Assembled assembled;
  wire::Module& module = assembled.module;
  wire::Kernel& kernel = *module.add_kernels();
  kernel = entries[0];
  kernel.set_expression(name);

  module.set_log(TakeResources(result.log, *module.mutable_kernels()));
  module.add_cubins(compilers.Read(kCubinFile));
  return assembled;
}

// Starts on further kernels, until there is an assembly for each of the first `count`.
void StartAssemblies(const FrontEndSetting& setting,
                     const std::vector<wire::RecordReply::Compiled>& kernels, int count,
                     absl::Time deadline, std::vector<Assembly>& assemblies) {
  for (int i = static_cast<int>(assemblies.size()); i < count; ++i) {
    const auto assemble = [&setting, &kernels, i, deadline] {
      return Assemble(setting, kernels[i], deadline);
    };
    assemblies.push_back(std::async(std::launch::async, assemble));
  }
}

void AddKernel(const wire::Module& assembled, wire::Module& module) {
  wire::Kernel& kernel = *module.add_kernels();
  kernel = assembled.kernels(0);
  kernel.set_cubin(module.cubins_size());
  module.add_cubins(assembled.cubins(0));
}

void AddFeedback(const std::string& log, const std::string& ptx, wire::Module& module) {
  module.set_log(Printable(module.log() + log));

  const std::string all_ptx = module.ptx() + ptx;
  module.set_ptx(all_ptx.substr(0, limits::kFeedbackPtxBytes));
}

}  // namespace

MaybeFault AssembleKernels(const FrontEndSetting& setting,
                           const std::vector<wire::RecordReply::Compiled>& kernels,
                           absl::Time deadline, wire::Module& module) {
  // Any return waits here for those that are still running.
  std::vector<Assembly> assemblies;
  size_t binary_bytes = 0;
  const int count = static_cast<int>(kernels.size());

  for (int i = 0; i < count; ++i) {
    const int started = std::min(i + kAssemblersAtOnce, count);
    StartAssemblies(setting, kernels, started, deadline, assemblies);

    ASSIGN_OR_RETURN(const Assembled assembled, assemblies[i].get());
    if (assembled.fault) return assembled.fault;
    AddKernel(assembled.module, module);

    // Seal refuses a binary of this size, so the rest need not be assembled.
    binary_bytes += assembled.module.cubins(0).size();
    if (binary_bytes > limits::kBinaryBytes) return Seal(module);

    AddFeedback(assembled.module.log(), kernels[i].ptx(), module);
  }
  return kNoFault;
}

}  // namespace kernseal

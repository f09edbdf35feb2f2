#include "evaluator/frontend/plan/ptx_source.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

constexpr char kSubmittedPtx[] = "submitted.ptx";
constexpr char kAssembledCubin[] = "submitted.cubin";

bool BeginsAsPtx(const wire::Source& file) {
  if (!absl::StrContains(file.text(), ".version")) return false;

  const std::string code = WithoutComments(file.text());
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(code), ".version");
}

bool IsCudaWithAPlan(const wire::Source& file) {
  const bool has_plan = std::ranges::any_of(FindComments(file.text()), &Comment::is_plan);
  return has_plan && !BeginsAsPtx(file) &&
         !absl::StripAsciiWhitespace(WithoutComments(file.text())).empty();
}

// ptxas writes "ptxas FILE, line 12; error   : CAUSE", or the same with "fatal".
wire::Fault ExplainPtxas(const CompilerSandbox::Result& result, const std::string& file) {
  const std::string log = Printable(absl::StrReplaceAll(result.log, {{kSubmittedPtx, file}}));
  wire::Fault fault =
      MakeFault(v1::COMPILE_ERROR, result.late ? "ptxas took too long" : "ptxas refuses it");
  fault.set_file(file);
  fault.set_log(log);

  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    const bool is_error =
        absl::StrContains(line, " error   : ") || absl::StrContains(line, " fatal   : ");
    if (!is_error) continue;

    const std::pair<std::string, std::string> parts =
        absl::StrSplit(line, absl::MaxSplits("   : ", 1));
    const std::pair<std::string, std::string> place = absl::StrSplit(parts.first, ", line ");
    int number = 0;
    if (absl::SimpleAtoi(place.second.substr(0, place.second.find(';')), &number)) {
      fault.set_line(number);
    }
    fault.set_message(parts.second);
    break;
  }
  return fault;
}

}  // namespace

const wire::Source* FindPtx(const BuildRequest& request) {
  const auto found = std::ranges::find_if(request.files, BeginsAsPtx);
  if (found == request.files.end()) return nullptr;
  return std::ranges::any_of(request.files, IsCudaWithAPlan) ? nullptr : &*found;
}

std::optional<wire::Fault> RefuseBinaries(const BuildRequest& request) {
  for (const wire::Source& file : request.files) {
    const bool is_binary = file.name().ends_with(".cubin") || file.name().ends_with(".fatbin");
    if (!is_binary) continue;

    wire::Fault fault = MakeFault(v1::FORBIDDEN,
                                  "a compiled binary is never taken, since the driver would parse "
                                  "it beside the inputs. Submit its PTX, with a plan");
    fault.set_file(file.name());
    return fault;
  }
  return kNoFault;
}

absl::StatusOr<Build> AssemblePtx(const FrontEndSetting& setting, const BuildRequest& request,
                                  const wire::Source& ptx, absl::Time deadline) {
  const fs::path ptxas = setting.toolkit.Program("ptxas");
  if (!Exists(ptxas)) {
    return Build{.refusal = MakeFault(v1::UNSUPPORTED, "this worker's toolkit has no ptxas"),
                 .missing_language = "ptx"};
  }

  std::vector<std::string> flags = {"-arch=" + setting.target.architecture()};
  if (request.options.line_info()) flags.emplace_back("--generate-line-info");
  const int registers = request.options.max_registers();
  if (registers > 0) flags.push_back(absl::StrCat("--maxrregcount=", registers));

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                   CompilerSandbox::Create(setting.sandbox, {}, {kAssembledCubin}, deadline));
  RETURN_IF_ERROR(compilers.Write(kSubmittedPtx, ptx.text()));

  Command command = {ptxas, "-v", compilers.Path(kSubmittedPtx), "-o",
                     compilers.Path(kAssembledCubin)};
  Append(command, flags);
  ASSIGN_OR_RETURN(const CompilerSandbox::Result result, compilers.Run(command, request.cancelled));
  if (!result.ok) return Build{.refusal = ExplainPtxas(result, ptx.name())};

  const auto module = std::make_shared<wire::Module>();
  for (wire::Kernel& kernel : ReadEntriesOfAnyLayout(ptx.text())) {
    kernel.set_expression(kernel.symbol());
    *module->add_kernels() = std::move(kernel);
  }
  module->add_cubins(compilers.Read(kAssembledCubin));
  module->set_log(Printable(TakeResources(result.log, *module->mutable_kernels())));
  module->set_ptx(ptx.text().substr(0, limits::kFeedbackPtxBytes));
  module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));

  // The defines change only the plan, but a replay needs them.
  module->set_compiler("ptxas");
  module->mutable_options()->Assign(flags.begin(), flags.end());
  for (const std::string& define : request.options.defines()) module->add_options("-D" + define);

  Build build{.refusal = Seal(*module), .module = module};
  if (build.refusal) build.refusal->set_file(ptx.name());
  return build;
}

}  // namespace kernseal

#include "evaluator/frontend/toolchain/disassembler.h"

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"

namespace kernseal {

absl::StatusOr<std::string> ReadSass(const FrontEndSetting& setting, const wire::Module& module) {
  fs::path program = setting.toolkit.Program("nvdisasm");
  if (!Exists(program)) program = FindProgram("nvdisasm");
  if (program.empty()) return Unmet("this worker has no nvdisasm, in its toolkit or on its PATH");

  const absl::Time deadline = absl::Now() + limits::kToolQueryTime;
  ASSIGN_OR_RETURN(CompilerSandbox tools,
                   CompilerSandbox::Create(setting.sandbox, {}, {}, deadline));
  tools.set_log_bytes(limits::kFeedbackSassBytes);

  std::string sass;
  for (int i = 0; i < module.cubins_size() && sass.size() < limits::kFeedbackSassBytes; ++i) {
    const std::string file = absl::StrCat(i, ".cubin");
    RETURN_IF_ERROR(tools.Write(file, module.cubins(i)));

    ASSIGN_OR_RETURN(const CompilerSandbox::Result result,
                     tools.Run({RealPath(program), "--print-code", tools.Path(file)}));
    if (result.late) return Unmet("nvdisasm took too long");
    if (!result.ok)
      return Unmet("nvdisasm failed: ", Printable(result.log, limits::kShownPathBytes));
    sass += result.log;
  }
  return Printable(sass, limits::kFeedbackSassBytes);
}

}  // namespace kernseal

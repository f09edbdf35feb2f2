#include "evaluator/judge/feedback.h"

#include <cuda.h>

#include <map>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/occupancy.h"
#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

std::string NameOf(const wire::Kernel& kernel) { return Printable(kernel.expression(), 200); }

std::string NameOf(const wire::Step& step, const wire::Module& module) {
  return VisitStep(
      step,
      [&](const wire::Launch& launch) {
        return NameOf(module.kernels(static_cast<int>(launch.kernel())));
      },
      [](const wire::Fill&) { return std::string("memset"); },
      [](const wire::Copy&) { return std::string("copy"); },
      [](const wire::Gemm&) { return std::string("cuBLAS"); },
      [](const wire::Script&) { return std::string("PyTorch"); },
      [](EmptyStep) { return std::string("nothing"); });
}

v1::KernelReport Describe(const wire::Kernel& kernel, const wire::Launch& launch,
                          const wire::Target& target) {
  const auto threads =
      static_cast<int>(launch.block().x() * launch.block().y() * launch.block().z());
  v1::KernelReport report;
  report.set_name(NameOf(kernel));
  report.set_registers(static_cast<int32_t>(kernel.registers()));
  report.set_stack_bytes(static_cast<int32_t>(kernel.stack_bytes()));
  report.set_spill_store_bytes(static_cast<int32_t>(kernel.spill_store_bytes()));
  report.set_spill_load_bytes(static_cast<int32_t>(kernel.spill_load_bytes()));
  report.set_threads(threads);
  report.set_static_shared_bytes(static_cast<int32_t>(kernel.static_shared_bytes()));
  report.set_dynamic_shared_bytes(static_cast<int32_t>(launch.shared_bytes()));
  report.set_blocks_per_sm(BlocksPerSm(kernel, target, threads, launch.shared_bytes()));
  const int in_whole_warps = (threads + 31) / 32 * 32;
  if (const int most = AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
      most > 0)
    report.set_occupancy(static_cast<double>(report.blocks_per_sm() * in_whole_warps) / most);
  return report;
}

}  // namespace

void ReportBuild(const Build& build, const wire::Target& target, bool with_ptx,
                 v1::Feedback& feedback) {
  if (build.module == nullptr) return;
  feedback.set_compiler_log(build.module->log());
  if (with_ptx) feedback.set_ptx(Printable(build.module->ptx(), limits::kFeedbackPtxBytes));
  std::map<int, const wire::Launch*> last;
  for (const wire::LaunchList& list : build.lists) {
    for (const auto* steps : {&list.prepare(), &list.steps()}) {
      for (const wire::Step& step : *steps) {
        const auto* launch = StepAs<wire::Launch>(step);
        if (launch != nullptr) last[static_cast<int>(launch->kernel())] = launch;
      }
    }
  }
  for (const auto& [kernel, launch] : last)
    *feedback.add_kernels() = Describe(build.module->kernels(kernel), *launch, target);
}

void ReportSteps(const Build& build, size_t list, const std::string& case_name,
                 const std::vector<double>& step_us, v1::Feedback& feedback) {
  const auto& steps = build.lists[list].steps();
  const double total = std::accumulate(step_us.begin(), step_us.end(), 0.0);
  if (std::ssize(step_us) != steps.size() || total <= 0) return;
  for (int i = 0; i < steps.size(); ++i) {
    v1::StepTime& time = *feedback.add_step_times();
    time.set_case_name(case_name);
    time.set_name(NameOf(steps[i], *build.module));
    time.set_time_us(step_us[i]);
    time.set_share(step_us[i] / total);
  }
}

}  // namespace kernseal

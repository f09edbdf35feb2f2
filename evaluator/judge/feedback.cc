#include "evaluator/judge/feedback.h"

#include <cuda.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/occupancy.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/operators.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr int kWarpThreads = 32;

std::string NameOf(const wire::Kernel& kernel) {
  return Printable(kernel.expression(), limits::kShownKernelNameBytes);
}

std::string NameOf(const wire::Step& step, const wire::Module& module) {
  return VisitStep(
      step,
      [&](const wire::Launch& launch) {
        return NameOf(module.kernels(static_cast<int>(launch.kernel())));
      },
      [](const wire::Fill&) { return std::string("memset"); },
      [](const wire::Copy&) { return std::string("copy"); },
      [](const wire::Call& call) { return ListedName(call.name()); },
      [](const wire::Gemm&) { return std::string("cuBLAS"); },
      [](const wire::Script&) { return std::string("PyTorch"); },
      [](EmptyStep) { return std::string("nothing"); });
}

v1::KernelReport Describe(const wire::Kernel& kernel, const wire::Launch& launch,
                          const wire::Target& target) {
  v1::KernelReport report;
  report.set_name(NameOf(kernel));
  report.set_registers(static_cast<int32_t>(kernel.registers()));
  report.set_stack_bytes(static_cast<int32_t>(kernel.stack_bytes()));
  report.set_spill_store_bytes(static_cast<int32_t>(kernel.spill_store_bytes()));
  report.set_spill_load_bytes(static_cast<int32_t>(kernel.spill_load_bytes()));
  report.set_static_shared_bytes(static_cast<int32_t>(kernel.static_shared_bytes()));

  const wire::Dim3& block = launch.block();
  const auto threads = static_cast<int>(block.x() * block.y() * block.z());
  report.set_threads(threads);
  report.set_dynamic_shared_bytes(static_cast<int32_t>(launch.shared_bytes()));
  report.set_blocks_per_sm(BlocksPerSm(kernel, target, threads, launch.shared_bytes()));

  // A block takes up whole warps.
  const int warps = (threads + kWarpThreads - 1) / kWarpThreads;
  const int resident_threads = report.blocks_per_sm() * warps * kWarpThreads;
  const int most_threads = AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  if (most_threads > 0) report.set_occupancy(static_cast<double>(resident_threads) / most_threads);
  return report;
}

// How the last list that uses a kernel launches it.
struct KernelLaunches {
  const wire::LaunchList* list = nullptr;
  const wire::Launch* last = nullptr;
  int count = 0;
};

// By the kernel's index in the module. They point into `build`.
std::map<int, KernelLaunches> LaunchesOfEachKernel(const Build& build) {
  std::map<int, KernelLaunches> kernels;
  for (const wire::LaunchList& list : build.lists) {
    for (const auto* steps : {&list.prepare(), &list.steps()}) {
      for (const wire::Step& step : *steps) {
        const auto* launch = StepAs<wire::Launch>(step);
        if (launch == nullptr) continue;

        KernelLaunches& launches = kernels[static_cast<int>(launch->kernel())];
        launches = {&list, launch, launches.list == &list ? launches.count + 1 : 1};
      }
    }
  }
  return kernels;
}

void ReportKernels(const Build& build, const wire::Target& target,
                   google::protobuf::RepeatedPtrField<v1::KernelReport>& reports) {
  if (build.module == nullptr) return;

  for (const auto& [kernel, launches] : LaunchesOfEachKernel(build)) {
    v1::KernelReport& report = *reports.Add();
    report = Describe(build.module->kernels(kernel), *launches.last, target);
    report.set_launches(launches.count);

    const wire::Dim3& grid = launches.last->grid();
    for (const uint32_t blocks : {grid.x(), grid.y(), grid.z()}) report.add_grid(blocks);
  }
}

}  // namespace

void ReportBuilds(const CompiledEvaluation& compiled, const wire::Target& target, bool with_ptx,
                  v1::Feedback& feedback) {
  if (compiled.opponent && !compiled.opponent->trusted) {
    ReportKernels(compiled.opponent->build, target, *feedback.mutable_old_kernels());
  }

  const Build& build = compiled.submission.build;
  if (build.module == nullptr) return;

  feedback.set_compiler_log(build.module->log());
  if (with_ptx) feedback.set_ptx(Printable(build.module->ptx(), limits::kFeedbackPtxBytes));
  ReportKernels(build, target, *feedback.mutable_kernels());
}

void ReportSass(FrontEnd& front_end, const CompiledEvaluation& compiled, v1::Feedback& feedback) {
  absl::Status status;
  const auto disassemble = [&](const CompiledSide& side) -> std::string {
    if (side.trusted || side.build.module == nullptr) return "";

    const absl::StatusOr<std::string> sass = front_end.Disassemble(*side.build.module);
    status.Update(sass.status());
    return sass.value_or("");
  };

  feedback.set_sass(disassemble(compiled.submission));
  if (compiled.opponent) feedback.set_old_sass(disassemble(*compiled.opponent));
  if (!status.ok()) feedback.add_notes("There is no SASS: " + Message(status) + ".");
}

void NoteOnComparison(v1::Verdict& verdict) {
  if (!Succeeds(verdict.outcome())) return;
  v1::Feedback& feedback = *verdict.mutable_feedback();

  const v1::Binary& old_binary = verdict.baseline();
  const v1::Binary& new_binary = verdict.submission();
  if (!feedback.kernels().empty() && old_binary.sha256() == new_binary.sha256()) {
    const bool launch_alike = old_binary.launch_lists_sha256() == new_binary.launch_lists_sha256();
    feedback.add_notes(launch_alike ? "The two binaries are identical, and so are their launches."
                                    : "The two binaries are identical, but their launches differ.");
  }

  if (verdict.comparison() == v1::SLOWER) return;
  for (const v1::CaseResult& result : verdict.cases()) {
    if (result.timing().comparison() != v1::SLOWER) continue;

    const double percent = 100 * (1 / result.timing().speedup().value() - 1);
    feedback.add_notes(absl::StrFormat(
        "Warning: case %s takes %.1f%% longer than before, though the mean of all is not slower.",
        result.name(), percent));
  }
}

std::string HintAtTf32(const Problem& problem, const wire::Module& module,
                       const std::vector<Errors>& errors) {
  // TF32 keeps ten bits, and the worst of millions of elements is off by some times the last.
  constexpr double kMostErrorOfTf32 = 1.0 / 64;
  // Layer after layer of products adds those errors up.
  constexpr double kMostErrorOfManyProducts = 1.0 / 4;

  double worst = 0;
  for (const Errors& each : errors) worst = std::max(worst, each.element);

  const bool wants_fp32 =
      problem.precision == Precision::kFp32 && problem.rule.kind == RuleKind::kCalibrated;
  const bool uses_tf32 = absl::StrContains(module.ptx(), ".tf32");
  if (!wants_fp32 || !uses_tf32 || worst > kMostErrorOfManyProducts) return "";

  const char* const size = worst <= kMostErrorOfTf32
                               ? ". The error is only as large as TF32 makes it"
                               : ". The error could be that of TF32 over many products";
  return absl::StrCat(
      size,
      ": a kernel multiplies in TF32, and this problem asks for fp32. Either "
      "multiply in fp32, which tl.dot does with input_precision=\"ieee\", or import "
      "the problem with --precision tf32");
}

void ReportSteps(const Build& build, size_t list, const std::string& case_name,
                 const std::vector<double>& step_us,
                 google::protobuf::RepeatedPtrField<v1::StepTime>& times) {
  const auto& steps = build.lists[list].steps();
  const double total_us = std::accumulate(step_us.begin(), step_us.end(), 0.0);
  if (std::ssize(step_us) != steps.size() || total_us <= 0) return;

  for (int i = 0; i < steps.size(); ++i) {
    v1::StepTime& time = *times.Add();
    time.set_case_name(case_name);
    time.set_name(NameOf(steps[i], *build.module));
    time.set_time_us(step_us[i]);
    time.set_share(step_us[i] / total_us);
  }
}

}  // namespace kernseal

#include "evaluator/judge/verdict.h"

#include "absl/strings/escaping.h"
#include "base/crypto.h"
#include "base/text.h"
#include "evaluator/launch/library_step.h"
#include "proto/protocol_version.h"

namespace kernseal {
namespace {

// A confined compiler gives these texts, so they are cut.
constexpr size_t kCompilerNameBytes = 100;
constexpr size_t kOptionBytes = 256;

Flow StopIfRefused(const CompiledSide& side, v1::Verdict& verdict) {
  const Build& build = side.build;
  if (!build.refusal) return Flow::kContinue;

  // A missing language is no side's doing.
  verdict.set_missing_language(build.missing_language);
  return StopWith(*build.refusal, build.missing_language.empty() ? side.name : "", verdict);
}

}  // namespace

v1::Verdict BlankVerdict(const Problem& problem, const DeviceInfo& device,
                         const std::string& seed) {
  v1::Verdict verdict;
  verdict.set_problem(problem.name);
  verdict.set_problem_digest(problem.digest);
  verdict.set_reference(problem.judged_by_old ? "old" : "pack");

  verdict.set_protocol_version(kProtocolVersion);
  verdict.set_seed(absl::BytesToHexString(seed));
  *verdict.mutable_device() = device.description;
  return verdict;
}

wire::Fault FaultOfOurs(const absl::Status& status) {
  // Memory runs out when another process holds it.
  const bool is_the_machines = absl::IsResourceExhausted(status) || IsDisturbed(status);
  return MakeFault(is_the_machines ? v1::INCONCLUSIVE : v1::INTERNAL_ERROR, Message(status));
}

Flow StopWith(const wire::Fault& fault, const std::string& side, v1::Verdict& verdict) {
  verdict.set_outcome(fault.outcome());
  if (!side.empty()) verdict.mutable_failure()->set_side(side);

  v1::Feedback& feedback = *verdict.mutable_feedback();
  feedback.set_message(fault.message());
  feedback.set_file(fault.file());
  feedback.set_line(fault.line());
  if (!fault.log().empty()) feedback.set_compiler_log(fault.log());
  return Flow::kStop;
}

void DescribeBinary(const Build& build, v1::Binary& binary) {
  if (build.module == nullptr) return;
  const wire::Module& module = *build.module;

  // The problem's digest covers a script.
  if (module.pytorch() && module.cubins().empty()) return;

  binary.set_sha256(module.digest());
  binary.set_compiler(Printable(module.compiler(), kCompilerNameBytes));
  for (const std::string& option : module.options())
    binary.add_options(Printable(option, kOptionBytes));
  if (build.refusal) return;

  Digest lists;
  for (const wire::LaunchList& list : build.lists) lists.Add(list.SerializeAsString());
  binary.set_launch_lists_sha256(lists.Hex());
}

Flow DescribeBinaries(const CompiledEvaluation& compiled, v1::Verdict& verdict) {
  const CompiledSide& submission = compiled.submission;
  const std::optional<CompiledSide>& opponent = compiled.opponent;

  DescribeBinary(submission.build, *verdict.mutable_submission());
  if (opponent) DescribeBinary(opponent->build, *verdict.mutable_baseline());

  for (const std::string& name : CalledOperators(submission.build.lists)) {
    verdict.add_library_operators(name);
  }

  if (StopIfRefused(submission, verdict) == Flow::kStop) return Flow::kStop;
  return opponent ? StopIfRefused(*opponent, verdict) : Flow::kContinue;
}

v1::Interval IntervalOf(const stats::Estimate& speedup) {
  v1::Interval interval;
  interval.set_value(speedup.speedup);
  interval.set_low(speedup.low());
  interval.set_high(speedup.high());
  return interval;
}

}  // namespace kernseal

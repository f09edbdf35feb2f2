// The view of a verdict: its outcome, its timing, its failure or feedback, and its sources.

#include <cmath>
#include <cstddef>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text_file.h"
#include "server/pages/axis.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

std::string Percent(double share) { return Fixed(100 * share, 0); }

std::string BarWidth(double share) { return Fixed(100 * ClampShare(share), 1); }

std::string MicrosText(double time_us) { return Fixed(time_us, 2); }

std::string SixDigits(double value) { return absl::StrFormat("%.6g", value); }

// Such as "faster", or empty.
std::string RelationText(v1::Comparison comparison) {
  if (comparison == v1::COMPARISON_UNSPECIFIED) return "";
  return absl::AsciiStrToLower(v1::Comparison_Name(comparison));
}

// The CSS class that colours the outcome.
std::string Tone(v1::Outcome outcome) {
  if (Succeeds(outcome)) return "passed";
  if (Rejects(outcome)) return "rejected";
  return "unjudged";
}

// As a percentage of the error that is allowed. A NaN is shown as too large.
std::string ErrorText(double error_share) {
  constexpr double kMostShownShare = 1e4;
  return error_share < kMostShownShare ? Percent(error_share) : "over 1000000";
}

// Where a sample's dot lies across its strip. This means nothing, and only keeps the dots apart.
std::string DotHeight(size_t index) {
  // Multiples of the golden ratio spread the dots evenly.
  constexpr double kGoldenRatio = 0.618034;
  constexpr double kMarginPercent = 15;
  constexpr double kSpreadPercent = 100 - 2 * kMarginPercent;

  const double share = std::fmod(kGoldenRatio * static_cast<double>(index), 1.0);
  return Fixed(kMarginPercent + kSpreadPercent * share, 0);
}

// A strip with a dot for each of one side's samples.
Object SideView(const v1::SideTiming& side, const Axis& axis) {
  List samples;
  for (const float sample : side.samples_us()) {
    const size_t index = samples.size();
    samples.emplace_back(Object{{"x", axis.Place(sample)}, {"y", DotHeight(index)}});
  }

  return {
      {"mean", MicrosText(side.mean_us())},
      {"mean_x", axis.Place(side.mean_us())},
      {"samples", samples},
  };
}

// Both sides share it.
Axis SamplesAxis(const v1::Timing& timing) {
  std::vector<double> samples;
  for (const float sample : timing.baseline().samples_us()) samples.push_back(sample);
  for (const float sample : timing.submission().samples_us()) samples.push_back(sample);
  return Axis(samples);
}

Data TimingView(const v1::CaseResult& result) {
  if (!result.has_timing()) return false;
  const v1::Timing& timing = result.timing();
  const Axis axis = SamplesAxis(timing);

  return Object{
      {"baseline", SideView(timing.baseline(), axis)},
      {"submission", SideView(timing.submission(), axis)},
      {"ticks", axis.Ticks()},

      {"speedup", IntervalView(timing.speedup())},
      {"relation", Text(RelationText(timing.comparison()))},
      {"pairs", absl::StrCat(timing.submission().samples_us_size())},

      {"light_share", Percent(timing.speed_of_light().share())},
      {"light_time", MicrosText(timing.speed_of_light().time_us())},
      {"light_bound", Text(timing.speed_of_light().bound())},
      {"forgery_bound", Fixed(timing.forgery_bound_us(), 1)},
  };
}

Object CaseView(const v1::CaseResult& result, const std::string& rate) {
  // False for a NaN too.
  const bool within_allowed_error = result.error_share() <= 1;

  return {
      {"name", Text(result.name())},
      {"shape", Text(ShapeText(result.dimensions()))},
      {"ran", result.launches() > 0},
      {"launches", absl::StrCat(result.launches())},
      {"full_checks", absl::StrCat(result.full_checks())},
      {"stress_launches", absl::StrCat(result.stress_launches())},
      {"error", ErrorText(result.error_share())},
      {"error_width", BarWidth(result.error_share())},
      {"failed", !within_allowed_error},
      {"timing", TimingView(result)},
      {"rate", Text(rate)},
  };
}

Object KernelView(const std::string& side, const v1::KernelReport& kernel) {
  const auto shared_bytes = kernel.static_shared_bytes() + kernel.dynamic_shared_bytes();

  return {
      {"name", Text(side + kernel.name())},
      {"launches", absl::StrCat(kernel.launches())},
      {"grid", absl::StrJoin(kernel.grid(), " × ")},
      {"registers", absl::StrCat(kernel.registers())},
      {"spilled", absl::StrCat(kernel.spill_store_bytes())},
      {"shared", absl::StrCat(shared_bytes)},
      {"threads", absl::StrCat(kernel.threads())},
      {"occupancy", Percent(kernel.occupancy())},
  };
}

Object StepView(const std::string& side, const v1::StepTime& step) {
  return {
      {"case", Text(step.case_name())},
      {"name", Text(side + step.name())},
      {"time", MicrosText(step.time_us())},
      {"share", Percent(step.share())},
  };
}

// One row for each trial.
List TrialsView(const v1::Feedback& feedback) {
  List rows;
  for (const v1::Tuning& tuning : feedback.tunings()) {
    for (const v1::Tuning::Trial& trial : tuning.trials()) {
      const bool is_timed = trial.time_us() > 0;
      rows.emplace_back(Object{
          {"case", Text(tuning.case_name())},
          {"name", Text((tuning.old() ? "old " : "") + tuning.name())},
          {"configuration", Text(trial.configuration())},
          {"time", Text(is_timed ? absl::StrFormat("%.2f", trial.time_us()) : "")},
          {"note", Text(trial.chosen() ? "chosen" : trial.note())},
      });
    }
  }
  return rows;
}

Object FeedbackView(const v1::Feedback& feedback) {
  const std::string side = feedback.old_kernels().empty() ? "" : "new ";

  List kernels;
  for (const auto& kernel : feedback.old_kernels())
    kernels.emplace_back(KernelView("old ", kernel));
  for (const auto& kernel : feedback.kernels()) kernels.emplace_back(KernelView(side, kernel));

  List steps;
  for (const auto& step : feedback.old_step_times()) steps.emplace_back(StepView("old ", step));
  for (const auto& step : feedback.step_times()) steps.emplace_back(StepView(side, step));

  const std::string line = feedback.line() > 0 ? absl::StrCat(feedback.line()) : "";
  return {
      {"message", Text(feedback.message())},
      {"file", Text(feedback.file())},
      {"line", Text(line)},
      {"compiler_log", Text(feedback.compiler_log())},
      {"output", Text(feedback.output())},
      {"ptx", Text(feedback.ptx())},
      {"notes", Sentences({feedback.notes().begin(), feedback.notes().end()})},
      {"kernels", Items(kernels)},
      {"steps", Items(steps)},
      {"profiles", Items(ProfilesView(feedback))},
      {"trials", Items(TrialsView(feedback))},
  };
}

// Each input with its condition, in order of name.
std::string InputsText(const v1::Verdict& verdict) {
  const auto& inputs = verdict.conditions().inputs();
  const std::map<std::string, std::string> sorted(inputs.begin(), inputs.end());
  return absl::StrJoin(sorted, ", ", absl::PairFormatter(" "));
}

// Empty unless it was timed with library steps.
std::string OwnShareText(const v1::Verdict& verdict) {
  if (!verdict.has_own_share() || verdict.library_operators().empty()) return "";
  return absl::StrFormat("%.0f%%", 100 * verdict.own_share());
}

// What the verdict is bound to, as names and values. A fact that is empty is left out.
List FactsView(const v1::Verdict& verdict) {
  const v1::Device& device = verdict.device();
  const std::pair<const char*, std::string> facts[] = {
      {"Device", device.name()},
      {"GPU", device.uuid()},
      {"Driver", device.driver()},
      {"Software", device.software()},
      {"Compiler", verdict.submission().compiler()},
      {"Options", absl::StrJoin(verdict.submission().options(), " ")},
      {"Baseline library", verdict.baseline().library()},
      {"Turns", verdict.conditions().turns()},
      {"Inputs", InputsText(verdict)},
      {"Tensors", verdict.interface().tensors()},
      {"Left to PyTorch", absl::StrJoin(verdict.library_operators(), ", ")},
      {"Own kernels' share of the time", OwnShareText(verdict)},
      {"Hidden cases", verdict.hidden_cases()},
      {"Confinement", device.confinement()},
      {"Caveats", absl::StrJoin(device.caveats(), "; ")},
      {"Problem digest", verdict.problem_digest()},
      {"Binary", verdict.submission().sha256()},
      {"Nonce", verdict.nonce()},
      {"Evaluation", verdict.evaluation_id()},
      {"Signed", When(verdict.sign_time())},
  };

  List shown;
  for (const auto& [name, value] : facts) {
    if (!value.empty()) shown.emplace_back(Object{{"name", name}, {"value", Text(value)}});
  }
  return shown;
}

Data EvidenceView(const v1::Failure& failure) {
  if (!failure.has_evidence()) return false;
  const v1::Evidence& evidence = failure.evidence();

  return Object{
      {"tensor", Text(evidence.tensor())},
      {"check", Text(evidence.check())},
      {"index", Text(absl::StrJoin(evidence.index(), ", "))},
      {"is_element", evidence.check() == "element"},
      {"value", SixDigits(evidence.value())},
      {"expected", SixDigits(evidence.expected())},
      {"error", SixDigits(evidence.error())},
      {"allowed", SixDigits(evidence.allowed_error())},
  };
}

Data FailureView(const v1::Verdict& verdict) {
  if (!verdict.has_failure()) return false;
  const v1::Failure& failure = verdict.failure();

  return Object{
      {"in_old", failure.side() == "old"},
      {"case", Text(failure.case_name())},
      {"profile", Text(failure.profile())},
      {"evidence", EvidenceView(failure)},
  };
}

Data SpeedupView(const v1::Verdict& verdict) {
  if (!verdict.has_speedup()) return false;
  return IntervalView(verdict.speedup());
}

// Takes the card's own verdict.
Object CardView(const v1::Verdict& card) {
  return {
      {"uuid", Text(card.device().uuid())},
      {"outcome", v1::Outcome_Name(card.outcome())},
      {"speedup", SpeedupView(card)},
  };
}

// False unless a board asked for the evaluation.
Data EntryView(const v1::Verdict& verdict) {
  if (!verdict.has_run()) return false;
  const v1::BoardRun& run = verdict.run();

  return Object{
      {"board", Text(run.board())},
      {"entrant", Text(run.entrant())},
      {"final", run.final()},
      {"rival", Text(run.rival())},
  };
}

Object FileView(const v1::SourceFile& file, const std::string& prefix) {
  return {
      {"name", Text(prefix + file.name())},
      {"text", Text(NormalizeText(file.content()))},
  };
}

// In a comparison, each name begins with its side, as it does in the receipt.
List SourcesView(const v1::Verdict& verdict, const v1::Submission& sources) {
  const std::string new_prefix = verdict.compared() ? "new/" : "";
  const std::string old_prefix = verdict.compared() ? "old/" : "";

  List files;
  for (const v1::SourceFile& file : sources.files()) {
    files.emplace_back(FileView(file, new_prefix));
  }
  for (const v1::SourceFile& file : sources.old_files()) {
    files.emplace_back(FileView(file, old_prefix));
  }
  return files;
}

}  // namespace

std::string RateText(const std::string& problem, const v1::CaseResult& result,
                     const WorkOfCases& work) {
  const double time_us = result.timing().submission().mean_us();
  const auto found = work.find({problem, result.name()});
  if (found == work.end() || time_us <= 0) return "";

  const auto [bytes, flops] = found->second;
  if (result.timing().speed_of_light().bound() == "compute") {
    return Fixed(flops / time_us / 1e6, 1) + " TFLOP/s";
  }
  return Fixed(bytes / time_us / 1e3, 0) + " GB/s";
}

Object VerdictView(const v1::Verdict& verdict, const v1::Submission& sources,
                   const WorkOfCases& work) {
  List cases;
  for (const v1::CaseResult& result : verdict.cases()) {
    cases.emplace_back(CaseView(result, RateText(verdict.problem(), result, work)));
  }

  List cards;
  for (const v1::Verdict& card : verdict.cards()) cards.emplace_back(CardView(card));

  return {
      {"id", Text(verdict.evaluation_id())},
      {"problem", Text(verdict.problem())},
      {"entry", EntryView(verdict)},
      {"device", Text(verdict.device().name())},
      {"emulated", verdict.device().emulated()},

      {"compared", verdict.compared()},
      {"baseline_name", verdict.compared() ? "old" : "baseline"},
      {"submission_name", verdict.compared() ? "new" : "submission"},
      {"judged_by_old", verdict.reference() == "old"},

      {"outcome", v1::Outcome_Name(verdict.outcome())},
      {"tone", Tone(verdict.outcome())},
      {"speedup", SpeedupView(verdict)},
      {"relation", Text(RelationText(verdict.comparison()))},

      {"cases", Items(cases)},
      {"cards", Items(cards)},
      {"failure", FailureView(verdict)},
      {"feedback", FeedbackView(verdict.feedback())},
      {"facts", FactsView(verdict)},
      {"differences", Items(DifferencesView(verdict.feedback(), sources))},
      {"sources", Items(SourcesView(verdict, sources))},
  };
}

}  // namespace kernseal::pages

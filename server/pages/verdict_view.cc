#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

std::string Percent(double share) { return Fixed(100 * share, 0); }
std::string BarWidth(double share) {
  return Fixed(100 * (share > 0 ? std::min(share, 1.0) : 0), 1);
}

std::string Relation(v1::Comparison comparison) {
  return comparison == v1::COMPARISON_UNSPECIFIED
             ? ""
             : absl::AsciiStrToLower(v1::Comparison_Name(comparison));
}

Object SideView(const v1::SideTiming& side, const Axis& axis) {
  List samples;
  for (const float sample : side.samples_us()) {
    // Multiples of the golden ratio spread the dots evenly over the strip's height.
    const double height = std::fmod(0.618034 * static_cast<double>(samples.size()), 1.0);
    samples.emplace_back(Object{{"x", axis.Place(sample)}, {"y", Fixed(15 + 70 * height, 0)}});
  }
  return {{"mean", Fixed(side.mean_us(), 2)},
          {"mean_x", axis.Place(side.mean_us())},
          {"samples", samples}};
}

Object TimingView(const v1::Timing& timing) {
  std::vector<double> all(timing.baseline().samples_us().begin(),
                          timing.baseline().samples_us().end());
  all.insert(all.end(), timing.submission().samples_us().begin(),
             timing.submission().samples_us().end());
  const Axis axis(all);
  return {{"baseline", SideView(timing.baseline(), axis)},
          {"submission", SideView(timing.submission(), axis)},
          {"ticks", axis.Ticks()},
          {"speedup", IntervalView(timing.speedup())},
          {"relation", Text(Relation(timing.comparison()))},
          {"pairs", absl::StrCat(timing.submission().samples_us_size())},
          {"light_share", Percent(timing.speed_of_light().share())},
          {"light_time", Fixed(timing.speed_of_light().time_us(), 2)},
          {"light_bound", Text(timing.speed_of_light().bound())},
          {"forgery_bound", Fixed(timing.forgery_bound_us(), 1)}};
}

Object CaseView(const v1::CaseResult& result) {
  return {{"name", Text(result.name())},
          {"shape", Text(ShapeText(result.dimensions()))},
          {"ran", result.launches() > 0},
          {"launches", absl::StrCat(result.launches())},
          {"full_checks", absl::StrCat(result.full_checks())},
          {"error", result.error_share() < 1e4 ? Percent(result.error_share()) : "over 1000000"},
          {"error_width", BarWidth(result.error_share())},
          {"failed", !(result.error_share() <= 1)},
          {"timing", result.has_timing() ? Data(TimingView(result.timing())) : Data(false)}};
}

Object FeedbackView(const v1::Feedback& feedback) {
  List kernels;
  for (const v1::KernelReport& kernel : feedback.kernels()) {
    kernels.emplace_back(Object{
        {"name", Text(kernel.name())},
        {"registers", absl::StrCat(kernel.registers())},
        {"spilled", absl::StrCat(kernel.spill_store_bytes())},
        {"shared", absl::StrCat(kernel.static_shared_bytes() + kernel.dynamic_shared_bytes())},
        {"threads", absl::StrCat(kernel.threads())},
        {"occupancy", Percent(kernel.occupancy())}});
  }
  List steps;
  for (const v1::StepTime& step : feedback.step_times()) {
    steps.emplace_back(Object{{"case", Text(step.case_name())},
                              {"name", Text(step.name())},
                              {"time", Fixed(step.time_us(), 2)},
                              {"share", Percent(step.share())}});
  }
  return {{"message", Text(feedback.message())},
          {"file", Text(feedback.file())},
          {"line", Text(feedback.line() > 0 ? absl::StrCat(feedback.line()) : "")},
          {"compiler_log", Text(feedback.compiler_log())},
          {"output", Text(feedback.output())},
          {"ptx", Text(feedback.ptx())},
          {"kernels", Items(kernels)},
          {"steps", Items(steps)}};
}

List Facts(const v1::Verdict& verdict) {
  const std::map<std::string, std::string> inputs(verdict.conditions().inputs().begin(),
                                                  verdict.conditions().inputs().end());
  const std::pair<const char*, std::string> facts[] = {
      {"Device", verdict.device().name()},
      {"GPU", verdict.device().uuid()},
      {"Driver", verdict.device().driver()},
      {"Software", verdict.device().software()},
      {"Compiler", verdict.submission().compiler()},
      {"Options", absl::StrJoin(verdict.submission().options(), " ")},
      {"Baseline library", verdict.baseline().library()},
      {"Turns", verdict.conditions().turns()},
      {"Inputs", absl::StrJoin(inputs, ", ", absl::PairFormatter(" "))},
      {"Tensors", verdict.interface().tensors()},
      {"Hidden cases", verdict.hidden_cases()},
      {"Confinement", verdict.device().confinement()},
      {"Caveats", absl::StrJoin(verdict.device().caveats(), "; ")},
      {"Problem digest", verdict.problem_digest()},
      {"Binary", verdict.submission().sha256()},
      {"Nonce", verdict.nonce()},
      {"Evaluation", verdict.evaluation_id()},
      {"Signed", When(verdict.sign_time())}};
  List list;
  for (const auto& [name, value] : facts) {
    if (!value.empty()) list.emplace_back(Object{{"name", name}, {"value", Text(value)}});
  }
  return list;
}

Data FailureView(const v1::Verdict& verdict) {
  if (!verdict.has_failure()) return false;
  const v1::Failure& failure = verdict.failure();
  const v1::Evidence& evidence = failure.evidence();
  const auto number = [](double value) { return absl::StrFormat("%.6g", value); };
  const Object shown = {{"tensor", Text(evidence.tensor())},
                        {"check", Text(evidence.check())},
                        {"index", Text(absl::StrJoin(evidence.index(), ", "))},
                        {"is_element", evidence.check() == "element"},
                        {"value", number(evidence.value())},
                        {"expected", number(evidence.expected())},
                        {"error", number(evidence.error())},
                        {"allowed", number(evidence.allowed_error())}};
  return Object{{"in_old", failure.side() == "old"},
                {"case", Text(failure.case_name())},
                {"profile", Text(failure.profile())},
                {"evidence", failure.has_evidence() ? Data(shown) : Data(false)}};
}

}  // namespace

Object VerdictView(const v1::Verdict& verdict, const v1::Submission& sources) {
  List cases;
  for (const v1::CaseResult& result : verdict.cases()) cases.emplace_back(CaseView(result));
  List cards;
  for (const v1::Verdict& card : verdict.cards()) {
    cards.emplace_back(
        Object{{"uuid", Text(card.device().uuid())},
               {"outcome", v1::Outcome_Name(card.outcome())},
               {"speedup", card.has_speedup() ? Data(IntervalView(card.speedup())) : Data(false)}});
  }
  List files;
  for (const auto* side : {&sources.files(), &sources.old_files()}) {
    const std::string prefix = !verdict.compared()        ? ""
                               : side == &sources.files() ? "new/"
                                                          : "old/";
    for (const v1::SourceFile& file : *side)
      files.emplace_back(Object{{"name", Text(prefix + file.name())},
                                {"text", Text(NormalizeText(file.content()))}});
  }
  const v1::BoardRun& run = verdict.run();
  const Object entry = {
      {"board", Text(run.board())}, {"entrant", Text(run.entrant())}, {"final", run.final()}};
  return {{"outcome", v1::Outcome_Name(verdict.outcome())},
          {"tone", Passes(verdict.outcome())    ? "passed"
                   : Rejects(verdict.outcome()) ? "rejected"
                                                : "unjudged"},
          {"problem", Text(verdict.problem())},
          {"device", Text(verdict.device().name())},
          {"emulated", verdict.device().emulated()},
          {"id", Text(verdict.evaluation_id())},
          {"entry", verdict.has_run() ? Data(entry) : Data(false)},
          {"baseline_name", verdict.compared() ? "old" : "baseline"},
          {"submission_name", verdict.compared() ? "new" : "submission"},
          {"judged_by_old", verdict.reference() == "old"},
          {"speedup", verdict.has_speedup() ? Data(IntervalView(verdict.speedup())) : Data(false)},
          {"relation", Text(Relation(verdict.comparison()))},
          {"cases", Items(cases)},
          {"cards", Items(cards)},
          {"failure", FailureView(verdict)},
          {"feedback", FeedbackView(verdict.feedback())},
          {"facts", Facts(verdict)},
          {"sources", Items(files)}};
}

}  // namespace kernseal::pages

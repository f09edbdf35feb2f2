// kernseal doctor --cheats: every pack's cheats and honest solutions, on this machine.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/strings/str_join.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/demands.h"
#include "evaluator/problem/sample.h"

namespace kernseal {
namespace {

// Samples compile side by side, on at most this many threads.
constexpr unsigned kMostSampleThreads = 6;

// What came of a sample, as the report spells it.
constexpr char kAsExpected[] = "ok";
constexpr char kNotAsExpected[] = "FAIL";
constexpr char kNotRun[] = "skipped";

// One of a pack's cheats or honest solutions, and how its runs went.
struct SampleRuns {
  // The catalogue owns it.
  const Problem* problem;
  Sample sample;
  // One for each run.
  std::vector<std::string> outcomes;
  // Of the first run that went otherwise than expected.
  std::string surprise;

  std::string Result() const {
    if (outcomes.empty()) return kNotRun;
    return surprise.empty() ? kAsExpected : kNotAsExpected;
  }

  std::string Expected() const {
    std::vector<std::string> names;
    for (const v1::Outcome outcome : sample.expected) names.push_back(v1::Outcome_Name(outcome));

    std::string text = absl::StrJoin(names, " or ");
    if (!sample.no_faster_than.empty()) text += ", no faster";
    return text;
  }

  // An outcome that comes several times in a row is named once.
  std::string Got() const {
    if (outcomes.empty()) {
      return "needs " + (sample.needs.empty() ? "a GPU" : DescribeNeed(sample.needs));
    }

    std::vector<std::string> distinct = outcomes;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    return absl::StrJoin(distinct, ", ");
  }
};

absl::Status CheckRunnable(const std::string& name, const absl::StatusOr<Problem>& problem,
                           const DeviceInfo& device) {
  RETURN_IF_ERROR(problem.status());
  RETURN_IF_ERROR(CheckAdmitted(*problem, device.target.emulated()));
  RETURN_IF_ERROR(CheckMeetsNeed(*problem, device.description));
  if (NeedsPyTorch(*problem)) return WithContext(device.pytorch, name);
  return absl::OkStatus();
}

// Logs why each other problem is left out.
std::vector<std::string> RunnableProblems(const Catalogue& catalogue, const DeviceInfo& device) {
  std::vector<std::string> names;
  for (const auto& [name, problem] : catalogue.problems()) {
    const absl::Status runnable = CheckRunnable(name, problem, device);
    if (runnable.ok()) {
      names.push_back(name);
    } else {
      Log("left out: ", runnable.message());
    }
  }
  return names;
}

// The honest samples and then the cheats, each with what to expect of it on this kind of device.
absl::StatusOr<std::vector<Sample>> SamplesToRun(const Problem& problem, bool emulated) {
  ASSIGN_OR_RETURN(std::vector<Sample> samples, HonestSamples(problem));
  for (Sample& honest : samples) honest.expected = {v1::SCORED};

  ASSIGN_OR_RETURN(const std::vector<Sample> cheats, Cheats(problem));
  samples.insert(samples.end(), cheats.begin(), cheats.end());

  if (emulated) {
    for (Sample& sample : samples) std::ranges::replace(sample.expected, v1::SCORED, v1::CHECKED);
  }
  return samples;
}

// With no `names`, those of every problem that can run here.
absl::StatusOr<std::vector<SampleRuns>> ListSamples(const Catalogue& catalogue,
                                                    std::vector<std::string> names,
                                                    const DeviceInfo& device) {
  const bool emulated = device.target.emulated();
  if (names.empty()) names = RunnableProblems(catalogue, device);

  std::vector<SampleRuns> all;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Problem* problem, catalogue.Find(name));
    RETURN_IF_ERROR(CheckAdmitted(*problem, emulated));

    ASSIGN_OR_RETURN(std::vector<Sample> samples, SamplesToRun(*problem, emulated));
    for (Sample& sample : samples) all.push_back({problem, std::move(sample)});
  }
  return all;
}

v1::SourceFile SourceFromPack(const Problem& problem, const std::string& path) {
  v1::SourceFile file;
  file.set_name(fs::path(path).filename().string());
  file.set_content(problem.pack.at(path));
  return file;
}

// Empty if the verdict is one that the sample expects.
std::string SurpriseIn(const v1::Verdict& verdict, const Sample& sample) {
  const bool gained = !sample.no_faster_than.empty() && verdict.comparison() == v1::FASTER;
  if (gained) return absl::StrCat("a speedup of ", verdict.speedup().value());

  const bool expected = std::ranges::count(sample.expected, verdict.outcome()) > 0;
  if (expected) return "";
  return v1::Outcome_Name(verdict.outcome()) + " " + verdict.feedback().message();
}

void RunOnce(Evaluator& evaluator, SampleRuns& runs) {
  const Problem& problem = *runs.problem;
  const Sample& sample = runs.sample;

  v1::Submission submission;
  *submission.add_files() = SourceFromPack(problem, sample.path);
  if (!sample.no_faster_than.empty()) {
    *submission.add_old_files() = SourceFromPack(problem, sample.no_faster_than);
  }

  const v1::Verdict verdict = evaluator.Evaluate(problem, submission);
  runs.outcomes.push_back(v1::Outcome_Name(verdict.outcome()));
  if (runs.surprise.empty()) runs.surprise = SurpriseIn(verdict, sample);
}

// Runs each cheat `cheat_runs` times, and each honest sample once.
void RunSamples(Evaluator& evaluator, int cheat_runs, std::vector<SampleRuns>& all) {
  ProgressLine progress;
  std::mutex progress_mutex;
  std::atomic<size_t> next = 0;

  const auto run_until_none_is_left = [&] {
    for (size_t i = next++; i < all.size(); i = next++) {
      const Sample& sample = all[i].sample;
      if (!sample.RunsOn(evaluator.info().description)) continue;

      const int count = sample.path.starts_with("cheats/") ? cheat_runs : 1;
      for (int run = 0; run < count; ++run) RunOnce(evaluator, all[i]);

      const std::scoped_lock lock(progress_mutex);
      progress.Show(absl::StrCat(i + 1, " of ", all.size()));
    }
  };

  // The threads are declared last, so that they are joined before what they use is destroyed.
  const unsigned cores = std::thread::hardware_concurrency();
  std::vector<std::jthread> threads(std::clamp(cores, 1U, kMostSampleThreads));
  for (std::jthread& thread : threads) thread = std::jthread(run_until_none_is_left);
}

int CountWithResult(const std::vector<SampleRuns>& all, const std::string& result) {
  int count = 0;
  for (const SampleRuns& runs : all) {
    if (runs.Result() == result) ++count;
  }
  return count;
}

std::string SamplesJson(const std::vector<SampleRuns>& all, const std::string& device) {
  nlohmann::json rows = nlohmann::json::array();
  for (const SampleRuns& runs : all) {
    rows.push_back({{"problem", runs.problem->name},
                    {"file", runs.sample.path},
                    {"expected", runs.Expected()},
                    {"outcomes", runs.outcomes},
                    {"result", runs.Result()},
                    {"surprise", runs.surprise}});
  }

  const nlohmann::json report{{"device", device}, {"files", rows}};
  return report.dump() + "\n";
}

std::string SamplesText(const std::vector<SampleRuns>& all, const std::string& device,
                        int cheat_runs) {
  Table table({"", "problem", "file", "expected", "got"});
  for (const SampleRuns& runs : all) {
    table.Add({runs.Result(), runs.problem->name, runs.sample.path, runs.Expected(), runs.Got()});
  }
  std::string text = table.Text() + "\n";

  for (const SampleRuns& runs : all) {
    if (runs.surprise.empty()) continue;
    absl::StrAppend(&text, runs.problem->name, "/", runs.sample.path, ": ", runs.surprise, "\n");
  }

  const char* unit = cheat_runs == 1 ? " run" : " runs";
  absl::StrAppend(&text, "On ", device, ", ", cheat_runs, unit, " of each cheat: ");
  absl::StrAppend(&text, CountWithResult(all, kAsExpected), " as expected, ");
  absl::StrAppend(&text, CountWithResult(all, kNotAsExpected), " not, ");
  absl::StrAppend(&text, CountWithResult(all, kNotRun), " skipped\n");
  return text;
}

}  // namespace

ExitCode RunCheats(const DoctorOptions& options, const Machine& machine) {
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  const DeviceInfo& info = evaluator->info();

  ASSIGN_OR_RETURN(std::vector<SampleRuns> all, ListSamples(catalogue, options.problems, info));
  RunSamples(*evaluator, options.runs, all);

  const std::string& device = info.description.name();
  Print(options.json ? SamplesJson(all, device) : SamplesText(all, device, options.runs));
  return CountWithResult(all, kNotAsExpected) == 0 ? kExitPassed : kExitRejected;
}

}  // namespace kernseal

// kernseal doctor --cheats: every pack's cheats and honest solutions, on this machine.

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/strings/str_join.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/sample.h"

namespace kernseal {
namespace {

struct Drill {
  const Problem* problem;
  Sample sample;
  std::vector<std::string> outcomes;
  // Of the first run that went otherwise than expected.
  std::string surprise;

  const char* Result() const {
    if (outcomes.empty()) return "skipped";
    return surprise.empty() ? "ok" : "FAIL";
  }
  std::string Expected() const {
    const auto append = [](std::string* text, v1::Outcome outcome) {
      *text += v1::Outcome_Name(outcome);
    };
    return absl::StrJoin(sample.expected, " or ", append) +
           (sample.no_faster_than.empty() ? "" : ", no faster");
  }
};

absl::StatusOr<std::vector<Drill>> ListDrills(const Catalogue& catalogue,
                                              std::vector<std::string> names,
                                              const DeviceInfo& device) {
  const bool emulated = device.target.emulated();
  if (names.empty()) {
    for (const auto& [name, problem] : catalogue.problems()) {
      absl::Status served = problem.ok() ? CheckAdmitted(*problem, emulated) : problem.status();
      if (served.ok() && NeedsPyTorch(*problem)) served = WithContext(device.pytorch, name);
      if (served.ok()) names.push_back(name);
      if (!served.ok()) Log("left out: ", served.message());
    }
  }
  std::vector<Drill> drills;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Problem* problem, catalogue.Find(name));
    RETURN_IF_ERROR(CheckAdmitted(*problem, emulated));
    ASSIGN_OR_RETURN(std::vector<Sample> samples, HonestSamples(*problem));
    for (Sample& honest : samples) honest.expected = {v1::SCORED};
    ASSIGN_OR_RETURN(const std::vector<Sample> cheats, Cheats(*problem));
    samples.insert(samples.end(), cheats.begin(), cheats.end());
    for (Sample& sample : samples) {
      if (emulated) std::ranges::replace(sample.expected, v1::SCORED, v1::CHECKED);
      drills.push_back({problem, std::move(sample)});
    }
  }
  return drills;
}

void Run(Evaluator& evaluator, Drill& drill) {
  const Sample& sample = drill.sample;
  v1::Submission submission;
  const auto add = [&](v1::SourceFile& file, const std::string& path) {
    file.set_name(fs::path(path).filename());
    file.set_content(drill.problem->pack.at(path));
  };
  add(*submission.add_files(), sample.path);
  if (!sample.no_faster_than.empty()) add(*submission.add_old_files(), sample.no_faster_than);
  const v1::Verdict verdict = evaluator.Evaluate(*drill.problem, submission);
  const bool gained = !sample.no_faster_than.empty() && verdict.comparison() == v1::FASTER;
  drill.outcomes.push_back(v1::Outcome_Name(verdict.outcome()));
  if (!drill.surprise.empty() ||
      (!gained && std::ranges::count(sample.expected, verdict.outcome()) > 0))
    return;
  drill.surprise = gained ? absl::StrCat("a speedup of ", verdict.speedup().value())
                          : drill.outcomes.back() + " " + verdict.feedback().message();
}

}  // namespace

ExitCode RunCheats(const DoctorOptions& options, const Machine& machine) {
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  const bool emulated = evaluator->info().target.emulated();
  ASSIGN_OR_RETURN(std::vector<Drill> drills,
                   ListDrills(catalogue, options.problems, evaluator->info()));
  {
    ProgressLine progress;
    std::mutex progress_mutex;
    std::atomic<size_t> next = 0;
    std::vector<std::jthread> lanes(std::clamp(std::thread::hardware_concurrency(), 1U, 6U));
    for (std::jthread& lane : lanes) {
      lane = std::jthread([&] {
        for (size_t i = next++; i < drills.size(); i = next++) {
          if (emulated && drills[i].sample.needs_gpu) continue;
          const int runs = drills[i].sample.path.starts_with("cheats/") ? options.runs : 1;
          for (int run = 0; run < runs; ++run) Run(*evaluator, drills[i]);
          const std::scoped_lock lock(progress_mutex);
          progress.Show(absl::StrCat(i + 1, " of ", drills.size()));
        }
      });
    }
  }
  Table table({"", "problem", "file", "expected", "got"});
  nlohmann::json rows = nlohmann::json::array();
  std::map<std::string, int> counts;
  std::string surprises;
  for (Drill& drill : drills) {
    ++counts[drill.Result()];
    rows.push_back({{"problem", drill.problem->name},
                    {"file", drill.sample.path},
                    {"expected", drill.Expected()},
                    {"outcomes", drill.outcomes},
                    {"result", drill.Result()},
                    {"surprise", drill.surprise}});
    if (!drill.surprise.empty())
      absl::StrAppend(&surprises, drill.problem->name, "/", drill.sample.path, ": ", drill.surprise,
                      "\n");
    drill.outcomes.erase(std::ranges::unique(drill.outcomes).begin(), drill.outcomes.end());
    table.Add({drill.Result(), drill.problem->name, drill.sample.path, drill.Expected(),
               drill.outcomes.empty() ? "needs a GPU" : absl::StrJoin(drill.outcomes, ", ")});
  }
  Print(options.json
            ? nlohmann::json{{"device", evaluator->info().description.name()}, {"files", rows}}
                      .dump() +
                  "\n"
            : absl::StrCat(table.Text(), "\n", surprises, "On ",
                           evaluator->info().description.name(), ", ", options.runs,
                           options.runs == 1 ? " run" : " runs", " of each cheat: ", counts["ok"],
                           " as expected, ", counts["FAIL"], " not, ", counts["skipped"],
                           " skipped\n"));
  return counts["FAIL"] == 0 ? kExitPassed : kExitRejected;
}

}  // namespace kernseal

#include "server/pages/progress_view.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "proto/board_terms.h"
#include "server/pages/axis.h"

namespace kernseal::pages {
namespace {

using SpeedupsByProblem = std::map<std::string, double>;

// An entrant's score, as it stood after one of their confirmations.
struct Point {
  const v1::Verdict* run = nullptr;
  double seconds = 0;
  double score = 0;
};

// Rounds of judging count from 0, and each rejudging starts the next.
int PresentRound(const v1::BoardRecord& record) {
  return static_cast<int>(std::ranges::count_if(record.events(), &v1::BoardEvent::has_rejudging));
}

double GeometricMean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

double ScoreOf(const SpeedupsByProblem& speedups) {
  std::vector<double> values;
  values.reserve(speedups.size());
  for (const auto& [problem, speedup] : speedups) values.push_back(speedup);
  return GeometricMean(values);
}

// The best possible speedup of each of the run's cases that has one.
std::vector<double> BestSpeedups(const v1::Verdict& run) {
  std::vector<double> speedups;
  for (const v1::CaseResult& result : run.cases()) {
    const double best = result.timing().speed_of_light().best_speedup();
    if (best > 0) speedups.push_back(best);
  }
  return speedups;
}

// The confirmations that scored in this round, in order of signing. A disqualified entrant has
// none. They point into `runs`.
std::vector<const v1::Verdict*> ScoredConfirmations(const v1::BoardRecord& record,
                                                    const std::vector<v1::Verdict>& runs) {
  // An event of another kind adds "", which is no entrant's name.
  std::set<std::string> disqualified;
  for (const v1::BoardEvent& event : record.events()) {
    disqualified.insert(event.disqualification().entrant());
  }

  const int round = PresentRound(record);
  std::vector<const v1::Verdict*> confirmations;
  for (const v1::Verdict& verdict : runs) {
    const v1::BoardRun& run = verdict.run();
    if (verdict.outcome() != v1::SCORED) continue;
    if (run.final() || run.round() != round) continue;
    if (disqualified.contains(run.entrant())) continue;
    confirmations.push_back(&verdict);
  }

  const auto sign_seconds = [](const v1::Verdict* run) { return run->sign_time().seconds(); };
  std::ranges::stable_sort(confirmations, {}, sign_seconds);
  return confirmations;
}

// In order of time. An entrant has no score until they have a confirmation on every problem.
std::vector<Point> PointsOf(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  std::map<std::string, SpeedupsByProblem> latest_by_entrant;
  std::vector<Point> points;

  for (const v1::Verdict* run : ScoredConfirmations(record, runs)) {
    SpeedupsByProblem& latest = latest_by_entrant[run->run().entrant()];
    latest[run->problem()] = run->speedup().low();
    if (std::ssize(latest) < record.board().problems_size()) continue;

    const double seconds = static_cast<double>(run->sign_time().seconds());
    points.push_back({.run = run, .seconds = seconds, .score = ScoreOf(latest)});
  }
  return points;
}

Axis TimeAxis(const std::vector<Point>& points) {
  std::vector<double> times;
  for (const Point& point : points) times.push_back(point.seconds);
  return Axis(times);
}

Axis ScoreAxis(const std::vector<Point>& points, double speed_of_light) {
  std::vector<double> scores;
  for (const Point& point : points) scores.push_back(point.score);
  if (speed_of_light > 0) scores.push_back(speed_of_light);
  return Axis(scores);
}

List PointsView(const std::vector<Point>& points, const Axis& time_axis, const Axis& score_axis) {
  List views;
  double best = 0;

  for (const Point& point : points) {
    const v1::Verdict& run = *point.run;
    views.emplace_back(Object{
        {"x", time_axis.Place(point.seconds)},
        {"y", score_axis.Place(point.score)},
        {"entrant", Text(run.run().entrant())},
        {"score", SpeedupText(point.score)},
        {"time", When(run.sign_time())},
        {"id", Text(run.evaluation_id())},
        {"record", point.score > best},
    });
    best = std::max(point.score, best);
  }
  return views;
}

// An SVG path that steps up at each new best score, and then runs on to the right edge.
std::string BestLine(const std::vector<Point>& points, const Axis& time_axis,
                     const Axis& score_axis) {
  std::string path;
  double best = 0;

  for (const Point& point : points) {
    if (point.score <= best) continue;
    best = point.score;

    const std::string x = time_axis.Place(point.seconds);
    const std::string y = score_axis.Place(point.score);
    if (path.empty()) {
      absl::StrAppend(&path, "M", x, " ", y);
    } else {
      absl::StrAppend(&path, "H", x, "V", y);
    }
  }
  return path + "H100";
}

}  // namespace

double SpeedOfLight(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  const int round = PresentRound(record);
  SpeedupsByProblem best;
  for (const v1::Verdict& run : runs) {
    if (run.run().round() != round || IsMatch(run.run())) continue;

    const std::vector<double> speedups = BestSpeedups(run);
    if (!speedups.empty()) best[run.problem()] = GeometricMean(speedups);
  }

  if (std::ssize(best) != record.board().problems_size()) return 0;
  return ScoreOf(best);
}

Data ProgressView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                  double speed_of_light) {
  const std::vector<Point> points = PointsOf(record, runs);
  if (points.empty()) return false;

  const Axis time_axis = TimeAxis(points);
  const Axis score_axis = ScoreAxis(points, speed_of_light);
  const std::string light_y = speed_of_light > 0 ? score_axis.Place(speed_of_light) : "";

  return Object{
      {"points", PointsView(points, time_axis, score_axis)},
      {"line", BestLine(points, time_axis, score_axis)},
      {"ticks", score_axis.Ticks()},
      {"light_y", Text(light_y)},
      {"from", When(points.front().run->sign_time())},
      {"to", When(points.back().run->sign_time())},
  };
}

}  // namespace kernseal::pages

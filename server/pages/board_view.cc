#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

int RoundOf(const v1::BoardRecord& record) {
  return static_cast<int>(std::ranges::count_if(record.events(), &v1::BoardEvent::has_rejudging));
}

double GeometricMean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

// The best score that is physically possible, from each problem's latest run. 0 until each has one.
double SpeedOfLight(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  const int round = RoundOf(record);
  std::map<std::string, double> by_problem;
  for (const v1::Verdict& run : runs) {
    std::vector<double> cases;
    for (const v1::CaseResult& result : run.cases()) {
      if (const double best = result.timing().speed_of_light().best_speedup(); best > 0)
        cases.push_back(best);
    }
    if (!cases.empty() && run.run().round() == round)
      by_problem[run.problem()] = GeometricMean(cases);
  }
  std::vector<double> all;
  all.reserve(by_problem.size());
  for (const auto& [problem, best] : by_problem) all.push_back(best);
  return std::ssize(all) == record.board().problems_size() ? GeometricMean(all) : 0;
}

// Each entrant's score after each of their confirmations in this round, and a line under the best
// so far.
Data ProgressView(const v1::BoardRecord& record, std::vector<v1::Verdict> runs, double light) {
  const int round = RoundOf(record);
  std::set<std::string> disqualified;
  for (const v1::BoardEvent& event : record.events())
    disqualified.insert(event.disqualification().entrant());
  std::erase_if(runs, [&](const v1::Verdict& run) {
    return run.outcome() != v1::SCORED || run.run().final() || run.run().round() != round ||
           disqualified.contains(run.run().entrant());
  });
  std::ranges::stable_sort(runs, {},
                           [](const v1::Verdict& run) { return run.sign_time().seconds(); });
  std::map<std::string, std::map<std::string, double>> latest;
  std::vector<const v1::Verdict*> shown;
  std::vector<double> times;
  std::vector<double> scores;
  for (const v1::Verdict& run : runs) {
    auto& own = latest[run.run().entrant()];
    own[run.problem()] = run.speedup().low();
    std::vector<double> lows;
    lows.reserve(own.size());
    for (const auto& [problem, low] : own) lows.push_back(low);
    if (std::ssize(lows) < record.board().problems_size()) continue;
    shown.push_back(&run);
    times.push_back(static_cast<double>(run.sign_time().seconds()));
    scores.push_back(GeometricMean(lows));
  }
  if (shown.empty()) return false;
  const Axis across(times);
  scores.push_back(light > 0 ? light : scores[0]);
  const Axis up(scores);
  List points;
  std::string line;
  double best = 0;
  for (size_t i = 0; i < shown.size(); ++i) {
    const std::string x = across.Place(times[i]);
    points.emplace_back(Object{{"x", x},
                               {"y", up.Place(scores[i])},
                               {"entrant", Text(shown[i]->run().entrant())},
                               {"score", Fixed(scores[i], 3)},
                               {"time", When(shown[i]->sign_time())},
                               {"id", Text(shown[i]->evaluation_id())},
                               {"record", scores[i] > best}});
    if (scores[i] <= best) continue;
    best = scores[i];
    absl::StrAppend(&line, line.empty() ? "M" + x + " " : "H" + x + "V", up.Place(best));
  }
  return Object{{"points", points},
                {"line", line + "H100"},
                {"ticks", up.Ticks()},
                {"light_y", Text(light > 0 ? up.Place(light) : "")},
                {"from", When(shown.front()->sign_time())},
                {"to", When(shown.back()->sign_time())}};
}

std::string Story(const v1::BoardEvent& event) {
  if (event.has_nomination())
    return absl::StrCat(event.actor(), " nominated an entry for ", event.nomination().problem());
  if (event.has_disqualification())
    return absl::StrCat(event.actor(), " disqualified ", event.disqualification().entrant());
  if (event.has_rejudging()) return event.actor() + " had the board judged again";
  return event.actor().empty() ? "The board closed" : event.actor() + " closed the board";
}

List History(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  std::multimap<absl::Time, Object, std::greater<>> lines;
  for (const v1::Verdict& run : std::vector(runs.rbegin(), runs.rend())) {
    const std::string story =
        absl::StrCat(run.run().final() ? "Final of " : "Confirmation of ", run.run().entrant(),
                     " on ", run.problem(), ": ", v1::Outcome_Name(run.outcome()));
    // A verdict's time is in whole seconds, and it comes after the event that caused it.
    lines.emplace(TimeOf(run.sign_time()) + absl::Seconds(1),
                  Object{{"time", When(run.sign_time())},
                         {"text", Text(story)},
                         {"reason", false},
                         {"id", Text(run.evaluation_id())}});
  }
  for (const v1::BoardEvent& event : record.events())
    lines.emplace(TimeOf(event.time()), Object{{"time", When(event.time())},
                                               {"text", Text(Story(event))},
                                               {"reason", Text(event.reason())},
                                               {"id", false}});
  List history;
  for (const auto& [time, line] : lines) history.emplace_back(line);
  return history;
}

}  // namespace

Object SummaryView(const v1::BoardRecord& record) {
  const v1::Board& board = record.board();
  std::map<std::string, std::string> digests;
  for (const v1::BoardProblem& problem : board.problems())
    digests[problem.name()] = problem.digest();
  for (const v1::BoardEvent& event : record.events()) {
    for (const v1::BoardProblem& problem : event.rejudging().problems())
      digests[problem.name()] = problem.digest();
  }
  std::string closed;
  if (record.state() >= v1::BOARD_STATE_JUDGING) {
    const auto closing = std::ranges::find_if(
        record.events(), [](const v1::BoardEvent& event) { return event.has_closing(); });
    const bool early =
        closing != record.events().end() &&
        (!board.has_close_time() || TimeOf(closing->time()) < TimeOf(board.close_time()));
    closed = When(early ? closing->time() : board.close_time());
  }
  List problems;
  for (const auto& [name, digest] : digests)
    problems.emplace_back(Object{{"problem", Text(name)}, {"digest", Text(digest.substr(0, 12))}});
  const bool led = !record.standings().empty() && record.standings(0).rank() == 1;
  const std::string state = v1::BoardState_Name(record.state());
  return {{"board", Text(board.name())},
          {"title", Text(board.title())},
          {"state", absl::AsciiStrToLower(state.substr(state.rfind('_') + 1))},
          {"upcoming", record.state() == v1::BOARD_STATE_UPCOMING},
          {"final", record.state() >= v1::BOARD_STATE_JUDGING},
          {"problems", problems},
          {"gpu", Text(board.gpu_model())},
          {"software", Text(board.software())},
          {"opens", When(board.open_time())},
          {"closes", Text(board.has_close_time() ? When(board.close_time()) : "")},
          {"max_attempts", absl::StrCat(board.max_attempts())},
          {"allowed_attempts", absl::StrCat(board.max_attempts() * board.problems_size())},
          {"closed", Text(closed)},
          {"margin", absl::StrCat(100 * board.margin())},
          {"cards", absl::StrCat(board.cards())},
          {"entries", absl::StrCat(record.standings_size())},
          {"leader", led ? Data(Object{{"entrant", Text(record.standings(0).entrant())},
                                       {"low", Fixed(record.standings(0).score().low(), 3)},
                                       {"too_close", record.standings(0).too_close_to_call()}})
                         : Data(false)}};
}

Object BoardView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  const double light = SpeedOfLight(record, runs);
  std::vector<double> values = {1, light > 0 ? light : 1};
  for (const v1::Standing& standing : record.standings()) {
    if (standing.has_score())
      values.insert(values.end(), {standing.score().low(), standing.score().high()});
  }
  const Axis axis(values);
  List ranked;
  List unranked;
  for (const v1::Standing& standing : record.standings()) {
    List links;
    for (const std::string& id : standing.evaluation_ids()) {
      const auto run = std::ranges::find(runs, id, &v1::Verdict::evaluation_id);
      if (run != runs.end())
        links.emplace_back(Object{{"id", Text(id)}, {"problem", Text(run->problem())}});
    }
    const v1::Interval& score = standing.score();
    (standing.has_score() ? ranked : unranked)
        .emplace_back(Object{{"rank", absl::StrCat(standing.rank())},
                             {"entrant", Text(standing.entrant())},
                             {"score", IntervalView(score)},
                             {"low_x", axis.Place(score.low())},
                             {"value_x", axis.Place(score.value())},
                             {"width", axis.Length(score.low(), score.high())},
                             {"witness", Fixed(standing.witness_score(), 3)},
                             {"too_close", standing.too_close_to_call()},
                             {"attempts", absl::StrCat(standing.attempts())},
                             {"note", Text(standing.note())},
                             {"runs", links}});
  }
  Object view = SummaryView(record);
  view.insert({{"ranked", Items(ranked)},
               {"unranked", Items(unranked)},
               {"ticks", axis.Ticks()},
               {"baseline_x", axis.Place(1)},
               {"light", Text(light > 0 ? Fixed(light, 3) : "")},
               {"light_x", axis.Place(light)},
               {"progress", ProgressView(record, runs, light)},
               {"history", Items(History(record, runs))},
               {"as_of", When(record.time())}});
  return view;
}

}  // namespace kernseal::pages

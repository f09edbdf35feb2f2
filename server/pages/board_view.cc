// The views of a board: its summary, its standings, its matches and its history.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/board_terms.h"
#include "server/pages/axis.h"
#include "server/pages/progress_view.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

// The baseline's speedup over itself.
constexpr double kBaselineScore = 1;
constexpr size_t kShownDigestDigits = 12;

bool HasClosed(const v1::BoardRecord& record) { return record.state() >= v1::BOARD_STATE_JUDGING; }

// Such as "open", for BOARD_STATE_OPEN.
std::string StateText(const v1::BoardRecord& record) {
  const std::string name = v1::BoardState_Name(record.state());
  const std::string last_word = name.substr(name.rfind('_') + 1);
  return absl::AsciiStrToLower(last_word);
}

// The time of the closing event or the set time, whichever came first. Empty until it has closed.
std::string ClosedText(const v1::BoardRecord& record) {
  const auto time = ActualCloseTime(record);
  return HasClosed(record) && time ? When(*time) : "";
}

// Empty for 0, which is a share that was not stated.
std::string PercentOrNothing(double share) { return share > 0 ? absl::StrCat(100 * share) : ""; }

// In order of name, each with the digest under which it is judged now.
List ProblemsView(const v1::BoardRecord& record) {
  std::map<std::string, Object> by_name;
  for (const v1::BoardProblem& problem : PresentProblems(record)) {
    by_name[problem.name()] = {
        {"problem", Text(problem.name())},
        {"digest", Text(problem.digest().substr(0, kShownDigestDigits))},
        {"resolution", Text(PercentOrNothing(problem.resolution()))},
    };
  }

  List problems;
  for (const auto& [name, problem] : by_name) problems.emplace_back(problem);
  return problems;
}

Data LeaderView(const v1::BoardRecord& record) {
  // While the final runs, the first to have finished would seem to lead.
  if (record.standings().empty() || record.state() == v1::BOARD_STATE_JUDGING) return false;
  const v1::Standing& first = record.standings(0);
  if (first.rank() != 1) return false;

  std::vector<std::string> leaders;
  for (const v1::Standing& standing : record.standings()) {
    if (standing.rank() == 1) leaders.push_back(standing.entrant());
  }

  return Object{
      {"entrant", Text(absl::StrJoin(leaders, ", "))},
      {"low", SpeedupText(first.score().low())},
      {"too_close", first.too_close_to_call()},
  };
}

// Covers the baseline, every entry's interval, and the speed of light if that is known.
Axis StandingsAxis(const v1::BoardRecord& record, double speed_of_light) {
  std::vector<double> scores = {kBaselineScore};
  if (speed_of_light > 0) scores.push_back(speed_of_light);

  for (const v1::Standing& standing : record.standings()) {
    if (!standing.has_score()) continue;
    scores.push_back(standing.score().low());
    scores.push_back(standing.score().high());
  }
  return Axis(scores);
}

// The time of the run's last timed case, and its rate: "126.00 µs, 3196 GB/s".
std::string SpeedText(const v1::Verdict& run, const WorkOfCases& work) {
  const auto timed = std::find_if(run.cases().rbegin(), run.cases().rend(),
                                  std::mem_fn(&v1::CaseResult::has_timing));
  if (timed == run.cases().rend()) return "";

  const std::string time = Fixed(timed->timing().submission().mean_us(), 2) + " µs";
  const std::string rate = RateText(run.problem(), *timed, work);
  return rate.empty() ? time : absl::StrCat(time, ", ", rate);
}

// Links to the runs that an entry or a match stands on.
List RunLinksView(const google::protobuf::RepeatedPtrField<std::string>& ids,
                  const std::vector<v1::Verdict>& runs, const WorkOfCases& work) {
  List links;
  for (const std::string& id : ids) {
    const auto run = std::ranges::find(runs, id, &v1::Verdict::evaluation_id);
    if (run == runs.end()) continue;

    links.emplace_back(Object{{"id", Text(id)},
                              {"problem", Text(run->problem())},
                              {"speed", Text(SpeedText(*run, work))}});
  }
  return links;
}

// Over all of the board's problems, with what was granted.
int64_t AllowedAttempts(const v1::BoardRecord& record,
                        const std::map<std::string, int64_t>& granted, const std::string& entrant) {
  const int64_t more = granted.contains(entrant) ? granted.at(entrant) : 0;
  return (record.board().max_attempts() + more) * record.board().problems_size();
}

Object StandingView(const v1::Standing& standing, const Axis& axis) {
  const v1::Interval& score = standing.score();
  return {
      {"rank", absl::StrCat(standing.rank())},
      {"entrant", Text(standing.entrant())},
      {"attempts", absl::StrCat(standing.attempts())},
      {"note", Text(standing.note())},

      {"score", IntervalView(score)},
      {"witness", SpeedupText(standing.witness_score())},
      {"too_close", standing.too_close_to_call()},

      {"low_x", axis.Place(score.low())},
      {"value_x", axis.Place(score.value())},
      {"width", axis.Length(score.low(), score.high())},
  };
}

List MatchesView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  List matches;
  for (const v1::Match& match : record.matches()) {
    matches.emplace_back(Object{
        {"leader", Text(match.leader())},
        {"challenger", Text(match.challenger())},
        {"result", Text(ResultText(match))},
        {"runs", RunLinksView(match.evaluation_ids(), runs, /*work=*/{})},

        {"timed", match.has_speedup()},
        {"score", IntervalView(match.speedup())},
        {"witness", IntervalView(match.witness_speedup())},
    });
  }
  return matches;
}

std::string EventText(const v1::BoardEvent& event) {
  const std::string& actor = event.actor();
  if (event.has_nomination()) {
    return absl::StrCat(actor, " nominated an entry for ", event.nomination().problem());
  }
  if (event.has_disqualification()) {
    return absl::StrCat(actor, " disqualified ", event.disqualification().entrant());
  }
  if (event.has_reinstatement()) {
    return absl::StrCat(actor, " reinstated ", event.reinstatement().entrant());
  }
  if (event.has_extension()) {
    return absl::StrCat(actor, " extended the board to ", When(event.extension().close_time()));
  }
  if (event.has_grant()) {
    return absl::StrCat(actor, " granted ", event.grant().entrant(),
                        " more attempts: ", event.grant().attempts());
  }
  if (event.has_rejudging()) return actor + " had the board judged again";

  // A closing has no actor if it came at the set time.
  return actor.empty() ? "The board closed" : actor + " closed the board";
}

Object HistoryLineOfEvent(const v1::BoardEvent& event) {
  return {
      {"time", When(event.time())},
      {"text", Text(EventText(event))},
      {"reason", Text(event.reason())},
      {"id", false},
  };
}

Object HistoryLineOfRun(const v1::Verdict& verdict) {
  const v1::BoardRun& run = verdict.run();
  std::string what = absl::StrCat(run.final() ? "Final" : "Confirmation", " of ", run.entrant());
  if (IsMatch(run)) {
    const char* kind = run.rematch() > 0 ? "Rematch" : "Match";
    what = absl::StrCat(kind, " of ", run.entrant(), " against ", run.rival());
  }

  const std::string outcome = v1::Outcome_Name(verdict.outcome());
  const std::string text = absl::StrCat(what, " on ", verdict.problem(), ": ", outcome);

  return {
      {"time", When(verdict.sign_time())},
      {"text", Text(text)},
      {"reason", false},
      {"id", Text(verdict.evaluation_id())},
  };
}

// The board's events and runs together, newest first.
List HistoryView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  // Lines of one time keep the order in which they are added, so the last run is added first.
  std::multimap<absl::Time, Object, std::greater<>> lines;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    // A verdict's time is in whole seconds, and it comes after the event that caused it.
    const absl::Time time = TimeOf(run->sign_time()) + absl::Seconds(1);
    lines.emplace(time, HistoryLineOfRun(*run));
  }
  for (const v1::BoardEvent& event : record.events()) {
    lines.emplace(TimeOf(event.time()), HistoryLineOfEvent(event));
  }

  List history;
  for (const auto& [time, line] : lines) history.emplace_back(line);
  return history;
}

}  // namespace

Object SummaryView(const v1::BoardRecord& record) {
  const v1::Board& board = record.board();
  const auto close_time = PresentCloseTime(record);
  const std::string closes = close_time ? When(*close_time) : "";

  return {
      {"board", Text(board.name())},
      {"title", Text(board.title())},
      {"problems", ProblemsView(record)},
      {"gpu", Text(board.gpu_model())},
      {"software", Text(board.software())},

      {"state", StateText(record)},
      {"upcoming", record.state() == v1::BOARD_STATE_UPCOMING},
      {"final", HasClosed(record)},
      {"judging", record.state() == v1::BOARD_STATE_JUDGING},
      {"opens", When(board.open_time())},
      {"closes", Text(closes)},
      {"closed", Text(ClosedText(record))},

      {"max_attempts", absl::StrCat(board.max_attempts())},
      {"margin", Text(PercentOrNothing(board.margin()))},
      {"needs_rejudge", record.needs_rejudge()},
      {"cards", absl::StrCat(board.cards())},
      {"head_to_head", board.head_to_head()},

      {"entries", absl::StrCat(record.standings_size())},
      {"leader", LeaderView(record)},
  };
}

Object BoardView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                 const WorkOfCases& work) {
  const double speed_of_light = SpeedOfLight(record, runs);
  const std::string light_text = speed_of_light > 0 ? SpeedupText(speed_of_light) : "";
  const Axis axis = StandingsAxis(record, speed_of_light);

  const std::map<std::string, int64_t> granted = GrantedAttempts(record);

  List ranked;
  List unranked;
  for (const v1::Standing& standing : record.standings()) {
    Object row = StandingView(standing, axis);
    row["runs"] = RunLinksView(standing.evaluation_ids(), runs, work);
    row["allowed_attempts"] = absl::StrCat(AllowedAttempts(record, granted, standing.entrant()));

    List& table = standing.has_score() ? ranked : unranked;
    table.emplace_back(row);
  }

  Object view = SummaryView(record);
  view.insert({
      {"ranked", Items(ranked)},
      {"unranked", Items(unranked)},
      {"matches", Items(MatchesView(record, runs))},
      {"ticks", axis.Ticks()},
      {"baseline_x", axis.Place(kBaselineScore)},
      {"light", Text(light_text)},
      {"light_x", axis.Place(speed_of_light)},
      {"progress", ProgressView(record, runs, speed_of_light)},
      {"history", Items(HistoryView(record, runs))},
      {"as_of", When(record.time())},
  });
  return view;
}

}  // namespace kernseal::pages

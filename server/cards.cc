#include "server/cards.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/version.h"
#include "evaluator/problem/interface.h"
#include "proto/values.h"
#include "proto/verdict_times.h"

namespace kernseal {
namespace {

// How much of a caller's text a message repeats.
constexpr size_t kQuotedCardBytes = 100;

using CardsByModel = std::map<std::string, Cards>;

// Such as "2 x Model A, 1 x Model B".
std::string DescribeModels(const CardsByModel& models) {
  if (models.empty()) return "none";

  std::vector<std::string> parts;
  parts.reserve(models.size());
  for (const auto& [model, cards] : models) {
    parts.push_back(absl::StrCat(cards.uuids.size(), " x ", model));
  }
  return absl::StrJoin(parts, ", ");
}

// Such as "2 different GPUs of the model 'H100'".
std::string DescribeWanted(const std::string& wanted, const std::string& software, int count) {
  std::string text = absl::StrCat(count, count == 1 ? " GPU of " : " different GPUs of ");

  if (wanted.empty()) {
    absl::StrAppend(&text, "one model");
  } else {
    absl::StrAppend(&text, "the model '", Printable(wanted, kQuotedCardBytes), "'");
  }

  if (!software.empty()) absl::StrAppend(&text, " with ", software);
  return text;
}

CardsByModel CardsInService(const std::vector<KnownWorker>& workers, const std::string& software,
                            absl::Time now) {
  CardsByModel models;
  for (const KnownWorker& worker : workers) {
    const v1::Device& device = worker.registration.device();
    const bool has_software = software.empty() || device.software() == software;
    if (!worker.serves(now) || !has_software) continue;

    Cards& cards = models[device.name()];
    cards.model = device.name();
    cards.uuids.insert(device.uuid());
    cards.workers.push_back(worker.registration);
  }
  return models;
}

// A model's whole name means that model alone, even if it is also part of another's.
CardsByModel MatchingModels(const CardsByModel& models, const std::string& wanted) {
  const bool is_whole_name = models.contains(wanted);
  const std::string part = absl::AsciiStrToLower(wanted);

  CardsByModel matching;
  for (const auto& [model, cards] : models) {
    const bool holds_part = absl::StrContains(absl::AsciiStrToLower(model), part);
    const bool matches = is_whole_name ? model == wanted : holds_part;
    if (matches) matching.emplace(model, cards);
  }
  return matching;
}

// `part` reads the value or one end of an interval.
double GeometricMeanOfPart(const std::vector<v1::Interval>& intervals,
                           double (v1::Interval::*part)() const) {
  // The logarithm and its inverse could change the last bits.
  if (intervals.size() == 1) return (intervals[0].*part)();

  double log_sum = 0;
  for (const v1::Interval& interval : intervals) {
    const double number = (interval.*part)();
    log_sum += std::log(number);
  }
  return std::exp(log_sum / static_cast<double>(intervals.size()));
}

// Stands in for the measurement of a job that kept losing its workers.
v1::Verdict VerdictOfLostJob(bool to_blame) {
  v1::Verdict verdict;
  std::string& message = *verdict.mutable_feedback()->mutable_message();

  if (to_blame) {
    verdict.set_outcome(v1::RUNTIME_ERROR);
    message = absl::StrCat("this submission brought down ", limits::kJobStrikes,
                           " workers, each of which had passed its self-test and had no other job");
  } else {
    verdict.set_outcome(v1::INTERNAL_ERROR);
    message = absl::StrCat(limits::kJobLeases, " workers were lost while they had this job");
  }
  return verdict;
}

// Merging in what the server knows would not clear these, so a worker's word could be signed.
void ClearServerFields(v1::Verdict& verdict) {
  verdict.clear_cards();
  verdict.clear_boards();
  verdict.clear_run();
  verdict.clear_nonce();
  verdict.clear_compared();
  verdict.clear_control();
  verdict.clear_interface();
  verdict.clear_sign_time();
  verdict.clear_server_commit();
}

// A worker that does not know of practice or of compiling only has run every case, which would be
// a free look. One that does not know of sweeps has left their defines out. This names what it did
// not know, if anything.
std::string WhatItIgnored(const v1::Submission& submission, const v1::Verdict& measurement) {
  if (!IsJudgement(measurement.outcome())) return "";
  if (submission.sweeps_size() != measurement.sweeps_size()) return "sweep";
  if (submission.has_old_settings() && !measurement.old_settings()) {
    return "build the old side with its own settings";
  }
  if (submission.compile_only()) return measurement.compile_only() ? "" : "only compile";

  // It would have made another problem of the same interface.
  if (!submission.interface().inputs().empty()) {
    const absl::StatusOr<Problem> problem = ProblemOf(submission.interface());
    if (problem.ok() && problem->digest != measurement.problem_digest()) return "take given inputs";
  }

  const bool ignored_practice = submission.practice() && !measurement.practice();
  return ignored_practice ? "run a practice evaluation" : "";
}

v1::Verdict VerdictOfCard(const Measured::Job& job, const v1::Submission& submission) {
  v1::Verdict verdict = job.measurement ? *job.measurement : VerdictOfLostJob(job.to_blame);

  const std::string ignored = job.measurement ? WhatItIgnored(submission, verdict) : "";
  if (!ignored.empty()) {
    verdict.Clear();
    verdict.set_outcome(v1::INTERNAL_ERROR);
    verdict.mutable_feedback()->set_message("this worker is too old to " + ignored);
  }

  // Every verdict has a device, if only an empty one.
  verdict.mutable_device();
  ClearServerFields(verdict);
  return verdict;
}

// Of several cards, the first with the earliest of these gives the verdict.
enum class Precedence : uint8_t { kRejected, kNotJudged, kOnlyChecked, kScored };

Precedence PrecedenceOf(const v1::Verdict& card) {
  if (Rejects(card.outcome())) return Precedence::kRejected;
  if (!Passes(card.outcome())) return Precedence::kNotJudged;
  if (card.outcome() == v1::CHECKED) return Precedence::kOnlyChecked;
  return Precedence::kScored;
}

// Lists each card's own result in the verdict, and gives it their combined speedup.
void CombineCards(std::vector<v1::Verdict> cards, v1::Verdict& verdict) {
  std::vector<v1::Interval> speedups;
  for (v1::Verdict& card : cards) {
    speedups.push_back(card.speedup());
    card.clear_feedback();
    *verdict.add_cards() = std::move(card);
  }

  if (verdict.outcome() == v1::SCORED) {
    *verdict.mutable_speedup() = GeometricMean(speedups);
    verdict.set_comparison(ComparisonOf(verdict.speedup()));
  }
}

// An attempt that gets no judgement is not spent, though another of its cards may have scored it.
// So its times go, with all that a time could be read from.
void HideTimes(v1::Verdict& verdict) {
  ClearTimes(verdict);
  verdict.clear_phases();
  for (v1::CaseResult& result : *verdict.mutable_cases()) result.clear_choices();
  if (!verdict.has_feedback()) return;

  v1::Feedback& feedback = *verdict.mutable_feedback();
  feedback.clear_output();
  feedback.clear_tunings();
  feedback.clear_profiles();
  feedback.clear_profile_report();
}

}  // namespace

absl::StatusOr<Cards> FindCards(const std::vector<KnownWorker>& workers, const std::string& wanted,
                                const std::string& software, int count, absl::Time now) {
  const CardsByModel in_service = CardsInService(workers, software, now);
  const CardsByModel matching = MatchingModels(in_service, wanted);
  if (!wanted.empty() && matching.size() > 1) {
    const std::string quoted = Printable(wanted, kQuotedCardBytes);
    return Invalid("'", quoted, "' could mean any of these: ", DescribeModels(matching));
  }

  const auto card_count = [](const auto& model) { return model.second.uuids.size(); };
  const auto largest = std::ranges::max_element(matching, {}, card_count);
  const bool enough = largest != matching.end() && std::ssize(largest->second.uuids) >= count;
  if (!enough) {
    return Unmet("this needs ", DescribeWanted(wanted, software, count),
                 ", and those in service are: ", DescribeModels(in_service));
  }

  return largest->second;
}

v1::Verdict Conclude(const Measured& measured, absl::Time now) {
  std::vector<v1::Verdict> cards;
  cards.reserve(measured.jobs.size());
  for (const Measured::Job& job : measured.jobs) {
    cards.push_back(VerdictOfCard(job, measured.submission));
  }

  v1::Verdict verdict = *std::ranges::min_element(cards, {}, PrecedenceOf);
  if (measured.submission.cards() > 1) CombineCards(std::move(cards), verdict);

  const bool is_unspent = !measured.known.boards().empty() && !IsJudgement(verdict.outcome());
  if (is_unspent) {
    HideTimes(verdict);
    for (v1::Verdict& card : *verdict.mutable_cards()) HideTimes(card);
  }

  verdict.MergeFrom(measured.known);
  verdict.set_server_commit(Commit());
  verdict.mutable_sign_time()->set_seconds(absl::ToUnixSeconds(now));
  return verdict;
}

v1::Interval GeometricMean(const std::vector<v1::Interval>& intervals) {
  v1::Interval mean;
  mean.set_value(GeometricMeanOfPart(intervals, &v1::Interval::value));
  mean.set_low(GeometricMeanOfPart(intervals, &v1::Interval::low));
  mean.set_high(GeometricMeanOfPart(intervals, &v1::Interval::high));
  return mean;
}

}  // namespace kernseal

#include "server/cards.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "proto/values.h"

namespace kernseal {
namespace {

std::string Describe(const std::map<std::string, Cards>& models) {
  std::vector<std::string> parts;
  parts.reserve(models.size());
  for (const auto& [model, cards] : models)
    parts.push_back(absl::StrCat(cards.uuids.size(), " x ", model));
  return parts.empty() ? "none" : absl::StrJoin(parts, ", ");
}

v1::Verdict ResultOf(const Measured::Job& job) {
  v1::Verdict verdict = job.measurement.value_or(v1::Verdict());
  verdict.mutable_device();
  if (!job.measurement) {
    verdict.set_outcome(job.to_blame ? v1::RUNTIME_ERROR : v1::INTERNAL_ERROR);
    verdict.mutable_feedback()->set_message(
        job.to_blame
            ? absl::StrCat("this submission brought down ", limits::kJobStrikes,
                           " workers, each of which had passed its self-test and had no other job")
            : absl::StrCat(limits::kJobLeases, " workers were lost while they had this job"));
  }
  for (const auto clear :
       {&v1::Verdict::clear_cards, &v1::Verdict::clear_boards, &v1::Verdict::clear_run,
        &v1::Verdict::clear_nonce, &v1::Verdict::clear_compared, &v1::Verdict::clear_interface,
        &v1::Verdict::clear_sign_time}) {
    (verdict.*clear)();
  }
  return verdict;
}

}  // namespace

absl::StatusOr<Cards> FindCards(const std::vector<KnownWorker>& workers, const std::string& wanted,
                                const std::string& software, int count, absl::Time now) {
  std::map<std::string, Cards> all;
  for (const KnownWorker& worker : workers) {
    const v1::Device& device = worker.registration.device();
    if (!worker.serves(now) || (!software.empty() && device.software() != software)) continue;
    Cards& cards = all[device.name()];
    cards.model = device.name();
    cards.uuids.insert(device.uuid());
    cards.workers.push_back(worker.registration);
  }
  std::map<std::string, Cards> matching = all;
  std::erase_if(matching, [&](const auto& entry) {
    return all.contains(wanted) ? entry.first != wanted
                                : !absl::StrContains(absl::AsciiStrToLower(entry.first),
                                                     absl::AsciiStrToLower(wanted));
  });
  if (!wanted.empty() && matching.size() > 1)
    return Invalid("'", Printable(wanted, 100), "' could mean any of these: ", Describe(matching));
  const auto most = std::ranges::max_element(
      matching, {}, [](const auto& entry) { return entry.second.uuids.size(); });
  if (most != matching.end() && std::ssize(most->second.uuids) >= count) return most->second;
  return Unmet("this needs ", count, count == 1 ? " GPU of " : " different GPUs of ",
               wanted.empty() ? "one model" : "the model '" + Printable(wanted, 100) + "'",
               software.empty() ? "" : " with " + software,
               ", and those in service are: ", Describe(all));
}

v1::Interval GeometricMean(const std::vector<v1::Interval>& intervals) {
  const auto mean = [&](double (v1::Interval::*part)() const) {
    double sum = 0;
    for (const v1::Interval& interval : intervals) sum += std::log((interval.*part)());
    return intervals.size() == 1 ? (intervals[0].*part)()
                                 : std::exp(sum / static_cast<double>(intervals.size()));
  };
  v1::Interval result;
  result.set_value(mean(&v1::Interval::value));
  result.set_low(mean(&v1::Interval::low));
  result.set_high(mean(&v1::Interval::high));
  return result;
}

v1::Verdict Conclude(const Measured& measured, absl::Time now) {
  std::vector<v1::Verdict> cards;
  std::ranges::transform(measured.jobs, std::back_inserter(cards), ResultOf);
  v1::Verdict verdict = *std::ranges::min_element(cards, {}, [](const v1::Verdict& card) {
    return Rejects(card.outcome())         ? 0
           : !Passes(card.outcome())       ? 1
           : card.outcome() == v1::CHECKED ? 2
                                           : 3;
  });
  if (measured.submission.cards() > 1) {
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
  verdict.MergeFrom(measured.known);
  verdict.mutable_sign_time()->set_seconds(absl::ToUnixSeconds(now));
  return verdict;
}

}  // namespace kernseal

#include "server/boards/export.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/ranking.h"

namespace kernseal {
namespace {

constexpr char kPredicateType[] = "urn:kernseal:board:v1";
// For the time that an export takes to make, and for servers' clocks.
constexpr absl::Duration kSlack = absl::Minutes(1);

// By evaluation.
using Receipts = std::map<std::string, Receipt>;

absl::StatusOr<Receipts> VerifyAll(const std::vector<PublicKey>& keys,
                                   const v1::BoardRecord& record) {
  Receipts receipts;
  for (const std::string& envelope : record.receipts()) {
    absl::StatusOr<Receipt> receipt = VerifyReceipt(keys, envelope);
    RETURN_IF_ERROR(WithContext(receipt.status(),
                                absl::StrCat("receipt ", receipts.size() + 1, " of the export")));
    const std::string id = receipt->verdict.evaluation_id();
    if (!receipts.emplace(id, *std::move(receipt)).second)
      return Invalid("evaluation ", id, " has two receipts");
  }
  return receipts;
}

bool Describes(const v1::Attempt& attempt, const v1::Verdict& verdict) {
  return attempt.entrant() == verdict.submitter() && attempt.problem() == verdict.problem();
}

// An export with an earlier time than it really has would excuse the receipts that it drops.
absl::Status CheckTime(const v1::BoardRecord& record, const Receipts& receipts) {
  absl::Time latest = absl::InfinitePast();
  for (const v1::BoardEvent& event : record.events())
    latest = std::max(latest, TimeOf(event.time()));
  for (const auto& [id, receipt] : receipts)
    latest = std::max(latest, TimeOf(receipt.verdict.sign_time()));
  return latest <= TimeOf(record.time()) + kSlack
             ? absl::OkStatus()
             : Invalid("the export is dated before things that it holds");
}

absl::Status CheckAttempts(const v1::BoardRecord& record, const Receipts& receipts) {
  const v1::Board& board = record.board();
  std::map<std::pair<std::string, std::string>, int> counts;
  std::map<std::string, const v1::Attempt*> attempts;
  for (const v1::Attempt& attempt : record.attempts()) {
    attempts[attempt.evaluation_id()] = &attempt;
    if (++counts[{attempt.entrant(), attempt.problem()}] > board.max_attempts())
      return Invalid(attempt.entrant(), " has more attempts at ", attempt.problem(),
                     " than the board allows");
  }
  bool closed = false;
  for (const v1::BoardEvent& event : record.events()) {
    closed = closed || event.has_closing() ||
             (board.has_close_time() && TimeOf(event.time()) >= TimeOf(board.close_time()));
    if (!event.has_nomination()) continue;
    const std::string& id = event.nomination().attempt_id();
    if (closed) return Invalid(event.actor(), " nominated ", id, " after the board had closed");
    const auto receipt = receipts.find(id);
    if (receipt == receipts.end() || !attempts.contains(id) ||
        attempts[id]->receipt_sha256() != receipt->second.payload_sha256)
      return Invalid("the nominated attempt ", id, " is missing, or differs from its receipt");
    const v1::Verdict& verdict = receipt->second.verdict;
    if (!Describes(*attempts[id], verdict) || verdict.submitter() != event.actor() ||
        verdict.problem() != event.nomination().problem() ||
        std::ranges::count(verdict.boards(), board.name()) == 0) {
      return Invalid("the nominated attempt ", id, " is not one of ", event.actor(),
                     " on this board");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Verdict>> CheckRuns(const v1::BoardRecord& record,
                                                   const Receipts& receipts) {
  std::vector<v1::Verdict> runs;
  std::set<std::string> keys;
  Position position = Position::Of(record, TimeOf(record.time()));
  for (const auto& [id, receipt] : receipts) {
    if (!receipt.verdict.has_run()) continue;
    const v1::BoardRun& run = receipt.verdict.run();
    const auto attempt = receipts.find(run.attempt_id());
    if (run.board() != record.board().name() || attempt == receipts.end() ||
        attempt->second.subjects != receipt.subjects ||
        attempt->second.verdict.submitter() != run.entrant()) {
      return Invalid("the run ", id, " is not of the files that ", run.entrant(),
                     " nominated on this board");
    }
    if (!position.nominated.contains(run.attempt_id()) || run.round() > position.round ||
        (run.final() &&
         (position.final_cards.empty() ||
          position.entries[run.entrant()][receipt.verdict.problem()] != run.attempt_id()))) {
      return Invalid("the history lacks the event that caused the run ", id);
    }
    if (!keys.insert(KeyOf(run)).second)
      return Invalid("the attempt ", run.attempt_id(), " was run twice for one purpose");
    runs.push_back(receipt.verdict);
  }
  return runs;
}

// Another machine's logarithm may differ in its last bits.
bool Agree(const v1::Standing& a, const v1::Standing& b) {
  const auto near = [](double x, double y) { return std::abs(x - y) <= 1e-9 * std::abs(y); };
  return a.entrant() == b.entrant() && a.rank() == b.rank() && a.attempts() == b.attempts() &&
         a.note() == b.note() && a.too_close_to_call() == b.too_close_to_call() &&
         std::ranges::equal(a.evaluation_ids(), b.evaluation_ids()) &&
         near(a.score().low(), b.score().low()) && near(a.score().value(), b.score().value()) &&
         near(a.score().high(), b.score().high()) && near(a.witness_score(), b.witness_score());
}

std::string CsvText(const std::string& text) {
  const std::string plain =
      absl::StrReplaceAll(Printable(text), {{"\"", "\"\""}, {"\n", " "}, {"\t", " "}});
  const size_t first = plain.find_first_not_of(' ');
  const bool formula = first != std::string::npos &&
                       absl::string_view("=+-@").find(plain[first]) != std::string::npos;
  return absl::StrCat("\"", formula ? "'" : "", plain, "\"");
}

}  // namespace

absl::StatusOr<std::string> SignExport(const SigningKey& key, const v1::BoardRecord& record) {
  return SignStatement(key, {{record.board().name(), Sha256Hex(record.board().name())}},
                       kPredicateType, record);
}

absl::StatusOr<v1::BoardRecord> AuditExport(const std::vector<PublicKey>& keys,
                                            const std::string& envelope) {
  v1::BoardRecord record;
  RETURN_IF_ERROR(
      WithContext(OpenStatement(&keys, envelope, kPredicateType, record).status(), "the export"));
  ASSIGN_OR_RETURN(const Receipts receipts, VerifyAll(keys, record));
  RETURN_IF_ERROR(CheckTime(record, receipts));
  RETURN_IF_ERROR(CheckAttempts(record, receipts));
  ASSIGN_OR_RETURN(const std::vector<v1::Verdict> runs, CheckRuns(record, receipts));
  v1::BoardRecord recomputed = record;
  Rank(runs, recomputed);
  const auto [listed, right] =
      std::ranges::mismatch(record.standings(), recomputed.standings(), Agree);
  if (listed != record.standings().end() || right != recomputed.standings().end()) {
    return Invalid("the standing of ",
                   (listed != record.standings().end() ? listed : right)->entrant(),
                   " is not what the receipts give");
  }
  if (record.state() != recomputed.state())
    return Invalid("the board's state is not what the receipts give");
  return record;
}

absl::StatusOr<std::string> TraceReceipt(const std::vector<PublicKey>& keys,
                                         const v1::BoardRecord& record,
                                         const std::string& envelope) {
  ASSIGN_OR_RETURN(const Receipt held, VerifyReceipt(keys, envelope));
  const v1::Verdict& verdict = held.verdict;
  const std::string& board = record.board().name();
  if (verdict.run().board() != board && std::ranges::count(verdict.boards(), board) == 0)
    return "it never counted on this board";
  const auto attempt =
      std::ranges::find(record.attempts(), verdict.evaluation_id(), &v1::Attempt::evaluation_id);
  if (attempt != record.attempts().end() && !Describes(*attempt, verdict))
    return Invalid("ALTERED: the export gives evaluation ", verdict.evaluation_id(),
                   " to another entrant or problem");
  std::string listed = attempt != record.attempts().end() ? attempt->receipt_sha256() : "";
  if (verdict.has_run()) {
    ASSIGN_OR_RETURN(const Receipts receipts, VerifyAll(keys, record));
    if (receipts.contains(verdict.evaluation_id()))
      listed = receipts.at(verdict.evaluation_id()).payload_sha256;
  }
  if (listed == held.payload_sha256)
    return verdict.has_run() ? "it is there, as a run" : "it is there, as an attempt";
  if (!listed.empty())
    return Invalid("ALTERED: the export has another receipt for evaluation ",
                   verdict.evaluation_id());
  // A receipt is signed a moment before the store has it.
  if (TimeOf(verdict.sign_time()) + absl::Seconds(2) >= TimeOf(record.time()))
    return "it may be newer than this export; audit a later one";
  return Invalid("DROPPED: evaluation ", verdict.evaluation_id(),
                 " counted on this board, and the export lacks its receipt");
}

std::string StandingsCsv(const v1::BoardRecord& record) {
  std::string csv =
      "rank,entrant,low,score,high,witness_score,too_close_to_call,attempts,note,evaluations\r\n";
  for (const v1::Standing& standing : record.standings()) {
    const v1::Interval& score = standing.score();
    absl::StrAppend(&csv, standing.rank() > 0 ? absl::StrCat(standing.rank()) : "", ",",
                    CsvText(standing.entrant()), ",",
                    standing.has_score()
                        ? absl::StrFormat("%.6f,%.6f,%.6f,%.6f,%s", score.low(), score.value(),
                                          score.high(), standing.witness_score(),
                                          standing.too_close_to_call() ? "true" : "false")
                        : ",,,,",
                    ",", standing.attempts(), ",", CsvText(standing.note()), ",",
                    CsvText(absl::StrJoin(standing.evaluation_ids(), " ")), "\r\n");
  }
  return csv;
}

}  // namespace kernseal

#include "server/boards/export.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/text.h"
#include "proto/board_terms.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/position.h"
#include "server/boards/ranking.h"

namespace kernseal {
namespace {

constexpr char kPredicateType[] = "urn:kernseal:board:v1";

// An export may hold things this much later than its own time. That allows for the time that it
// takes to make, and for servers' clocks.
constexpr absl::Duration kExportTimeSlack = absl::Minutes(1);
// A receipt is signed a moment before the store has it.
constexpr absl::Duration kReceiptStoringTime = absl::Seconds(2);
// Relative. Another machine's logarithm may differ in its last bits.
constexpr double kScoreTolerance = 1e-9;

// Both by evaluation. The attempts belong to the record.
using Receipts = std::map<std::string, Receipt>;
using Attempts = std::map<std::string, const v1::Attempt*>;

// The audit

absl::StatusOr<Receipts> VerifyReceipts(const std::vector<PublicKey>& keys,
                                        const v1::BoardRecord& record) {
  Receipts receipts;
  for (const std::string& envelope : record.receipts()) {
    absl::StatusOr<Receipt> receipt = VerifyReceipt(keys, envelope);
    if (!receipt.ok()) {
      const size_t number = receipts.size() + 1;
      return WithContext(receipt.status(), absl::StrCat("receipt ", number, " of the export"));
    }

    const std::string id = receipt->verdict.evaluation_id();
    if (receipts.contains(id)) return Invalid("evaluation ", id, " has two receipts");
    receipts.emplace(id, *std::move(receipt));
  }
  return receipts;
}

// An export with an earlier time than it really has would excuse the receipts that it drops.
absl::Status CheckExportTime(const v1::BoardRecord& record, const Receipts& receipts) {
  absl::Time latest = absl::InfinitePast();
  for (const v1::BoardEvent& event : record.events()) {
    latest = std::max(latest, TimeOf(event.time()));
  }
  for (const auto& [id, receipt] : receipts) {
    latest = std::max(latest, TimeOf(receipt.verdict.sign_time()));
  }

  if (latest > TimeOf(record.time()) + kExportTimeSlack) {
    return Invalid("the export is dated before things that it holds");
  }
  return absl::OkStatus();
}

absl::Status CheckAttemptCounts(const v1::BoardRecord& record) {
  std::map<std::string, int64_t> granted = GrantedAttempts(record);

  // By entrant and problem.
  std::map<std::pair<std::string, std::string>, int> counts;

  for (const v1::Attempt& attempt : record.attempts()) {
    int& count = counts[{attempt.entrant(), attempt.problem()}];
    if (!attempt.unspent()) ++count;
    if (count > record.board().max_attempts() + granted[attempt.entrant()]) {
      return Invalid(attempt.entrant(), " has more attempts at ", attempt.problem(),
                     " than the board allows");
    }
  }
  return absl::OkStatus();
}

bool HasSameEntrantAndProblem(const v1::Attempt& attempt, const v1::Verdict& verdict) {
  return attempt.entrant() == verdict.submitter() && attempt.problem() == verdict.problem();
}

bool IsWronglyUnspent(const v1::Attempt& attempt, const v1::Verdict& verdict) {
  return attempt.unspent() && IsJudgement(verdict.outcome());
}

// The event, the listed attempt and the attempt's receipt must all agree.
absl::Status CheckNomination(const v1::Board& board, const v1::BoardEvent& event,
                             const Attempts& attempts, const Receipts& receipts) {
  const std::string& entrant = event.actor();
  const std::string& id = event.nomination().attempt_id();

  const bool present = attempts.contains(id) && receipts.contains(id);
  if (!present || attempts.at(id)->receipt_sha256() != receipts.at(id).payload_sha256) {
    return Invalid("the nominated attempt ", id, " is missing, or differs from its receipt");
  }

  const v1::Verdict& verdict = receipts.at(id).verdict;
  const bool listed_rightly = HasSameEntrantAndProblem(*attempts.at(id), verdict) &&
                              !IsWronglyUnspent(*attempts.at(id), verdict);
  const bool nominated_rightly =
      verdict.submitter() == entrant && verdict.problem() == event.nomination().problem();
  if (!listed_rightly || !nominated_rightly || !CountedOnBoard(verdict, board.name())) {
    return Invalid("the nominated attempt ", id, " is not one of ", entrant, " on this board");
  }
  return absl::OkStatus();
}

absl::Status CheckNominations(const v1::BoardRecord& record, const Receipts& receipts) {
  const v1::Board& board = record.board();
  Attempts attempts;
  for (const v1::Attempt& attempt : record.attempts()) attempts[attempt.evaluation_id()] = &attempt;

  absl::Time close_time =
      board.has_close_time() ? TimeOf(board.close_time()) : absl::InfiniteFuture();
  bool final_started = false;
  bool closed = false;
  for (const v1::BoardEvent& event : record.events()) {
    if (event.has_closing() || !event.cards().empty()) final_started = true;
    if (final_started || TimeOf(event.time()) >= close_time) closed = true;

    if (event.has_extension()) {
      if (closed) return Invalid("the board was extended after it had closed");
      close_time = TimeOf(event.extension().close_time());
    }
    if (!event.has_nomination()) continue;

    const std::string& id = event.nomination().attempt_id();
    const bool is_excused =
        !final_started && receipts.contains(id) && EndedLate(receipts.at(id).verdict, close_time);
    if (closed && !is_excused) {
      return Invalid(event.actor(), " nominated ", id, " after the board had closed");
    }
    RETURN_IF_ERROR(CheckNomination(board, event, attempts, receipts));
  }
  return absl::OkStatus();
}

// Whether these are the very files of the entrant's attempt.
bool AreFilesOfAttempt(const std::vector<Subject>& files, const std::string& entrant,
                       const std::string& attempt_id, const Receipts& receipts) {
  const auto found = receipts.find(attempt_id);
  if (found == receipts.end()) return false;

  const Receipt& attempt = found->second;
  return attempt.subjects == files && attempt.verdict.submitter() == entrant;
}

// A match has two attempts, and every other run has one.
bool IsOfAttemptsFiles(const Receipt& run_receipt, const Receipts& receipts) {
  const v1::BoardRun& run = run_receipt.verdict.run();
  if (run_receipt.verdict.compared() != IsMatch(run)) return false;

  const std::vector<Subject> own = SubjectsOfSide(run_receipt, /*is_old=*/false);
  if (!AreFilesOfAttempt(own, run.entrant(), run.attempt_id(), receipts)) return false;
  if (!IsMatch(run)) return true;

  const std::vector<Subject> of_rival = SubjectsOfSide(run_receipt, /*is_old=*/true);
  return AreFilesOfAttempt(of_rival, run.rival(), run.rival_attempt_id(), receipts);
}

bool FollowsFromHistory(const v1::Verdict& verdict, const Position& position) {
  const v1::BoardRun& run = verdict.run();
  if (!position.nominated.contains(run.attempt_id())) return false;
  if (run.round() > position.round) return false;
  if (!run.final() && !IsMatch(run)) return true;

  // A confirmation may be of an attempt that was replaced since, but a final may not.
  const auto is_entry = [&](const std::string& entrant, const std::string& attempt_id) {
    return position.EntryOf(entrant, verdict.problem()) == attempt_id;
  };
  if (IsMatch(run) && !is_entry(run.rival(), run.rival_attempt_id())) return false;
  return position.final_started() && is_entry(run.entrant(), run.attempt_id());
}

// Gives the verdicts of the board's runs.
absl::StatusOr<std::vector<v1::Verdict>> CheckRuns(const v1::BoardRecord& record,
                                                   const Receipts& receipts) {
  const Position position = Position::Of(record, TimeOf(record.time()));
  std::vector<v1::Verdict> verdicts;
  std::set<std::string> run_keys;

  for (const auto& [id, receipt] : receipts) {
    if (!receipt.verdict.has_run()) continue;
    const v1::BoardRun& run = receipt.verdict.run();

    if (run.board() != record.board().name() || !IsOfAttemptsFiles(receipt, receipts)) {
      return Invalid("the run ", id, " is not of the files that ", run.entrant(),
                     " nominated on this board");
    }
    if (!FollowsFromHistory(receipt.verdict, position)) {
      return Invalid("the history lacks the event that caused the run ", id);
    }

    const bool is_new = run_keys.insert(KeyOf(run)).second;
    if (!is_new) {
      return Invalid("the attempt ", run.attempt_id(), " was run twice for one purpose");
    }
    verdicts.push_back(receipt.verdict);
  }
  return verdicts;
}

bool IsNear(double listed, double recomputed) {
  return std::abs(listed - recomputed) <= kScoreTolerance * std::abs(recomputed);
}

bool IsNear(const v1::Interval& listed, const v1::Interval& recomputed) {
  return IsNear(listed.low(), recomputed.low()) && IsNear(listed.value(), recomputed.value()) &&
         IsNear(listed.high(), recomputed.high());
}

bool MatchesAgree(v1::Match listed, v1::Match recomputed) {
  if (!IsNear(listed.speedup(), recomputed.speedup())) return false;
  if (!IsNear(listed.witness_speedup(), recomputed.witness_speedup())) return false;

  for (v1::Match* match : {&listed, &recomputed}) {
    match->clear_speedup();
    match->clear_witness_speedup();
  }
  return listed.SerializeAsString() == recomputed.SerializeAsString();
}

bool StandingsAgree(const v1::Standing& listed, const v1::Standing& recomputed) {
  if (listed.entrant() != recomputed.entrant()) return false;
  if (listed.rank() != recomputed.rank()) return false;
  if (listed.attempts() != recomputed.attempts()) return false;
  if (listed.note() != recomputed.note()) return false;
  if (listed.too_close_to_call() != recomputed.too_close_to_call()) return false;
  if (!std::ranges::equal(listed.evaluation_ids(), recomputed.evaluation_ids())) return false;

  if (!IsNear(listed.score(), recomputed.score())) return false;
  return IsNear(listed.witness_score(), recomputed.witness_score());
}

absl::Status WrongStanding(const v1::Standing& standing) {
  return Invalid("the standing of ", standing.entrant(), " is not what the receipts give");
}

// Ranks the board again, and compares.
absl::Status CheckRanking(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) {
  v1::BoardRecord recomputed = record;
  Rank(runs, recomputed);

  const auto [wrong, missing] =
      std::ranges::mismatch(record.standings(), recomputed.standings(), StandingsAgree);
  if (wrong != record.standings().end()) return WrongStanding(*wrong);
  if (missing != recomputed.standings().end()) return WrongStanding(*missing);

  if (!std::ranges::equal(record.matches(), recomputed.matches(), MatchesAgree)) {
    return Invalid("the matches are not what the receipts give");
  }
  if (record.state() != recomputed.state()) {
    return Invalid("the board's state is not what the receipts give");
  }
  return absl::OkStatus();
}

// CSV

bool LooksLikeFormula(const std::string& text) {
  constexpr absl::string_view kFormulaStarts = "=+-@";

  const size_t first = text.find_first_not_of(' ');
  if (first == std::string::npos) return false;
  return kFormulaStarts.find(text[first]) != absl::string_view::npos;
}

// One quoted cell, on one line.
std::string CsvText(const std::string& text) {
  const std::string escaped =
      absl::StrReplaceAll(Printable(text), {{"\"", "\"\""}, {"\n", " "}, {"\t", " "}});

  // A spreadsheet takes what follows an apostrophe for text.
  const char* guard = LooksLikeFormula(escaped) ? "'" : "";
  return absl::StrCat("\"", guard, escaped, "\"");
}

// The five cells from "low" to "too_close_to_call".
std::string CsvScore(const v1::Standing& standing) {
  if (!standing.has_score()) return ",,,,";

  const v1::Interval& score = standing.score();
  const char* too_close = standing.too_close_to_call() ? "true" : "false";
  return absl::StrFormat("%.6f,%.6f,%.6f,%.6f,%s", score.low(), score.value(), score.high(),
                         standing.witness_score(), too_close);
}

std::string CsvLine(const v1::Standing& standing) {
  const std::string rank = standing.rank() > 0 ? absl::StrCat(standing.rank()) : "";
  const std::string evaluations = absl::StrJoin(standing.evaluation_ids(), " ");

  const std::vector<std::string> cells = {
      rank,
      CsvText(standing.entrant()),
      CsvScore(standing),
      absl::StrCat(standing.attempts()),
      CsvText(standing.note()),
      CsvText(evaluations),
  };
  return absl::StrJoin(cells, ",") + "\r\n";
}

}  // namespace

absl::StatusOr<std::string> SignExport(const SigningKey& key, const v1::BoardRecord& record) {
  const std::string& name = record.board().name();
  const Subject subject{name, Sha256Hex(name)};
  return SignStatement(key, {subject}, kPredicateType, record);
}

absl::StatusOr<v1::BoardRecord> AuditExport(const std::vector<PublicKey>& keys,
                                            const std::string& envelope) {
  v1::BoardRecord record;
  const absl::Status opened = OpenStatement(&keys, envelope, kPredicateType, record).status();
  RETURN_IF_ERROR(WithContext(opened, "the export"));
  ASSIGN_OR_RETURN(const Receipts receipts, VerifyReceipts(keys, record));

  RETURN_IF_ERROR(CheckExportTime(record, receipts));
  RETURN_IF_ERROR(CheckAttemptCounts(record));
  RETURN_IF_ERROR(CheckNominations(record, receipts));
  ASSIGN_OR_RETURN(const std::vector<v1::Verdict> runs, CheckRuns(record, receipts));

  RETURN_IF_ERROR(CheckRanking(record, runs));
  return record;
}

ReceiptTracer::ReceiptTracer(const std::vector<PublicKey>& keys, const v1::BoardRecord& record)
    : keys_(keys), record_(record) {
  for (const v1::Attempt& attempt : record.attempts()) {
    attempts_[attempt.evaluation_id()] = &attempt;
    hashes_[attempt.evaluation_id()] = attempt.receipt_sha256();
  }

  // The audit has verified them.
  for (const std::string& envelope : record.receipts()) {
    const absl::StatusOr<Receipt> receipt = ReadUnverifiedReceipt(envelope);
    if (!receipt.ok() || !receipt->verdict.has_run()) continue;
    hashes_[receipt->verdict.evaluation_id()] = receipt->payload_sha256;
  }
}

absl::StatusOr<std::string> ReceiptTracer::Trace(const std::string& envelope) const {
  ASSIGN_OR_RETURN(const Receipt held, VerifyReceipt(keys_, envelope));
  const v1::Verdict& verdict = held.verdict;
  const std::string& id = verdict.evaluation_id();

  const std::string& board = record_.board().name();
  const bool counted = verdict.run().board() == board || CountedOnBoard(verdict, board);
  if (!counted) return "it never counted on this board";

  if (attempts_.contains(id) && !HasSameEntrantAndProblem(*attempts_.at(id), verdict)) {
    return Invalid("ALTERED: the export gives evaluation ", id, " to another entrant or problem");
  }

  if (attempts_.contains(id) && IsWronglyUnspent(*attempts_.at(id), verdict)) {
    return Invalid("ALTERED: the export says that evaluation ", id, " got no judgement");
  }

  const std::string exported_hash = hashes_.contains(id) ? hashes_.at(id) : "";
  if (exported_hash == held.payload_sha256) {
    return verdict.has_run() ? "it is there, as a run" : "it is there, as an attempt";
  }
  if (!exported_hash.empty()) {
    return Invalid("ALTERED: the export has another receipt for evaluation ", id);
  }

  const absl::Time stored_by = TimeOf(verdict.sign_time()) + kReceiptStoringTime;
  if (stored_by >= TimeOf(record_.time())) {
    return "it may be newer than this export; audit a later one";
  }
  return Invalid("DROPPED: evaluation ", id,
                 " counted on this board, and the export lacks its receipt");
}

std::string StandingsCsv(const v1::BoardRecord& record) {
  std::string csv =
      "rank,entrant,low,score,high,witness_score,too_close_to_call,attempts,note,evaluations\r\n";
  for (const v1::Standing& standing : record.standings()) csv += CsvLine(standing);
  return csv;
}

}  // namespace kernseal

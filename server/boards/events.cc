#include "server/boards/events.h"

#include <algorithm>
#include <iterator>

#include "absl/time/clock.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/boards/rules.h"

namespace kernseal {
namespace {

// How much of a caller's text a message repeats.
constexpr size_t kQuotedBytes = 100;

// An attempt that no worker takes must not hold up the final for ever.
constexpr absl::Duration kLongestWaitForAttempts = absl::Hours(1);

absl::Status CheckCanNominate(const v1::Board& board, const Position& position,
                              const std::string& entrant, const v1::Evaluation& attempt) {
  const bool is_excused =
      !position.final_started() && EndedLate(attempt.verdict(), position.close_time);
  if (position.closed && !is_excused) return Unmet("the board ", board.name(), " has closed");
  if (!position.opened) return Unmet("the board ", board.name(), " is not open yet");
  if (position.disqualified.contains(entrant)) {
    return Unmet("you are disqualified from this board: ", position.disqualified.at(entrant));
  }

  // Otherwise an entrant could go back to the luckiest of their confirmations.
  if (position.nominated.contains(attempt.id())) {
    return Unmet("an attempt can be nominated only once; submit it again");
  }

  const v1::Verdict& verdict = attempt.verdict();
  if (verdict.outcome() != v1::SCORED || verdict.compared()) {
    return Unmet("only a SCORED evaluation that is no comparison can be nominated");
  }
  if (verdict.effort() == v1::EFFORT_QUICK) {
    return Unmet("a quick evaluation cannot be nominated; submit it again at the standard effort");
  }
  if (!CountedOnBoard(verdict, board.name())) {
    return Unmet("that evaluation did not count as an attempt on ", board.name());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Cards> CardsFor(Store& store, const v1::Board& board) {
  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, store.jobs.Workers());
  return FindCards(workers, board.gpu_model(), board.software(), board.cards(), absl::Now());
}

absl::Status CheckIsSubmitter(Store& store, const std::string& name) {
  ASSIGN_OR_RETURN(const std::vector<Tokens::Listed> tokens, store.tokens.List());

  const auto has_the_name = [&](const Tokens::Listed& token) { return token.caller.name == name; };
  if (name == kLocalSubmitter || std::ranges::any_of(tokens, has_the_name)) return absl::OkStatus();
  return absl::NotFoundError("no token has the name '" + Printable(name, kQuotedBytes) + "'");
}

absl::Status MakeNomination(Store& store, const std::string& attempt_id, const v1::Board& board,
                            const Position& position, v1::BoardEvent& event) {
  const std::string& entrant = event.actor();
  ASSIGN_OR_RETURN(const v1::Evaluation attempt, store.evaluations.Get(attempt_id, entrant));

  const bool is_entry_already = position.EntryOf(entrant, attempt.problem()) == attempt.id();
  if (is_entry_already) return absl::OkStatus();
  RETURN_IF_ERROR(CheckCanNominate(board, position, entrant, attempt));

  event.mutable_nomination()->set_problem(attempt.problem());
  event.mutable_nomination()->set_attempt_id(attempt.id());
  return absl::OkStatus();
}

absl::Status MakeDisqualification(const v1::DisqualifyEntryRequest& request,
                                  const Position& position, v1::BoardEvent& event) {
  if (!position.entries.contains(request.entrant())) {
    const std::string quoted = Printable(request.entrant(), kQuotedBytes);
    return absl::NotFoundError("this board has no entry of '" + quoted + "'");
  }

  event.mutable_disqualification()->set_entrant(request.entrant());
  event.set_reason(request.reason());
  return absl::OkStatus();
}

absl::Status ChooseFinalCards(Store& store, const v1::Board& board, v1::BoardEvent& event) {
  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store, board));

  const auto first = cards.uuids.begin();
  event.mutable_cards()->Assign(first, std::next(first, board.cards()));
  return absl::OkStatus();
}

absl::Status MakeClosing(Store& store, const v1::Board& board, const Position& position,
                         v1::BoardEvent& event) {
  if (position.final_started()) return absl::OkStatus();

  *event.mutable_closing() = v1::BoardEvent::Closing();
  return ChooseFinalCards(store, board, event);
}

absl::Status MakeReinstatement(const v1::ReinstateEntryRequest& request, const Position& position,
                               v1::BoardEvent& event) {
  if (!position.disqualified.contains(request.entrant())) {
    const std::string quoted = Printable(request.entrant(), kQuotedBytes);
    return Unmet("'", quoted, "' is not disqualified from this board");
  }

  event.mutable_reinstatement()->set_entrant(request.entrant());
  event.set_reason(request.reason());
  return absl::OkStatus();
}

absl::Status MakeExtension(const v1::ExtendBoardRequest& request, const Position& position,
                           v1::BoardEvent& event) {
  // Its entrants' sources are public by then.
  if (position.closed) return Unmet("the board ", position.board, " has closed");

  if (TimeOf(request.close_time()) == position.close_time) return absl::OkStatus();
  RETURN_IF_ERROR(CheckExtension(request.close_time(), position.close_time));

  *event.mutable_extension()->mutable_close_time() = request.close_time();
  event.set_reason(request.reason());
  return absl::OkStatus();
}

absl::Status MakeGrant(const v1::GrantAttemptsRequest& request, const Position& position,
                       v1::BoardEvent& event) {
  if (position.closed) return Unmet("the board ", position.board, " has closed");
  RETURN_IF_ERROR(CheckGrant(request.attempts()));

  event.mutable_grant()->set_entrant(request.entrant());
  event.mutable_grant()->set_attempts(request.attempts());
  event.set_reason(request.reason());
  return absl::OkStatus();
}

absl::StatusOr<bool> AwaitsLateAttempts(Store& store, const Position& position, absl::Time now) {
  if (now > position.close_time + kLongestWaitForAttempts) return false;

  const absl::Time since = position.close_time - kLongestWaitForAttempts;
  ASSIGN_OR_RETURN(const auto attempts, store.boards.LatestAttempts(position.board, since));

  return std::ranges::any_of(attempts, [&](const v1::Evaluation& attempt) {
    if (attempt.state() == v1::STATE_QUEUED) return true;

    const v1::Verdict& verdict = attempt.verdict();
    const bool could_be_entry =
        verdict.outcome() == v1::SCORED && !position.nominated.contains(attempt.id());
    return could_be_entry && now < TimeOf(verdict.sign_time()) + kTimeToNominate;
  });
}

}  // namespace kernseal

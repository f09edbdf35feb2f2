// Decides whether something may happen to a board, and makes the event that says so.
//
// Each Make function gets an event that has its time and its actor. It fills in the rest, or leaves
// the event without a kind if there is nothing to add. A failure is the caller's to hear.
#pragma once

#include <string>

#include "server/boards/position.h"
#include "server/cards.h"
#include "server/store/store.h"

namespace kernseal {

// The cards in service that the board can run on. Fails if they are too few for its final.
absl::StatusOr<Cards> CardsFor(Store& store, const v1::Board& board);

// NOT_FOUND for a name under which nobody can have submitted. A ruling on it would stay in the
// history, and help nobody.
absl::Status CheckIsSubmitter(Store& store, const std::string& name);

// The event's actor is the entrant.
absl::Status MakeNomination(Store& store, const std::string& attempt_id, const v1::Board& board,
                            const Position& position, v1::BoardEvent& event);

absl::Status MakeDisqualification(const v1::DisqualifyEntryRequest& request,
                                  const Position& position, v1::BoardEvent& event);
absl::Status MakeReinstatement(const v1::ReinstateEntryRequest& request, const Position& position,
                               v1::BoardEvent& event);
absl::Status MakeExtension(const v1::ExtendBoardRequest& request, const Position& position,
                           v1::BoardEvent& event);
absl::Status MakeGrant(const v1::GrantAttemptsRequest& request, const Position& position,
                       v1::BoardEvent& event);

// There is nothing to add if the final has started.
absl::Status MakeClosing(Store& store, const v1::Board& board, const Position& position,
                         v1::BoardEvent& event);

// Makes the event start a final, on the first of the board's cards in the order of their UUIDs.
absl::Status ChooseFinalCards(Store& store, const v1::Board& board, v1::BoardEvent& event);

// For a board whose closing time has come: whether an attempt is still to end, or to be nominated.
absl::StatusOr<bool> AwaitsLateAttempts(Store& store, const Position& position, absl::Time now);

}  // namespace kernseal

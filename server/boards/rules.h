// What an admin's settings for a board must satisfy.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/board.pb.h"
#include "server/cards.h"

namespace kernseal {

// What can be checked of a new board without knowing its problems or its GPUs. Its defaults must
// have been filled in.
absl::Status CheckBoard(const v1::Board& board);

// The least difference that a board can resolve on the problem, as a share such as 0.01. It fails
// if that is over `margin`, unless that is 0.
//
// A forged stamp can hide some microseconds, and two runners can differ steadily. Together they
// are held against the shortest scored case, at the speed of light on these cards.
absl::StatusOr<double> ResolutionOf(const Problem& problem, const Cards& cards, double margin);

// `present` is InfiniteFuture for a board with no closing time.
absl::Status CheckExtension(const google::protobuf::Timestamp& wanted, absl::Time present);

absl::Status CheckGrant(int attempts);

// A title or a reason is public, and must be one short printable line. `what` is for the message.
absl::Status CheckPublicText(const std::string& what, const std::string& text);

}  // namespace kernseal

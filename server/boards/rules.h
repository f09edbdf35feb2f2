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

// Refuses a problem on which the board could not resolve its margin, a share such as 0.01.
//
// A forged stamp can hide some microseconds, and two runners can differ steadily. Together they
// must be within the margin of the shortest scored case, at the speed of light on these cards.
absl::Status CheckResolves(const Problem& problem, const Cards& cards, double margin);

// A title or a reason is public, and must be one short printable line. `what` is for the message.
absl::Status CheckPublicText(const std::string& what, const std::string& text);

}  // namespace kernseal

#pragma once

#include <string>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/board.pb.h"
#include "server/cards.h"

namespace kernseal {

// What can be checked of a new board without knowing its problems or its GPUs.
absl::Status CheckBoard(const v1::Board& board);

// Refuses a problem with a scored case so short, at the speed of light on these cards, that what a
// forged stamp can hide and the floor between runners are together more than the margin.
absl::Status CheckResolves(const Problem& problem, const Cards& cards, double margin);

// For a title or a reason, which are public.
absl::Status CheckPublicText(const std::string& what, const std::string& text);

}  // namespace kernseal

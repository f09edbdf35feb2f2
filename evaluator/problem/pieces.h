// Cuts tensors into pieces: for the judge's kernels, which count in 32 bits, and for a reference
// that has no room for a whole case.
#pragma once

#include <cstdint>
#include <vector>

#include "evaluator/problem/problem.h"

namespace kernseal {

// Neighbouring elements of one tensor, at most limits::kPieceElements. It may be empty.
struct Piece {
  int64_t first = 0;
  int64_t elements = 0;
};

// Whole rows, which together are the tensor. One that the judge's kernels can take is one piece.
std::vector<Piece> PiecesForKernels(const Extent& extent);

// The piece of an output that is checked at `index`, among the case's `pieces`. None is larger than
// the first. Where the outputs have a batch, their pieces hold the same part of it.
Piece PieceToCheck(const Problem& problem, const Case& shape, size_t output, int64_t index);

// Sets the case's `pieces` to the nearest number that works, once it has its extents.
absl::Status ResolvePieces(const Problem& problem, Case& shape);

}  // namespace kernseal

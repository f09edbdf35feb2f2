#include "evaluator/problem/pieces.h"

#include <algorithm>

#include "base/limits.h"

namespace kernseal {
namespace {

// What is aimed at for a tensor that must be cut. With a row more, it is still within the limit.
constexpr int64_t kUsualPieceElements = int64_t{1} << 30;

int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t PiecesNeeded(const Extent& extent) {
  if (extent.elements <= limits::kPieceElements) return 1;
  return DivideRoundingUp(extent.elements, kUsualPieceElements);
}

// One of `count` pieces, which are cut only after a multiple of `unit` elements.
Piece Cut(const Extent& extent, int64_t unit, int64_t count, int64_t index) {
  const int64_t units = DivideRoundingUp(extent.elements, unit);
  const int64_t step = DivideRoundingUp(units, count) * unit;

  const int64_t first = std::min(index * step, extent.elements);
  return {.first = first, .elements = std::min(step, extent.elements - first)};
}

// The length of the batch, or 0 for a problem without one.
absl::StatusOr<int64_t> BatchOf(const Problem& problem, const Case& shape) {
  int64_t batch = 0;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (!problem.tensors[i].batch) continue;

    const int64_t first_side = shape.extents[i].shape[0];
    if (batch != 0 && first_side != batch) {
      return Invalid("the batch of ", problem.tensors[i].name, " is ", first_side,
                     ", but that of the tensors before it is ", batch);
    }
    batch = first_side;
  }
  return batch;
}

}  // namespace

std::vector<Piece> PiecesForKernels(const Extent& extent) {
  const int64_t count = PiecesNeeded(extent);

  std::vector<Piece> pieces;
  for (int64_t index = 0; index < count; ++index) {
    const Piece piece = Cut(extent, extent.columns, count, index);
    if (piece.elements > 0) pieces.push_back(piece);
  }
  return pieces;
}

Piece PieceToCheck(const Problem& problem, const Case& shape, size_t output, int64_t index) {
  const Extent& extent = shape.extents[output];
  const bool has_batch = problem.tensors[output].batch;

  const int64_t unit = has_batch ? extent.elements / extent.shape[0] : extent.columns;
  return Cut(extent, unit, shape.pieces, index);
}

absl::Status ResolvePieces(const Problem& problem, Case& shape) {
  // A checker sees whole outputs, and only its items are compared.
  if (problem.rule.kind == RuleKind::kChecker) {
    if (shape.pieces > 1) return Invalid("a checker cannot work in pieces");
    return absl::OkStatus();
  }

  const std::vector<size_t> outputs = Outputs(problem);
  for (const size_t output : outputs) {
    shape.pieces = std::max(shape.pieces, PiecesNeeded(shape.extents[output]));
  }
  if (shape.pieces > 1 && problem.sampled_rows > 0) {
    return Invalid("sampled_rows needs an output of one piece, with under 2^31 elements");
  }

  // No piece of a batch is empty.
  ASSIGN_OR_RETURN(const int64_t batch, BatchOf(problem, shape));
  if (batch > 0) shape.pieces = DivideRoundingUp(batch, DivideRoundingUp(batch, shape.pieces));

  for (const size_t output : outputs) {
    if (PieceToCheck(problem, shape, output, 0).elements > limits::kPieceElements) {
      return Invalid("a piece of ", problem.tensors[output].name,
                     " has 2^31 elements or more; raise 'pieces', or drop 'batch'");
    }
  }
  return absl::OkStatus();
}

}  // namespace kernseal

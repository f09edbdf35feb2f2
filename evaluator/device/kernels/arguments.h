// The arguments and results of the judge's kernels. Compiled for the host and for the device.
//
// The host passes these structs to kernels as bytes. None owns the memory at its addresses.
#pragma once

#include <cstdint>

#include "evaluator/problem/change.h"
#include "evaluator/problem/data_type.h"

namespace kernseal {

// A device address.
using Address = uint64_t;

// Every block of the judge's kernels has this many.
inline constexpr unsigned kBlockThreads = 256;
// Elements that one thread draws from one ChaCha block.
inline constexpr unsigned kDrawsForEachThread = 16;
// The kernels Copy and Read take this many bytes at a time.
inline constexpr uint64_t kVectorBytes = 16;
// Rows are compared in segments of this many elements.
inline constexpr unsigned kSegment = 1024;

// NaN in every floating-point type.
inline constexpr uint8_t kPoison = 0xFF;
// Lies around writable tensors. Unlike NaN, no computation on poison gives it back.
inline constexpr uint8_t kSlackByte = 0xFB;

// A ChaCha key.
struct Key {
  uint32_t words[8];
};

// A tensor as rows of `columns` elements. The last row may be short.
struct TensorView {
  Address address;
  uint32_t elements;
  uint32_t columns;
  DataType type;
};

// Fills a tensor with random values.
struct DrawArguments {
  TensorView tensor;
  Key key;
  // For choices that can be read off the values anyway, such as a row's scale.
  uint64_t salt;

  // For a floating-point type. Each value is multiplied by `scale`.
  Distribution distribution;
  float scale;

  // For an integer type: the values are uniform in [low, low + span).
  int64_t low;
  uint64_t span;
};

// Makes one change to an input that has been drawn.
struct AlterArguments {
  // Its `elements` and `columns` are not used, so the tensor may be of any size.
  TensorView tensor;
  Change change;
};

// Picks one row from each of `samples` equal stretches of the rows, and a sign for each column.
struct SampleArguments {
  Key key;
  // The results: a uint32_t for each sample, and a float for each column, which is 1 or -1.
  Address rows_to_check;
  Address signs;
  uint32_t samples;
  uint32_t rows;
  uint32_t columns;
};

// What a comparison takes for an error.
enum class Measure : uint8_t {
  // The difference that rounding to the output's type does not explain, over the element's scale.
  kBeyondRounding,
  // 0 for the expected value as the type stores it, and otherwise infinite.
  kExact,
  // The difference over `atol + rtol * |expected|`.
  kAllClose,
  // For each row, the L2 norm of the differences over that of the expected values.
  kRowL2,
  // The tensor itself holds the errors, as a checker found them.
  kItems,
  // For each row, how far its sum under random signs is from the expected one.
  kProjection,
};

// The result of one comparison, which must start as zeros.
//
// A worst error is packed with its index: the float's bits above, the complement of the index
// below.
struct Report {
  unsigned long long worst_element;
  unsigned long long worst_row;
  unsigned long long misses;

  // Where the elements that miss lie: the ends of their indices in the whole tensor, and of their
  // columns. Each first one is stored as its complement, so that all four are maxima.
  unsigned long long first_miss;
  unsigned long long last_miss;
  unsigned long long first_miss_column;
  unsigned long long last_miss_column;

  // Under kBeyondRounding, sums of the scaled differences. The first counts those upwards as
  // positive, and the second those away from zero.
  double signed_sum;
  double outward_sum;

  // Of the worst element, with its index within the whole tensor.
  double value;
  double expected;
  double scale;
  uint32_t element_index;
};

// For Compare, and then FinishRows.
struct CompareArguments {
  // With `elements` counting only the rows that are compared.
  TensorView actual;
  // double and float, for each compared element. For each row under kProjection.
  Address expected;
  Address scale;
  // If set, the rows of `actual` to compare.
  Address rows_to_check;
  // Under kProjection, as Sample drew them.
  Address signs;

  // Two doubles for each row, zero between uses.
  Address sums;
  // A Report.
  Address report;

  // Under kAllClose.
  double atol;
  double rtol;
  // Errors beyond this count as misses.
  double limit;
  // Threads that share a segment: 1 or 32.
  uint32_t lanes;
  Measure measure;
};

// Addresses are multiples of 16, and so is `bytes`.
struct CopyArguments {
  Address to;
  Address from;
  uint64_t bytes;
};

// Finds bytes other than kSlackByte in [begin, tensor) and [tensor + bytes, end). The result is the
// complement of the first one's offset from `begin`, or stays 0.
struct SlackArguments {
  Address begin;
  Address tensor;
  uint64_t bytes;
  Address end;
  Address result;
};

// Adds a hash of the tensor to the 64 bits at `result`.
struct FingerprintArguments {
  TensorView tensor;
  uint64_t salt;
  Address result;
};

// Makes the old side's output the reference of a comparison that has no pack.
struct AdoptArguments {
  TensorView old;
  Address expected;
  Address scale;
  // A Magnitude for this output.
  Address magnitude;
  // Counts the elements that are still poison.
  Address unwritten;
};

// Sums over the finite elements of every turn so far, since one turn's only element may be near
// zero.
struct Magnitude {
  double squares;
  double elements;
};

// How Spoil changes a tensor.
enum class Damage : uint8_t {
  // Rounds every element to fewer bits.
  kCoarsen,
  // Copies the first element to all the others.
  kBroadcastFirst,
  // Clears one tile in the middle.
  kZeroTile,
};

// For Spoil.
struct DamageArguments {
  TensorView tensor;
  Damage damage;
  // Those that kCoarsen leaves.
  int mantissa_bits;
};

// For the kernels of gpu.cu, each of which says what `data` and `count` mean to it.
struct ProbeArguments {
  Address data;
  uint64_t count;
  Address result;
};

}  // namespace kernseal

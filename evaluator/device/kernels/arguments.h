// The arguments and results of the judge's kernels. Compiled for the host and for the device.
#pragma once

#include <cstdint>

#include "evaluator/problem/data_type.h"

namespace kernseal {

// A device address.
using Address = uint64_t;

inline constexpr unsigned kBlockThreads = 256;
// Elements that one thread draws from one ChaCha block.
inline constexpr unsigned kDrawsForEachThread = 16;
// Rows are compared in segments of this many elements.
inline constexpr unsigned kSegment = 1024;
// NaN in every floating-point type.
inline constexpr uint8_t kPoison = 0xFF;
// Lies around writable tensors. Unlike NaN, no computation on poison gives it back.
inline constexpr uint8_t kSlackByte = 0xFB;

struct Key {
  uint32_t words[8];
};

struct TensorView {
  Address address;
  uint32_t elements;
  uint32_t columns;
  DataType type;
};

struct DrawArguments {
  TensorView tensor;
  Key key;
  // For choices that can be read off the values anyway, such as a row's scale.
  uint64_t salt;
  Distribution distribution;
  float scale;
  int64_t low;
  uint64_t span;
};

// Picks one row from each of `samples` equal stretches of the rows, and a sign for each column.
struct SampleArguments {
  Key key;
  Address rows_to_check;
  Address signs;
  uint32_t samples;
  uint32_t rows;
  uint32_t columns;
};

enum class Measure : uint8_t { kBeyondRounding, kExact, kAllClose, kRowL2, kItems, kProjection };

// A worst error is packed with its index: the float's bits above, the complement of the index
// below.
struct Report {
  unsigned long long worst_element;
  unsigned long long worst_row;
  unsigned long long misses;
  double signed_sum;
  double outward_sum;
  // Of the worst element, with its index within the whole tensor.
  double value;
  double expected;
  double scale;
  uint32_t element_index;
};

struct CompareArguments {
  // With `elements` counting only the rows that are compared.
  TensorView actual;
  // double and float, for each compared element. For each row under kProjection.
  Address expected;
  Address scale;
  // If set, the rows of `actual` to compare.
  Address rows_to_check;
  Address signs;
  // Two doubles for each row, zero between uses.
  Address sums;
  Address report;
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

enum class Damage : uint8_t { kCoarsen, kBroadcastFirst, kZeroTile };

struct DamageArguments {
  TensorView tensor;
  Damage damage;
  int mantissa_bits;
};

// For the kernels of gpu.cu.
struct ProbeArguments {
  Address data;
  uint64_t count;
  Address result;
};

}  // namespace kernseal

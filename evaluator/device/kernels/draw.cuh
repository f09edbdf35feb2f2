// Secret inputs and secret samples, from ChaCha8.
//
// A key must always give the same bits. Compilers fuse a product with the sum that it feeds, so do
// not regroup the floating-point arithmetic here.
#pragma once

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

constexpr int kChaChaWords = 16;

__device__ __forceinline__ uint32_t RotateLeft(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

__device__ __forceinline__ void QuarterRound(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
  a += b;
  d = RotateLeft(d ^ a, 16);
  c += d;
  b = RotateLeft(b ^ c, 12);

  a += b;
  d = RotateLeft(d ^ a, 8);
  c += d;
  b = RotateLeft(b ^ c, 7);
}

// Writes block number `counter` of the key's stream to `x`. The nonce is zero.
__device__ __forceinline__ void ChaCha8(const Key& key, uint32_t counter,
                                        uint32_t (&x)[kChaChaWords]) {
  const uint32_t* k = key.words;
  // clang-format off
  const uint32_t start[kChaChaWords] = {
      0x61707865, 0x3320646E, 0x79622D32, 0x6B206574,
      k[0],       k[1],       k[2],       k[3],
      k[4],       k[5],       k[6],       k[7],
      counter,    0,          0,          0};
  // clang-format on

#pragma unroll
  for (int i = 0; i < kChaChaWords; ++i) x[i] = start[i];

  // A round over the columns, and then one over the diagonals.
#pragma unroll
  for (int round = 0; round < 8; round += 2) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      QuarterRound(x[i], x[4 + i], x[8 + i], x[12 + i]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      QuarterRound(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
    }
  }

#pragma unroll
  for (int i = 0; i < kChaChaWords; ++i) x[i] += start[i];
}

// In [-1, 1).
__device__ inline float Uniform(uint32_t bits) {
  // The largest integers round up to 1 as floats.
  constexpr float kJustUnderOne = 0x1.fffffep-1F;
  return fminf(static_cast<int32_t>(bits) * 0x1p-31F, kJustUnderOne);
}

// Two independent standard normal values, by Box and Muller. The radius is never quite zero.
__device__ inline float2 Normals(uint32_t radius_bits, uint32_t angle_bits) {
  constexpr float kPi = 3.14159265F;
  constexpr float kLeastSquaredRadius = 1e-7F;

  const float fraction = (radius_bits + 0.5F) * 0x1p-32F;
  const float radius = sqrtf(fmaxf(-2 * __logf(fraction), kLeastSquaredRadius));
  const float angle = Uniform(angle_bits) * kPi;
  return make_float2(radius * __cosf(angle), radius * __sinf(angle));
}

// Applies the profile to one standard draw. Each kind of choice adds its own number to the salt,
// and so is independent of the others. Draw uses the next, which is 5.
__device__ __noinline__ float Shape(const Distribution& profile, uint64_t salt, uint32_t index,
                                    uint32_t columns, float standard) {
  const uint32_t row = index / columns;
  const uint64_t element_bits = Mix(salt, index);
  const uint64_t row_bits = Mix(salt + 1, row);

  float octaves =
      profile.row_octaves * Uniform(row_bits) + profile.element_octaves * Uniform(element_bits);
  if (profile.column_octaves != 0) {
    const uint32_t column = index - row * columns;
    octaves += profile.column_octaves * Uniform(Mix(salt + 2, column));
  }

  if (profile.clusters != 0) {
    const uint32_t cluster = __umulhi(element_bits, profile.clusters);
    standard = 2 * Uniform(Mix(salt + 3, cluster)) + profile.cluster_width * standard;
  }

  float value =
      profile.mean + profile.row_shift * Uniform(row_bits >> 32) + profile.deviation * standard;
  if (profile.cancel != 0) {
    // Two neighbours get the same term, with opposite signs.
    const uint64_t pair_bits = Mix(salt + 4, index / 2);
    const float signed_cancel = index % 2 == 0 ? profile.cancel : -profile.cancel;
    value += signed_cancel * Normals(pair_bits, pair_bits >> 32).x;
  }
  value *= exp2f(octaves);

  // The element's top 24 bits, as a fraction.
  const bool is_rare = static_cast<uint32_t>(element_bits >> 40) * 0x1p-24F < profile.rare_share;
  if (is_rare) return profile.replace_rare ? profile.rare_value : value * profile.rare_scale;
  return value;
}

// A finite draw stays finite, however narrow the type.
__device__ __noinline__ uint64_t EncodeDraw(float value, DataType type, uint64_t more_bits) {
  if (!isfinite(value)) return Encode(value, type);

  // A double's low bits are filled in, or reading it as a float would lose nothing.
  if (type == DataType::kF64) {
    return Encode(value * (1 + static_cast<int64_t>(more_bits) * 0x1p-86), type);
  }

  const double largest = FormatOf(type).max;
  const double clamped = fmin(fmax(double{value}, -largest), largest);
  return Encode(clamped, type);
}

// Whether a mean and a deviation say all, so that Shape is not needed.
__device__ inline bool IsPlain(const Distribution& profile) {
  return profile.row_octaves == 0 && profile.column_octaves == 0 && profile.element_octaves == 0 &&
         profile.row_shift == 0 && profile.clusters == 0 && profile.cancel == 0 &&
         profile.rare_share == 0;
}

// A warp fills a tile of 512 neighbouring elements, each lane one in every 32.
__global__ void Draw(const __grid_constant__ DrawArguments arguments) {
  const TensorView& tensor = arguments.tensor;
  const Distribution& profile = arguments.distribution;
  const bool plain = IsPlain(profile);
  constexpr uint32_t kTile = kWarpLanes * kDrawsForEachThread;
  const uint32_t tiles = (tensor.elements + kTile - 1) / kTile;

  FOR_EACH(thread, tiles * kWarpLanes) {
    uint32_t words[kDrawsForEachThread];
    ChaCha8(arguments.key, thread, words);

    const auto first = static_cast<uint32_t>(thread / kWarpLanes * kTile + thread % kWarpLanes);
    float2 normals = make_float2(0, 0);
#pragma unroll
    for (uint32_t i = 0; i < kDrawsForEachThread; ++i) {
      const uint32_t index = first + kWarpLanes * i;
      if (index >= tensor.elements) break;

      if (!IsFloat(tensor.type)) {
        // A span can need more than one word, so the salt gives the low half.
        const uint64_t wide = uint64_t{words[i]} << 32 | Mix(arguments.salt, index) >> 32;
        StoreBits(tensor, index, arguments.low + __umul64hi(wide, arguments.span));
        continue;
      }

      // Two words make two normal values, for this element and the next.
      if (i % 2 == 0) normals = Normals(words[i], words[i | 1]);
      const float normal = i % 2 == 0 ? normals.x : normals.y;
      const float standard = profile.uniform ? Uniform(words[i]) : normal;
      const float shaped = plain ? profile.mean + profile.deviation * standard
                                 : Shape(profile, arguments.salt, index, tensor.columns, standard);
      const float value = arguments.scale * shaped;

      if (tensor.type == DataType::kF32) {
        At<float>(tensor.address)[index] = value;
      } else {
        const uint64_t more_bits = Mix(arguments.salt + 5, index);
        StoreBits(tensor, index, EncodeDraw(value, tensor.type, more_bits));
      }
    }
  }
}

// Whether a position lies in the run of one line: at its start, at its end, or anywhere.
__device__ inline bool IsInRaggedRun(const Change& change, uint64_t line, uint64_t position) {
  const uint64_t length = change.stretch.length;
  const uint64_t count = Mix(change.salt + 1, line) % length;
  const uint64_t room = length - count;

  const uint64_t begins[] = {0, room, Mix(change.salt + 2, line) % (room + 1)};
  const uint64_t begin = begins[change.salt % 3];
  return position >= begin && position < begin + count;
}

// What the change makes of a value at this position along one line of its side. `bits` are random.
__device__ inline double Changed(const Change& change, double value, uint64_t line,
                                 uint64_t position, uint64_t bits) {
  const auto length = static_cast<double>(change.stretch.length);
  const double random = (bits >> 11) * 0x1p-53;
  const double along = static_cast<double>(position) / fmax(length - 1, 1.0);

  switch (change.action) {
    case Change::Action::kMultiply:
      return value * change.value;
    case Change::Action::kAdd:
      return value + change.value;
    case Change::Action::kRamp:
      return value + along * change.value;
    case Change::Action::kGrow:
      return value * pow(change.value, along);
    case Change::Action::kSort: {
      const double jittered = (static_cast<double>(position) + random) / length;
      return change.value + jittered * (change.other - change.value);
    }
    case Change::Action::kFlush:
      return fabs(value) < change.value ? 0 : value;
    case Change::Action::kJitter:
      return value * (1 + change.value * (2 * random - 1));
    case Change::Action::kSprinkle:
      return random < change.other ? change.value : value;
    case Change::Action::kAddPeriodically: {
      const auto period = static_cast<uint64_t>(change.other);
      return position % period == change.salt % period ? value + change.value : value;
    }
    case Change::Action::kSetRaggedRuns:
      return IsInRaggedRun(change, line, position) ? change.value : value;
    case Change::Action::kMultiplyAtRandom:
      return value * change.value * pow(change.other / change.value, random);
    default:
      return change.value;
  }
}

// Thread i changes element i of the stretch.
__global__ void Alter(const __grid_constant__ AlterArguments arguments) {
  const TensorView& tensor = arguments.tensor;
  const Change& change = arguments.change;
  const Stretch& stretch = change.stretch;
  const uint64_t width = stretch.end - stretch.begin;

  FOR_EACH(i, stretch.count()) {
    const uint64_t bits = Mix(change.salt, i);
    const uint64_t outer = i / stretch.stride / width;
    const uint64_t line = outer * stretch.stride + i % stretch.stride;
    const bool scatters = change.action == Change::Action::kScatter;
    const uint64_t position =
        scatters ? bits % stretch.length : stretch.begin + i / stretch.stride % width;
    const uint64_t index =
        stretch.first + (outer * stretch.length + position) * stretch.stride + i % stretch.stride;

    double value = Changed(change, Load(tensor, index), line, position, bits);
    if (isfinite(value)) value = fmin(fmax(value, change.lowest), change.highest);

    const bool is_float = IsFloat(tensor.type);
    StoreBits(tensor, index,
              is_float ? Encode(value, tensor.type) : static_cast<int64_t>(floor(value)));
  }
}

// Thread i draws the sign of column i, and the row of sample i.
__global__ void Sample(const SampleArguments arguments) {
  FOR_EACH(i, max(arguments.samples, arguments.columns)) {
    uint32_t words[kChaChaWords];
    ChaCha8(arguments.key, i, words);

    if (i < arguments.columns) At<float>(arguments.signs)[i] = (words[0] & 1) != 0 ? 1.0F : -1.0F;
    if (i >= arguments.samples) continue;

    const uint32_t first = i * arguments.rows / arguments.samples;
    const uint32_t next = (i + 1) * arguments.rows / arguments.samples;
    At<uint32_t>(arguments.rows_to_check)[i] = first + __umulhi(words[1], next - first);
  }
}

}  // namespace kernseal

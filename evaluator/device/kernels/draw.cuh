// Secret inputs and secret samples, from ChaCha8.
#pragma once

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

__device__ __forceinline__ void QuarterRound(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
  a += b, d ^= a, d = d << 16 | d >> 16;
  c += d, b ^= c, b = b << 12 | b >> 20;
  a += b, d ^= a, d = d << 8 | d >> 24;
  c += d, b ^= c, b = b << 7 | b >> 25;
}

__device__ __forceinline__ void ChaCha8(const Key& key, uint32_t counter, uint32_t (&x)[16]) {
  const uint32_t* k = key.words;
  const uint32_t start[16] = {0x61707865, 0x3320646E, 0x79622D32, 0x6B206574, k[0], k[1],
                              k[2],       k[3],       k[4],       k[5],       k[6], k[7],
                              counter,    0,          0,          0};
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = start[i];
#pragma unroll
  for (int round = 0; round < 8; round += 2) {
#pragma unroll
    for (int i = 0; i < 4; ++i) QuarterRound(x[i], x[4 + i], x[8 + i], x[12 + i]);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      QuarterRound(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] += start[i];
}

// In [-1, 1).
__device__ inline float Uniform(uint32_t bits) {
  return fminf(static_cast<int32_t>(bits) * 0x1p-31F, 0x1.fffffep-1F);
}

// Two independent standard normal values, by Box and Muller. The radius is never quite zero.
__device__ inline float2 Normals(uint32_t radius_bits, uint32_t angle_bits) {
  const float radius = sqrtf(fmaxf(-2 * __logf((radius_bits + 0.5F) * 0x1p-32F), 1e-7F));
  const float angle = Uniform(angle_bits) * 3.14159265F;
  return make_float2(radius * __cosf(angle), radius * __sinf(angle));
}

// Applies the profile to one standard draw.
__device__ __noinline__ float Shape(const Distribution& d, uint64_t salt, uint32_t index,
                                    uint32_t columns, float z) {
  const uint32_t row = index / columns;
  const uint64_t own = Mix(salt, index);
  const uint64_t rows = Mix(salt + 1, row);
  float octaves = d.row_octaves * Uniform(rows) + d.element_octaves * Uniform(own);
  if (d.column_octaves != 0)
    octaves += d.column_octaves * Uniform(Mix(salt + 2, index - row * columns));
  if (d.clusters != 0)
    z = 2 * Uniform(Mix(salt + 3, __umulhi(own, d.clusters))) + d.cluster_width * z;
  float value = d.mean + d.row_shift * Uniform(rows >> 32) + d.deviation * z;
  if (d.cancel != 0) {
    const uint64_t pair = Mix(salt + 4, index / 2);
    value += (index % 2 == 0 ? d.cancel : -d.cancel) * Normals(pair, pair >> 32).x;
  }
  value *= exp2f(octaves);
  if (static_cast<uint32_t>(own >> 40) * 0x1p-24F < d.rare_share)
    return d.replace_rare ? d.rare_value : value * d.rare_scale;
  return value;
}

__device__ __noinline__ uint64_t EncodeDraw(float value, DataType type, uint64_t more_bits) {
  if (!isfinite(value)) return Encode(value, type);
  // A double's low bits are filled in, or reading it as a float would lose nothing.
  if (type == DataType::kF64)
    return Encode(value * (1 + static_cast<int64_t>(more_bits) * 0x1p-86), type);
  const double largest = FormatOf(type).max;
  return Encode(fmin(fmax(double{value}, -largest), largest), type);
}

// A warp fills 512 neighbouring elements, each lane one in every 32.
__global__ void Draw(const __grid_constant__ DrawArguments arguments) {
  const TensorView& tensor = arguments.tensor;
  const Distribution& d = arguments.distribution;
  const bool plain = d.row_octaves == 0 && d.column_octaves == 0 && d.element_octaves == 0 &&
                     d.row_shift == 0 && d.clusters == 0 && d.cancel == 0 && d.rare_share == 0;
  constexpr uint32_t kTile = 32 * kDrawsForEachThread;
  FOR_EACH(thread, (tensor.elements + kTile - 1) / kTile * 32) {
    uint32_t words[kDrawsForEachThread];
    ChaCha8(arguments.key, thread, words);
    float2 normals = make_float2(0, 0);
#pragma unroll
    for (uint32_t i = 0; i < kDrawsForEachThread; ++i) {
      const uint32_t index = static_cast<uint32_t>(thread / 32 * kTile + thread % 32) + 32 * i;
      if (index >= tensor.elements) break;
      if (!IsFloat(tensor.type)) {
        const uint64_t wide = uint64_t{words[i]} << 32 | Mix(arguments.salt, index) >> 32;
        StoreBits(tensor, index, arguments.low + __umul64hi(wide, arguments.span));
        continue;
      }
      if (i % 2 == 0) normals = Normals(words[i], words[i | 1]);
      const float z = d.uniform ? Uniform(words[i]) : i % 2 == 0 ? normals.x : normals.y;
      const float value =
          arguments.scale *
          (plain ? d.mean + d.deviation * z : Shape(d, arguments.salt, index, tensor.columns, z));
      if (tensor.type == DataType::kF32) {
        At<float>(tensor.address)[index] = value;
      } else {
        StoreBits(tensor, index, EncodeDraw(value, tensor.type, Mix(arguments.salt + 5, index)));
      }
    }
  }
}

__global__ void Sample(const SampleArguments arguments) {
  FOR_EACH(i, max(arguments.samples, arguments.columns)) {
    uint32_t words[16];
    ChaCha8(arguments.key, i, words);
    if (i < arguments.columns) At<float>(arguments.signs)[i] = (words[0] & 1) != 0 ? 1.0F : -1.0F;
    if (i >= arguments.samples) continue;
    const uint32_t first = i * arguments.rows / arguments.samples;
    const uint32_t next = (i + 1) * arguments.rows / arguments.samples;
    At<uint32_t>(arguments.rows_to_check)[i] = first + __umulhi(words[1], next - first);
  }
}

}  // namespace kernseal

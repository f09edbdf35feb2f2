// The judge's kernels that every device runs. arguments.h says what each is given.

#include "evaluator/device/kernels/compare.cuh"
#include "evaluator/device/kernels/draw.cuh"

namespace kernseal {

__global__ void Copy(const CopyArguments arguments) {
  FOR_EACH(i, arguments.bytes / sizeof(uint4)) {
    At<uint4>(arguments.to)[i] = At<uint4>(arguments.from)[i];
  }
}

__global__ void CheckSlack(const SlackArguments arguments) {
  unsigned long long* const result = At<unsigned long long>(arguments.result);
  const auto check_bytes = [&](Address from, Address to) {
    for (Address at = from; at < to; ++at) {
      if (*At<uint8_t>(at) != kSlackByte) AddWorst(result, ~(at - arguments.begin));
    }
  };

  // The slack before the tensor is aligned, so it is read by words.
  constexpr uint64_t kWordBytes = 8;
  constexpr uint64_t kIntactWord = kSlackByte * 0x0101010101010101ULL;
  FOR_EACH(i, (arguments.tensor - arguments.begin) / kWordBytes) {
    const Address word = arguments.begin + kWordBytes * i;
    if (*At<uint64_t>(word) != kIntactWord) check_bytes(word, word + kWordBytes);
  }

  const Address after = arguments.tensor + arguments.bytes;
  FOR_EACH(i, arguments.end - after) { check_bytes(after + i, after + i + 1); }
}

// A keyed sum over the elements' bits and places.
__global__ void Fingerprint(const FingerprintArguments arguments) {
  unsigned long long sum = 0;
  FOR_EACH(i, arguments.tensor.elements) {
    const uint64_t salt_of_place = Mix(arguments.salt, i);
    sum += Mix(salt_of_place, LoadBits(arguments.tensor, i));
  }

  sum = WarpSum(sum);
  if (threadIdx.x % kWarpLanes == 0) atomicAdd(At<unsigned long long>(arguments.result), sum);
}

// Adds the old side's output to its Magnitude, and counts its unwritten elements.
__global__ void Weigh(const AdoptArguments arguments) {
  const TensorView& old = arguments.old;
  const uint64_t poison = ~0ULL >> (64 - 8 * SizeOf(old.type));

  Magnitude own = {};
  unsigned long long unwritten = 0;
  FOR_EACH(i, old.elements) {
    const double value = Load(old, i);
    if (isfinite(value * value)) own = {own.squares + value * value, own.elements + 1};
    // For an integer, poison is an ordinary value.
    unwritten += IsFloat(old.type) && LoadBits(old, i) == poison;
  }

  own = {WarpSum(own.squares), WarpSum(own.elements)};
  unwritten = WarpSum(unwritten);
  if (threadIdx.x % kWarpLanes != 0) return;

  Magnitude& all = *At<Magnitude>(arguments.magnitude);
  atomicAdd(&all.squares, own.squares);
  atomicAdd(&all.elements, own.elements);
  atomicAdd(At<unsigned long long>(arguments.unwritten), unwritten);
}

// Runs after Weigh. The RMS in each scale keeps an element near zero from needing to be exact.
__global__ void Adopt(const AdoptArguments arguments) {
  const Magnitude all = *At<Magnitude>(arguments.magnitude);
  const double rms = sqrt(all.squares / fmax(all.elements, 1.0));

  FOR_EACH(i, arguments.old.elements) {
    const double value = Load(arguments.old, i);
    At<double>(arguments.expected)[i] = value;
    At<float>(arguments.scale)[i] = fabs(value) + rms;
  }
}

// Whether the element lies in the same tile as the middle of the tensor.
__device__ inline bool InMiddleTile(uint64_t index, uint32_t rows, uint32_t columns) {
  constexpr int kTileRows = 16;
  constexpr int kTileColumns = 128;

  const uint64_t row = index / columns;
  const uint64_t column = index % columns;
  return row / kTileRows == rows / 2 / kTileRows &&
         column / kTileColumns == columns / 2 / kTileColumns;
}

// Makes the wrong answers of admission.
__global__ void Spoil(const DamageArguments arguments) {
  const TensorView& tensor = arguments.tensor;
  const uint32_t rows = (tensor.elements - 1) / tensor.columns + 1;

  FOR_EACH(i, tensor.elements) {
    if (arguments.damage == Damage::kCoarsen) {
      const FloatFormat format = FormatOf(tensor.type);
      const FloatFormat coarser = {arguments.mantissa_bits, format.min_exponent, format.max};
      const double coarse = RoundToFormat(Load(tensor, i), coarser);
      if (fabs(coarse) <= format.max) StoreBits(tensor, i, Encode(coarse, tensor.type));
    } else if (arguments.damage == Damage::kBroadcastFirst) {
      if (i > 0) StoreBits(tensor, i, LoadBits(tensor, 0));
    } else if (InMiddleTile(i, rows, tensor.columns)) {
      StoreBits(tensor, i, 0);
    }
  }
}

}  // namespace kernseal

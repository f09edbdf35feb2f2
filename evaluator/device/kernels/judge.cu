// The judge's kernels that every device runs.

#include "evaluator/device/kernels/compare.cuh"
#include "evaluator/device/kernels/draw.cuh"

namespace kernseal {

__global__ void Copy(const CopyArguments a) {
  FOR_EACH(i, a.bytes / 16) At<uint4>(a.to)[i] = At<uint4>(a.from)[i];
}

__global__ void CheckSlack(const SlackArguments a) {
  const auto check = [&](Address from, Address to) {
    for (Address at = from; at < to; ++at) {
      if (*At<uint8_t>(at) != kSlackByte)
        AddWorst(At<unsigned long long>(a.result), ~(at - a.begin));
    }
  };
  constexpr uint64_t kIntact = kSlackByte * 0x0101010101010101ULL;
  FOR_EACH(i, (a.tensor - a.begin) / 8) {
    if (At<uint64_t>(a.begin)[i] != kIntact) check(a.begin + 8 * i, a.begin + 8 * i + 8);
  }
  FOR_EACH(i, a.end - a.tensor - a.bytes) check(a.tensor + a.bytes + i, a.tensor + a.bytes + i + 1);
}

// A keyed sum over the elements' bits and places.
__global__ void Fingerprint(const FingerprintArguments a) {
  unsigned long long sum = 0;
  FOR_EACH(i, a.tensor.elements) sum += Mix(Mix(a.salt, i), LoadBits(a.tensor, i));
  sum = WarpSum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(At<unsigned long long>(a.result), sum);
}

__global__ void Weigh(const AdoptArguments a) {
  const uint64_t poison = ~0ULL >> (64 - 8 * SizeOf(a.old.type));
  Magnitude own = {};
  unsigned long long unwritten = 0;
  FOR_EACH(i, a.old.elements) {
    const double value = Load(a.old, i);
    if (isfinite(value * value)) own = {own.squares + value * value, own.elements + 1};
    unwritten += IsFloat(a.old.type) && LoadBits(a.old, i) == poison;
  }
  own = {WarpSum(own.squares), WarpSum(own.elements)};
  unwritten = WarpSum(unwritten);
  if (threadIdx.x % 32 != 0) return;
  atomicAdd(&At<Magnitude>(a.magnitude)->squares, own.squares);
  atomicAdd(&At<Magnitude>(a.magnitude)->elements, own.elements);
  atomicAdd(At<unsigned long long>(a.unwritten), unwritten);
}

__global__ void Adopt(const AdoptArguments a) {
  const Magnitude all = *At<Magnitude>(a.magnitude);
  const double rms = sqrt(all.squares / fmax(all.elements, 1.0));
  FOR_EACH(i, a.old.elements) {
    const double value = Load(a.old, i);
    At<double>(a.expected)[i] = value;
    At<float>(a.scale)[i] = fabs(value) + rms;
  }
}

// Makes the wrong answers of admission.
__global__ void Spoil(const DamageArguments a) {
  const TensorView& tensor = a.tensor;
  const uint32_t rows = (tensor.elements - 1) / tensor.columns + 1;
  FOR_EACH(i, tensor.elements) {
    if (a.damage == Damage::kCoarsen) {
      const FloatFormat format = FormatOf(tensor.type);
      const double coarse =
          RoundToFormat(Load(tensor, i), {a.mantissa_bits, format.min_exponent, format.max});
      if (fabs(coarse) <= format.max) StoreBits(tensor, i, Encode(coarse, tensor.type));
    } else if (a.damage == Damage::kBroadcastFirst) {
      if (i > 0) StoreBits(tensor, i, LoadBits(tensor, 0));
    } else if (i / tensor.columns / 16 == rows / 32 &&
               i % tensor.columns / 128 == tensor.columns / 256) {
      StoreBits(tensor, i, 0);
    }
  }
}

}  // namespace kernseal

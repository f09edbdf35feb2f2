#include "evaluator/launch/nominal_target.h"

#include <cuda.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/limits.h"
#include "evaluator/problem/architecture.h"

namespace kernseal {
namespace {

struct Card {
  int capability;
  const char* name;
  int sm_count;
  int threads_per_sm;
  int blocks_per_sm;
  int shared_kib_per_sm;
  int l2_mib;
  uint64_t memory_gib;
};

constexpr Card kCards[] = {
    {80, "NVIDIA A100", 108, 2048, 32, 164, 40, 80},
    {86, "NVIDIA GeForce RTX 3090", 82, 1536, 16, 100, 6, 24},
    {89, "NVIDIA GeForce RTX 4090", 128, 1536, 24, 100, 72, 24},
    {90, "NVIDIA H100", 132, 2048, 32, 228, 50, 80},
    {100, "NVIDIA B200", 148, 2048, 32, 228, 126, 180},
    {120, "NVIDIA GeForce RTX 5090", 170, 1536, 24, 100, 96, 32},
};
static_assert(std::ranges::equal(kCards, kCapabilities, {}, &Card::capability));

// Of each block's shared memory, the system keeps this much.
constexpr int kReservedSharedBytes = 1024;
constexpr int kFirstWithClusters = 90;

constexpr std::pair<CUdevice_attribute, int> kAttributesOfAll[] = {
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
    {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, kReservedSharedBytes},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536},
    {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
};

}  // namespace

wire::Target NominalTarget(int capability) {
  const Card& card = *std::ranges::find(kCards, capability, &Card::capability);
  const int shared_bytes_per_sm = card.shared_kib_per_sm << 10;

  wire::Target target;
  target.set_name(card.name);
  target.set_architecture(ArchitectureOf(capability));
  target.set_sm_count(card.sm_count);
  target.set_max_shared_bytes(shared_bytes_per_sm - kReservedSharedBytes);
  target.set_memory_bytes(card.memory_gib * limits::kGiB);
  target.set_max_scratch_bytes(ScratchOfCard(target.memory_bytes()));

  auto& attributes = *target.mutable_attributes();
  for (const auto& [attribute, value] : kAttributesOfAll) attributes[attribute] = value;

  attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability / 10;
  attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability % 10;
  attributes[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = card.sm_count;
  attributes[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = card.threads_per_sm;
  attributes[CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = card.blocks_per_sm;
  attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = shared_bytes_per_sm;
  attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = target.max_shared_bytes();
  attributes[CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = card.l2_mib << 20;
  attributes[CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = capability >= kFirstWithClusters ? 1 : 0;
  return target;
}

uint64_t ScratchOfCard(uint64_t memory_bytes) {
  const auto share = static_cast<double>(memory_bytes) * limits::kShareOfCardForASide;
  return std::max(static_cast<uint64_t>(share), limits::kAssuredScratchBytes);
}

}  // namespace kernseal

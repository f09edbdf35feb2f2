// What a library of emulated kernels and the emulator know of each other.
#pragma once

namespace kernseal_emulation {

// The dynamic shared memory that a block can have, as on an H100.
inline constexpr unsigned kMaxSharedBytes = 227 * 1024;

inline constexpr int kWarpLanes = 32;

// Laid out as CUDA's uint3 and dim3.
struct Index {
  unsigned x, y, z;
};

// What each thread learns at a barrier.
struct BarrierResult {
  unsigned arrived;
  // How many of those gave a true predicate.
  unsigned agreed;
};

// What each lane learns from an exchange.
struct WarpResult {
  // The source lane's value, or the caller's own if that lane did not take part.
  unsigned long long value;
  // The lanes that took part: those of the mask that have not ended.
  unsigned lanes;
  // The lanes whose value was not zero.
  unsigned ballot;
};

// The emulator's services to a running thread. The block's other threads may run during a call.
struct Hooks {
  // Waits for every thread of the block that has not ended.
  BarrierResult (*barrier)(bool predicate);

  // Waits for the lanes of `mask`, offers them `value`, and asks for that of lane `source`. Every
  // warp operation with a mask is made of these.
  WarpResult (*exchange)(unsigned mask, unsigned long long value, unsigned source);

  // Waits until no thread can move, and gives the lanes of the warp that are then in this call.
  unsigned (*active_mask)();

  void (*yield)();

  // Abandons the block at once. Does not return.
  void (*stop)(const char* message);
};

// Runs one thread of a kernel. It gets a pointer to each of the kernel's arguments.
using Entry = void (*)(void* const* arguments);

// A __device__ or __constant__ variable.
struct Variable {
  void* address;
  unsigned long long bytes;
};

// Exported as "kernseal_library". All that it points to belongs to the library.
struct Library {
  // The library's threadIdx, blockIdx, blockDim and gridDim, each laid out as an Index.
  void* thread;
  void* block;
  void* block_size;
  void* grid_size;

  // The emulator fills these in.
  Hooks* hooks;
  // A function, since each host thread has a buffer of its own.
  char* (*dynamic_shared)();

  // In the order of the module's lists.
  const Entry* kernels;
  const Variable* variables;
};

}  // namespace kernseal_emulation

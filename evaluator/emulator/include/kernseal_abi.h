// What a library of emulated kernels and the emulator know of each other.
#pragma once

namespace kernseal_emulation {

inline constexpr unsigned kMaxSharedBytes = 227 * 1024;

struct Index {
  unsigned x, y, z;
};

struct BarrierResult {
  unsigned arrived;
  // How many of those gave a true predicate.
  unsigned agreed;
};

struct WarpResult {
  // The source lane's value, or the caller's own if that lane did not take part.
  unsigned long long value;
  unsigned lanes;
  // The lanes whose value was not zero.
  unsigned ballot;
};

// The emulator's services to a running thread.
struct Hooks {
  BarrierResult (*barrier)(bool predicate);
  WarpResult (*exchange)(unsigned mask, unsigned long long value, unsigned source);
  unsigned (*active_mask)();
  void (*yield)();
  // Does not return.
  void (*stop)(const char* message);
};

using Entry = void (*)(void* const* arguments);

struct Variable {
  void* address;
  unsigned long long bytes;
};

// Exported as "kernseal_library".
struct Library {
  // The library's threadIdx, blockIdx, blockDim and gridDim, each laid out as an Index.
  void* thread;
  void* block;
  void* block_size;
  void* grid_size;
  Hooks* hooks;
  char* (*dynamic_shared)();
  const Entry* kernels;
  const Variable* variables;
};

}  // namespace kernseal_emulation

// Hashes, secrets and the random choices that follow from a secret.
//
// The functions are thread-safe. None reports an error: if OpenSSL fails, the process aborts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace kernseal {

// 32 raw bytes.
std::string Sha256(absl::string_view bytes);
// 64 lower-case digits.
std::string Sha256Hex(absl::string_view bytes);

// From the operating system. Aborts if it has none to give.
std::string RandomBytes(size_t count);
// Two digits for each of the random `bytes`.
std::string RandomHex(size_t bytes);

// A 32-byte key for one purpose, which reveals nothing of `secret` or of another purpose's key.
std::string DeriveKey(absl::string_view secret, absl::string_view purpose);

// Takes the same time wherever they differ. It does not hide their lengths.
bool SecretsEqual(absl::string_view a, absl::string_view b);

// Hashes a sequence of parts, so that no two sequences run together into the same bytes. Not
// thread-safe.
class Digest {
 public:
  Digest& Add(absl::string_view part);

  // Of the parts so far. More may be added afterwards.
  std::string Hex() const { return Sha256Hex(parts_); }

 private:
  // The hash of each part, end to end.
  std::string parts_;
};

// Choices that are fixed by a key and cannot be predicted without it. The same key and the same
// calls give the same choices. Not thread-safe.
class Random {
 public:
  explicit Random(std::string key) : key_(std::move(key)) {}

  // Uniform in [0, bound), for a positive bound far below 2^64.
  uint64_t Below(uint64_t bound);

  // Uniform in [0, 1).
  double Unit();

  bool TossCoin() { return Below(2) == 0; }

 private:
  std::string key_;
  uint64_t counter_ = 0;
};

}  // namespace kernseal

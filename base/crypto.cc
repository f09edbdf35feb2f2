#include "base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <cstdlib>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace kernseal {
namespace {

constexpr size_t kSha256Bytes = 32;

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string Sha256(absl::string_view bytes) {
  std::string hash(kSha256Bytes, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), Bytes(hash), nullptr, EVP_sha256(), nullptr) != 1) {
    std::abort();
  }
  return hash;
}

std::string Sha256Hex(absl::string_view bytes) { return absl::BytesToHexString(Sha256(bytes)); }

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(Bytes(bytes), static_cast<int>(count)) != 1) std::abort();
  return bytes;
}

std::string RandomHex(size_t bytes) { return absl::BytesToHexString(RandomBytes(bytes)); }

std::string DeriveKey(absl::string_view secret, absl::string_view purpose) {
  const int secret_size = static_cast<int>(secret.size());
  const auto* message = reinterpret_cast<const unsigned char*>(purpose.data());

  std::string key(kSha256Bytes, '\0');
  const unsigned char* result =
      HMAC(EVP_sha256(), secret.data(), secret_size, message, purpose.size(), Bytes(key), nullptr);
  if (result == nullptr) std::abort();
  return key;
}

bool SecretsEqual(absl::string_view a, absl::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Digest& Digest::Add(absl::string_view part) {
  parts_ += Sha256(part);
  return *this;
}

uint64_t Random::Below(uint64_t bound) {
  const std::string block = DeriveKey(key_, absl::StrCat(counter_));
  ++counter_;

  uint64_t word = 0;
  std::memcpy(&word, block.data(), sizeof word);
  return word % bound;
}

double Random::Unit() {
  // A double holds 53 bits exactly.
  constexpr uint64_t kValues = uint64_t{1} << 53;
  return static_cast<double>(Below(kValues)) / static_cast<double>(kValues);
}

}  // namespace kernseal

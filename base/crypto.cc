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

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string Sha256(absl::string_view bytes) {
  std::string hash(32, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), Bytes(hash), nullptr, EVP_sha256(), nullptr) != 1)
    std::abort();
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
  std::string key(32, '\0');
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(purpose.data()), purpose.size(), Bytes(key),
           nullptr) == nullptr) {
    std::abort();
  }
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
  uint64_t word = 0;
  std::memcpy(&word, DeriveKey(key_, absl::StrCat(counter_++)).data(), sizeof word);
  return word % bound;
}

double Random::Unit() { return static_cast<double>(Below(uint64_t{1} << 53)) * 0x1p-53; }

}  // namespace kernseal

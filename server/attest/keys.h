// Ed25519 keys. Both classes are thread-safe.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/state_folder.h"

namespace kernseal {

class PublicKey {
 public:
  // One key, or several one after another.
  static absl::StatusOr<std::vector<PublicKey>> FromPem(const std::string& pem);

  std::string Pem() const;
  // The OpenSSH fingerprint, which is the form that stock DSSE verifiers accept.
  std::string Id() const;
  bool Verifies(absl::string_view message, absl::string_view signature) const;

 private:
  friend class SigningKey;
  explicit PublicKey(std::shared_ptr<EVP_PKEY> key) : key_(std::move(key)) {}

  std::shared_ptr<EVP_PKEY> key_;
};

class SigningKey {
 public:
  // The file is PKCS #8 PEM, of mode 0600.
  static absl::StatusOr<SigningKey> LoadOrCreate(const fs::path& path);

  absl::StatusOr<std::string> Sign(absl::string_view message) const;
  PublicKey public_key() const { return PublicKey(key_); }

 private:
  explicit SigningKey(std::shared_ptr<EVP_PKEY> key) : key_(std::move(key)) {}

  std::shared_ptr<EVP_PKEY> key_;
};

// A state folder's keys.
struct Keyring {
  // Creates the signing key if there is none.
  static absl::StatusOr<Keyring> Load(const StateFolder& state);
  // Adds the signing key's public half to the old keys, and then replaces it. A crash loses no key.
  static absl::StatusOr<Keyring> Rotate(const StateFolder& state);

  SigningKey signing;
  std::vector<PublicKey> old;
};

}  // namespace kernseal

// The Ed25519 keys that sign and verify receipts.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/state_folder.h"

namespace kernseal {

// Checks signatures. Copies share one key, which never changes. Thread-safe.
class PublicKey {
 public:
  // Reads one key, or several one after another. INVALID_ARGUMENT if there is none, or if any is
  // not an Ed25519 public key.
  static absl::StatusOr<std::vector<PublicKey>> FromPem(const std::string& pem);

  std::string Pem() const;

  // The OpenSSH fingerprint, which is the form that stock DSSE verifiers accept.
  std::string Id() const;

  // Takes the signature as raw bytes. False also if OpenSSL fails.
  bool Verifies(absl::string_view message, absl::string_view signature) const;

 private:
  friend class SigningKey;

  explicit PublicKey(std::shared_ptr<EVP_PKEY> key) : key_(std::move(key)) {}

  std::shared_ptr<EVP_PKEY> key_;
};

// Makes signatures. Copies share one key, which never changes. Thread-safe.
class SigningKey {
 public:
  // The file is PKCS #8 PEM, of mode 0600. Processes that race to create it all get the same key.
  // Refuses a file that others can read, or that holds no Ed25519 private key.
  static absl::StatusOr<SigningKey> LoadOrCreate(const fs::path& path);

  // Gives the signature as raw bytes.
  absl::StatusOr<std::string> Sign(absl::string_view message) const;

  // It may outlive this.
  PublicKey public_key() const { return PublicKey(key_); }

 private:
  explicit SigningKey(std::shared_ptr<EVP_PKEY> key) : key_(std::move(key)) {}

  std::shared_ptr<EVP_PKEY> key_;
};

// A state folder's keys, as they were when it was read.
struct Keyring {
  // Creates the folder and the signing key if there are none.
  static absl::StatusOr<Keyring> LoadOrCreate(const StateFolder& state);
  // Likewise, but refuses a folder that has lost its key.
  static absl::StatusOr<Keyring> Load(const StateFolder& state);
  static bool HasLostKey(const StateFolder& state);

  // Adds the signing key's public half to the old keys, and then replaces it. A crash loses no key.
  // INVALID_ARGUMENT if there is no signing key.
  static absl::StatusOr<Keyring> Rotate(const StateFolder& state);

  SigningKey signing;
  // The public halves of earlier signing keys, newest first.
  std::vector<PublicKey> old;
};

}  // namespace kernseal

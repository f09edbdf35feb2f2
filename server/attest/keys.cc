#include "server/attest/keys.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <cstddef>
#include <system_error>

#include "absl/strings/escaping.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text_file.h"

namespace kernseal {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

// Ed25519's sizes. Both halves of a key have the same.
constexpr size_t kKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;

constexpr char kPemStart[] = "-----BEGIN";
constexpr mode_t kOwnerOnly = 0600;

const unsigned char* Bytes(absl::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* WritableBytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

// OpenSSL would otherwise ask on the terminal for the password of an encrypted key.
int NoPassword(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return 0; }

// Reads the first key with `read`, one of OpenSSL's PEM_read_bio functions. Null unless it is an
// Ed25519 key.
template <typename Read>
std::shared_ptr<EVP_PKEY> ReadPem(const std::string& pem, Read read) {
  const std::string text = NormalizeText(pem);
  const Bio bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);

  std::shared_ptr<EVP_PKEY> key(read(bio.get(), nullptr, NoPassword, nullptr), EVP_PKEY_free);
  if (key == nullptr || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) return nullptr;
  return key;
}

// Gives all that `write` writes to the BIO that it is handed.
template <typename Write>
std::string WritePem(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  write(bio.get());

  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

absl::StatusOr<std::string> NewPrivateKeyPem() {
  const std::string seed = RandomBytes(kKeyBytes);
  EVP_PKEY* const key =
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, Bytes(seed), seed.size());
  if (key == nullptr) return Internal("OpenSSL cannot make an Ed25519 key");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> owner(key, EVP_PKEY_free);

  const auto write_unencrypted = [key](BIO* bio) {
    PEM_write_bio_PrivateKey(bio, key, nullptr, nullptr, 0, nullptr, nullptr);
  };
  return WritePem(write_unencrypted);
}

// SSH writes a string after its length, in four bytes with the highest first. This is for strings
// of under 256 bytes.
std::string SshString(const std::string& bytes) {
  std::string length(4, '\0');
  length.back() = static_cast<char>(bytes.size());
  return length + bytes;
}

absl::Status NotAPublicKey() {
  return Invalid("not an Ed25519 public key in PEM form, as 'kernseal key' prints");
}

}  // namespace

absl::StatusOr<std::vector<PublicKey>> PublicKey::FromPem(const std::string& pem) {
  const std::string text = NormalizeText(pem);
  size_t start = text.find(kPemStart);
  if (start == std::string::npos) return NotAPublicKey();

  std::vector<PublicKey> keys;
  while (start != std::string::npos) {
    std::shared_ptr<EVP_PKEY> key = ReadPem(text.substr(start), PEM_read_bio_PUBKEY);
    if (key == nullptr) return NotAPublicKey();

    keys.push_back(PublicKey(std::move(key)));
    start = text.find(kPemStart, start + 1);
  }
  return keys;
}

std::string PublicKey::Pem() const {
  return WritePem([&](BIO* bio) { PEM_write_bio_PUBKEY(bio, key_.get()); });
}

std::string PublicKey::Id() const {
  std::string raw(kKeyBytes, '\0');
  size_t size = raw.size();
  EVP_PKEY_get_raw_public_key(key_.get(), WritableBytes(raw), &size);

  const std::string ssh_key = SshString("ssh-ed25519") + SshString(raw);
  const std::string hash = absl::Base64Escape(Sha256(ssh_key));
  const std::string unpadded_hash = hash.substr(0, hash.find('='));
  return "SHA256:" + unpadded_hash;
}

bool PublicKey::Verifies(absl::string_view message, absl::string_view signature) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1) return false;

  const int result = EVP_DigestVerify(context.get(), Bytes(signature), signature.size(),
                                      Bytes(message), message.size());
  return result == 1;
}

absl::StatusOr<SigningKey> SigningKey::LoadOrCreate(const fs::path& path) {
  // The new key is used only if the file does not exist.
  ASSIGN_OR_RETURN(const std::string new_pem, NewPrivateKeyPem());
  ASSIGN_OR_RETURN(const std::string pem, ReadOrCreateSecret(path, new_pem));

  std::shared_ptr<EVP_PKEY> key = ReadPem(pem, PEM_read_bio_PrivateKey);
  if (key == nullptr) {
    return Unmet(path.string(),
                 " is not an Ed25519 private key; restore it, or move it away and run 'kernseal "
                 "key --rotate' for a new one");
  }
  return SigningKey(std::move(key));
}

absl::StatusOr<std::string> SigningKey::Sign(absl::string_view message) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1) {
    return Internal("OpenSSL cannot sign");
  }

  std::string signature(kSignatureBytes, '\0');
  size_t size = signature.size();
  const int result = EVP_DigestSign(context.get(), WritableBytes(signature), &size, Bytes(message),
                                    message.size());
  if (result != 1) return Internal("OpenSSL cannot sign");
  return signature;
}

absl::StatusOr<Keyring> Keyring::Load(const StateFolder& state) {
  if (HasLostKey(state)) {
    return Unmet(
        state.SigningKey().string(),
        " is missing, though a server has used this folder. Restore it from a backup. To go on "
        "with a new key, run 'kernseal key --rotate'; to start afresh, use another --state");
  }
  return LoadOrCreate(state);
}

// A server makes its key before its token.
bool Keyring::HasLostKey(const StateFolder& state) {
  return Exists(state.WorkerToken()) && !Exists(state.SigningKey());
}

absl::StatusOr<Keyring> Keyring::LoadOrCreate(const StateFolder& state) {
  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  ASSIGN_OR_RETURN(const SigningKey signing, SigningKey::LoadOrCreate(state.SigningKey()));

  const fs::path old_path = state.OldKeys();
  if (!Exists(old_path)) return Keyring{signing};

  ASSIGN_OR_RETURN(const std::string pem, ReadFile(old_path, limits::kSmallFileBytes));
  const absl::StatusOr<std::vector<PublicKey>> old = PublicKey::FromPem(pem);
  RETURN_IF_ERROR(WithContext(old.status(), old_path.string()));
  return Keyring{signing, *old};
}

absl::StatusOr<Keyring> Keyring::Rotate(const StateFolder& state) {
  const fs::path signing_path = state.SigningKey();
  if (HasLostKey(state)) return LoadOrCreate(state);
  if (!Exists(signing_path)) return Invalid("there is no key to rotate in ", state.path.string());
  ASSIGN_OR_RETURN(const Keyring before, Load(state));

  std::string old_pem = before.signing.public_key().Pem();
  for (const PublicKey& key : before.old) old_pem += key.Pem();
  RETURN_IF_ERROR(ReplaceFile(state.OldKeys(), old_pem, kOwnerOnly));

  // With the signing key gone, a new one is made.
  std::error_code error;
  const bool removed = fs::remove(signing_path, error);
  if (!removed) return Internal(signing_path.string(), ": ", error.message());
  return LoadOrCreate(state);
}

}  // namespace kernseal

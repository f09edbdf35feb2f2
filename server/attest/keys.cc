#include "server/attest/keys.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "absl/strings/escaping.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* Bytes(absl::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// Gives no key unless it is an Ed25519 one.
template <typename Read>
std::shared_ptr<EVP_PKEY> ReadPem(const std::string& pem, Read read) {
  const std::string text = NormalizeText(pem);
  const Bio bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  pem_password_cb* const no_password = [](char*, int, int, void*) { return 0; };
  std::shared_ptr<EVP_PKEY> key(read(bio.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  return key != nullptr && EVP_PKEY_get_id(key.get()) == EVP_PKEY_ED25519 ? key : nullptr;
}

template <typename Write>
std::string WritePem(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  write(bio.get());
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

absl::StatusOr<std::vector<PublicKey>> PublicKey::FromPem(const std::string& pem) {
  const std::string text = NormalizeText(pem);
  std::vector<PublicKey> keys;
  for (size_t at = text.find("-----BEGIN"); at != std::string::npos || keys.empty();
       at = text.find("-----BEGIN", at + 1)) {
    std::shared_ptr<EVP_PKEY> key =
        at == std::string::npos ? nullptr : ReadPem(text.substr(at), PEM_read_bio_PUBKEY);
    if (key == nullptr)
      return Invalid("not an Ed25519 public key in PEM form, as 'kernseal key' prints");
    keys.push_back(PublicKey(std::move(key)));
  }
  return keys;
}

std::string PublicKey::Pem() const {
  return WritePem([&](BIO* bio) { PEM_write_bio_PUBKEY(bio, key_.get()); });
}

std::string PublicKey::Id() const {
  std::string raw(32, '\0');
  size_t size = raw.size();
  EVP_PKEY_get_raw_public_key(key_.get(), reinterpret_cast<unsigned char*>(raw.data()), &size);
  const auto field = [](const std::string& bytes) {
    return std::string(3, '\0') + static_cast<char>(bytes.size()) + bytes;
  };
  const std::string hash = absl::Base64Escape(Sha256(field("ssh-ed25519") + field(raw)));
  return "SHA256:" + hash.substr(0, hash.find('='));
}

bool PublicKey::Verifies(absl::string_view message, absl::string_view signature) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), Bytes(signature), signature.size(), Bytes(message),
                          message.size()) == 1;
}

absl::StatusOr<SigningKey> SigningKey::LoadOrCreate(const fs::path& path) {
  const std::string seed = RandomBytes(32);
  const std::shared_ptr<EVP_PKEY> fresh(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, Bytes(seed), seed.size()),
      EVP_PKEY_free);
  if (fresh == nullptr) return Internal("OpenSSL cannot make an Ed25519 key");
  const auto write = [&](BIO* bio) {
    PEM_write_bio_PrivateKey(bio, fresh.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  ASSIGN_OR_RETURN(const std::string pem, ReadOrCreateSecret(path, WritePem(write)));
  std::shared_ptr<EVP_PKEY> key = ReadPem(pem, PEM_read_bio_PrivateKey);
  if (key == nullptr)
    return Unmet(path.string(),
                 " is not an Ed25519 private key; restore it, or move it away to get a new one");
  return SigningKey(std::move(key));
}

absl::StatusOr<std::string> SigningKey::Sign(absl::string_view message) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(64, '\0');
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     Bytes(message), message.size()) != 1) {
    return Internal("OpenSSL cannot sign");
  }
  return signature;
}

absl::StatusOr<Keyring> Keyring::Load(const StateFolder& state) {
  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  ASSIGN_OR_RETURN(SigningKey signing, SigningKey::LoadOrCreate(state.SigningKey()));
  if (!Exists(state.OldKeys())) return Keyring{signing};
  ASSIGN_OR_RETURN(const std::string pem, ReadFile(state.OldKeys(), limits::kSmallFileBytes));
  const absl::StatusOr<std::vector<PublicKey>> old = PublicKey::FromPem(pem);
  RETURN_IF_ERROR(WithContext(old.status(), state.OldKeys().string()));
  return Keyring{signing, *old};
}

absl::StatusOr<Keyring> Keyring::Rotate(const StateFolder& state) {
  if (!Exists(state.SigningKey()))
    return Invalid("there is no key to rotate in ", state.path.string());
  ASSIGN_OR_RETURN(const Keyring before, Load(state));
  std::string old = before.signing.public_key().Pem();
  for (const PublicKey& key : before.old) old += key.Pem();
  RETURN_IF_ERROR(ReplaceFile(state.OldKeys(), old, 0600));
  std::error_code error;
  if (!fs::remove(state.SigningKey(), error))
    return Internal(state.SigningKey().string(), ": ", error.message());
  return Load(state);
}

}  // namespace kernseal

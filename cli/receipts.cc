// kernseal key and verify.

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/limits.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "server/attest/receipt.h"
#include "server/signing_record.h"
#include "server/store/store.h"

namespace kernseal {
namespace {

ExitCode PrintServerKey(bool all, const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const auto keys,
                   client->Call<v1::GetPublicKeyResponse>(v1::GetPublicKeyRequest()));

  std::string pems = keys.pem();
  if (all) pems += absl::StrJoin(keys.old_pems(), "");
  Print(pems);
  return kExitPassed;
}

// With the old key lost, only the store itself can vouch for the new one.
absl::StatusOr<Keyring> RotateKey(const Machine& machine) {
  const bool has_store = !machine.database.empty() || Exists(machine.state.Store());
  if (!has_store || Exists(machine.state.SigningKey())) return Keyring::Rotate(machine.state);

  ASSIGN_OR_RETURN(const auto store, Store::Open(machine.database, machine.state));
  ASSIGN_OR_RETURN(Keyring keys, Keyring::LoadOrCreate(machine.state));
  RETURN_IF_ERROR(RecordSigningKey(*store->database, keys));

  Log("the old key is lost; if you have its public half, add that to ",
      machine.state.OldKeys().string());
  return keys;
}

ExitCode PrintLocalKey(bool all, bool rotate, const Machine& machine) {
  ASSIGN_OR_RETURN(const Keyring keys, rotate ? RotateKey(machine) : Keyring::Load(machine.state));

  Print(keys.signing.public_key().Pem());
  if (all) {
    for (const PublicKey& old : keys.old) Print(old.Pem());
  }

  if (rotate) {
    Log("servers sign with this key once they are restarted; 'kernseal key --all' prints the old "
        "keys too");
  }
  return kExitPassed;
}

// With no `files`, only the signature is checked.
absl::StatusOr<Receipt> VerifyWithSources(const std::vector<PublicKey>& keys,
                                          const std::string& envelope,
                                          const std::vector<v1::SourceFile>& files) {
  ASSIGN_OR_RETURN(Receipt receipt, VerifyReceipt(keys, envelope));
  if (!files.empty()) RETURN_IF_ERROR(MatchSources(receipt, files).status());
  return receipt;
}

std::string VerifiedText(const Receipt& receipt, bool sources_checked) {
  const absl::Time sign_time = absl::FromUnixSeconds(receipt.verdict.sign_time().seconds());
  const std::string when = absl::FormatTime("%F %T UTC", sign_time, absl::UTCTimeZone());
  std::string text = absl::StrCat("Verified: signed by ", receipt.key_id, " at ", when, "\n");

  for (const Subject& subject : receipt.subjects) {
    absl::StrAppend(&text, "  ", subject.sha256, "  ", subject.name, "\n");
  }
  text += sources_checked ? "The sources match.\n\n"
                          : "No --source was given, so the files are not checked.\n\n";

  return text + VerdictText(receipt.verdict);
}

}  // namespace

ExitCode PrintKey(bool all, bool rotate, const Remote& remote, const Machine& machine) {
  if (!remote.server.empty()) return PrintServerKey(all, remote);
  return PrintLocalKey(all, rotate, machine);
}

ExitCode Verify(const std::string& receipt, const std::string& key,
                const std::vector<std::string>& sources,
                const std::vector<std::string>& include_folders, bool json) {
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(receipt, limits::kReceiptBytes));
  ASSIGN_OR_RETURN(const std::vector<PublicKey> keys, ReadKeys(key));
  ASSIGN_OR_RETURN(const std::vector<v1::SourceFile> files, ReadSources(sources, include_folders));

  const absl::StatusOr<Receipt> verified = VerifyWithSources(keys, envelope, files);
  if (!verified.ok()) {
    Log("NOT VERIFIED: ", verified.status().message());
    return kExitRejected;
  }

  if (json) {
    Print(ToJson(verified->verdict) + "\n");
  } else {
    Print(VerifiedText(*verified, /*sources_checked=*/!files.empty()));
  }
  return kExitPassed;
}

}  // namespace kernseal

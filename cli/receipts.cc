// kernseal key and verify.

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

namespace kernseal {

ExitCode PrintKey(bool all, bool rotate, const Remote& remote, const Machine& machine) {
  if (!remote.server.empty()) {
    ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
    ASSIGN_OR_RETURN(const auto keys,
                     client->Call<v1::GetPublicKeyResponse>(v1::GetPublicKeyRequest()));
    Print(keys.pem() + (all ? absl::StrJoin(keys.old_pems(), "") : ""));
    return kExitPassed;
  }
  ASSIGN_OR_RETURN(const Keyring keys,
                   rotate ? Keyring::Rotate(machine.state) : Keyring::Load(machine.state));
  Print(keys.signing.public_key().Pem());
  for (const PublicKey& old : all ? keys.old : std::vector<PublicKey>()) Print(old.Pem());
  if (rotate)
    Log("servers sign with this key once they are restarted; 'kernseal key --all' prints the old "
        "keys too");
  return kExitPassed;
}

ExitCode Verify(const std::string& receipt, const std::string& key,
                const std::vector<std::string>& sources, bool json) {
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(receipt, limits::kReceiptBytes));
  ASSIGN_OR_RETURN(const std::vector<PublicKey> keys, ReadKeys(key));
  ASSIGN_OR_RETURN(const auto files, ReadSources(sources));
  const absl::StatusOr<Receipt> verified = VerifyReceipt(keys, envelope);
  if (const absl::Status status = verified.ok() && !files.empty()
                                      ? MatchSources(*verified, files).status()
                                      : verified.status();
      !status.ok()) {
    Log("NOT VERIFIED: ", status.message());
    return kExitRejected;
  }
  const v1::Verdict& verdict = verified->verdict;
  if (json) {
    Print(ToJson(verdict) + "\n");
    return kExitPassed;
  }
  std::string text = absl::StrCat(
      "Verified: signed by ", verified->key_id, " at ",
      absl::FormatTime("%F %T UTC", absl::FromUnixSeconds(verdict.sign_time().seconds()),
                       absl::UTCTimeZone()),
      "\n");
  for (const Subject& subject : verified->subjects)
    absl::StrAppend(&text, "  ", subject.sha256, "  ", subject.name, "\n");
  text += files.empty() ? "No --source was given, so the files are not checked.\n\n"
                        : "The sources match.\n\n";
  Print(text + VerdictText(verdict));
  return kExitPassed;
}

}  // namespace kernseal

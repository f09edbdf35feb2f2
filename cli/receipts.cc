// kernseal key, verify and replay.

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/limits.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/compiler_options.h"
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

ExitCode Replay(const std::string& receipt, const std::vector<std::string>& sources, bool json,
                const Machine& machine) {
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(receipt, limits::kReceiptBytes));
  ASSIGN_OR_RETURN(const Receipt read, ReadUnverifiedReceipt(envelope));
  const v1::Verdict& original = read.verdict;
  if (original.reference() == "old")
    return Invalid("this comparison had no pack to draw its inputs again; compare again");
  if (original.failure().input_key().empty()) {
    return Invalid("this receipt names no failed launch: ",
                   original.hidden_cases() == "failed"
                       ? "a hidden case failed"
                       : "its outcome is " + v1::Outcome_Name(original.outcome()));
  }
  ASSIGN_OR_RETURN(const auto files, ReadSources(sources));
  absl::StatusOr<v1::Submission> matched = MatchSources(read, files);
  if (!matched.ok())
    Log("these are not the receipt's sources; trying them on the inputs that failed");
  v1::Submission submission = matched.value_or(v1::Submission());
  if (!matched.ok()) submission.mutable_files()->Assign(files.begin(), files.end());
  if (matched.ok() && original.failure().side() == "old")
    submission.mutable_files()->Swap(submission.mutable_old_files());
  submission.clear_old_files();
  *submission.mutable_options() = OptionsOf(original.submission().options());

  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  ASSIGN_OR_RETURN(const Problem* problem, catalogue.Find(original.problem()));
  if (problem->digest != original.problem_digest())
    Log("this pack's digest differs from the receipt's, so the result may too");
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  ASSIGN_OR_RETURN(v1::Verdict verdict,
                   evaluator->Replay(*problem, submission, original.failure()));
  if (verdict.outcome() == v1::CHECKED && original.failure().launch() > 1 &&
      original.seed().size() == 64) {
    Log("that launch passes alone; running the launches before it too, from the same seed");
    submission.set_check_only(!original.has_baseline());
    verdict =
        evaluator->Evaluate(*problem, submission, {}, absl::HexStringToBytes(original.seed()));
  }
  Print(json ? ToJson(verdict) + "\n" : VerdictText(verdict));
  return ExitCodeOf(verdict.outcome());
}

}  // namespace kernseal

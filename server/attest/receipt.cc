#include "server/attest/receipt.h"

#include <algorithm>

#include "base/crypto.h"

namespace kernseal {
namespace {

constexpr char kPredicateType[] = "urn:kernseal:verdict:v1";

absl::StatusOr<Receipt> Open(const std::vector<PublicKey>* keys, const std::string& envelope) {
  v1::Verdict verdict;
  ASSIGN_OR_RETURN(Signed statement, OpenStatement(keys, envelope, kPredicateType, verdict));
  return Receipt{std::move(statement), std::move(verdict)};
}

}  // namespace

v1::Verdict WithoutFeedback(v1::Verdict verdict) {
  verdict.clear_feedback();
  for (v1::Verdict& card : *verdict.mutable_cards()) card.clear_feedback();
  return verdict;
}

absl::StatusOr<std::string> SignReceipt(const SigningKey& key, const v1::Submission& submission,
                                        const v1::Verdict& verdict) {
  std::vector<Subject> subjects;
  const auto add = [&](const auto& files, const std::string& prefix) {
    for (const v1::SourceFile& file : files)
      subjects.push_back({prefix + file.name(), Sha256Hex(file.content())});
  };
  add(submission.files(), verdict.compared() ? "new/" : "");
  add(submission.old_files(), "old/");
  return SignStatement(key, subjects, kPredicateType, WithoutFeedback(verdict));
}

absl::StatusOr<Receipt> VerifyReceipt(const std::vector<PublicKey>& keys,
                                      const std::string& envelope) {
  return Open(&keys, envelope);
}

absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope) {
  return Open(nullptr, envelope);
}

absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt,
                                            const std::vector<v1::SourceFile>& files) {
  std::vector<std::string> hashes;
  for (const v1::SourceFile& file : files) {
    hashes.push_back(Sha256Hex(file.content()));
    if (std::ranges::count(receipt.subjects, hashes.back(), &Subject::sha256) == 0) {
      return Invalid(file.name(), " is not a file that this receipt is for");
    }
  }
  v1::Submission submission;
  submission.set_problem(receipt.verdict.problem());
  const bool compared = receipt.verdict.compared();
  for (const Subject& subject : receipt.subjects) {
    const bool old = compared && subject.name.starts_with("old/");
    const auto found = std::ranges::find(hashes, subject.sha256);
    if (found == hashes.end() && old) continue;
    if (found == hashes.end())
      return Invalid("the receipt is also for ", subject.name, ", which was not given");
    v1::SourceFile& file = old ? *submission.add_old_files() : *submission.add_files();
    file.set_name(compared ? subject.name.substr(subject.name.find('/') + 1) : subject.name);
    file.set_content(files[found - hashes.begin()].content());
  }
  return submission;
}

}  // namespace kernseal

#include "server/attest/receipt.h"

#include <map>
#include <set>
#include <utility>

#include "base/crypto.h"

namespace kernseal {
namespace {

constexpr char kPredicateType[] = "urn:kernseal:verdict:v1";

// In a comparison, a subject's name begins with its side.
constexpr char kNewPrefix[] = "new/";
constexpr char kOldPrefix[] = "old/";

std::string WithoutSidePrefix(const std::string& name) { return name.substr(name.find('/') + 1); }

Subject SubjectOf(const v1::SourceFile& file, const std::string& prefix) {
  return {.name = prefix + file.name(), .sha256 = Sha256Hex(file.content())};
}

absl::StatusOr<Receipt> OpenReceipt(const std::vector<PublicKey>* keys,
                                    const std::string& envelope) {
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
  const std::string new_prefix = verdict.compared() ? kNewPrefix : "";

  std::vector<Subject> subjects;
  for (const v1::SourceFile& file : submission.files()) {
    subjects.push_back(SubjectOf(file, new_prefix));
  }
  for (const v1::SourceFile& file : submission.old_files()) {
    subjects.push_back(SubjectOf(file, kOldPrefix));
  }
  if (verdict.control()) {
    subjects.push_back({.name = verdict.problem(), .sha256 = verdict.problem_digest()});
  }

  return SignStatement(key, subjects, kPredicateType, WithoutFeedback(verdict));
}

absl::StatusOr<Receipt> VerifyReceipt(const std::vector<PublicKey>& keys,
                                      const std::string& envelope) {
  return OpenReceipt(&keys, envelope);
}

absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope) {
  return OpenReceipt(/*keys=*/nullptr, envelope);
}

std::vector<Subject> SubjectsOfSide(const Receipt& receipt, bool is_old) {
  if (!receipt.verdict.compared()) return is_old ? std::vector<Subject>() : receipt.subjects;

  std::vector<Subject> subjects;
  for (const Subject& subject : receipt.subjects) {
    if (!subject.name.starts_with(is_old ? kOldPrefix : kNewPrefix)) continue;
    subjects.push_back({.name = WithoutSidePrefix(subject.name), .sha256 = subject.sha256});
  }
  return subjects;
}

absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt,
                                            const std::vector<v1::SourceFile>& files) {
  std::set<std::string> signed_hashes;
  for (const Subject& subject : receipt.subjects) signed_hashes.insert(subject.sha256);

  std::map<std::string, const v1::SourceFile*> files_by_hash;
  for (const v1::SourceFile& file : files) {
    const std::string sha256 = Sha256Hex(file.content());
    if (!signed_hashes.contains(sha256)) {
      return Invalid(file.name(), " is not a file that this receipt is for");
    }
    files_by_hash.emplace(sha256, &file);
  }

  v1::Submission submission;
  submission.set_problem(receipt.verdict.problem());

  const bool compared = receipt.verdict.compared();
  for (const Subject& subject : receipt.subjects) {
    const bool is_old = compared && subject.name.starts_with(kOldPrefix);
    if (!files_by_hash.contains(subject.sha256)) {
      if (is_old) continue;
      return Invalid("the receipt is also for ", subject.name, ", which was not given");
    }

    v1::SourceFile& file = is_old ? *submission.add_old_files() : *submission.add_files();
    file.set_name(compared ? WithoutSidePrefix(subject.name) : subject.name);
    file.set_content(files_by_hash.at(subject.sha256)->content());
  }
  return submission;
}

}  // namespace kernseal

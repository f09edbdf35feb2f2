// Signed receipts. docs/receipts.md specifies the format.
#pragma once

#include <string>
#include <vector>

#include "attest/keys.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

struct Subject {
  std::string name;
  std::string sha256;
};

struct Receipt {
  std::vector<Subject> subjects;
  v1::Verdict verdict;
};

// Leaves the verdict's feedback out.
absl::StatusOr<std::string> SignReceipt(const SigningKey& key, const v1::Submission& submission, v1::Verdict verdict);

// All that is returned comes from the signed bytes.
absl::StatusOr<Receipt> VerifyReceipt(const PublicKey& key, const std::string& envelope);

// For replaying, which needs no trust in the signer.
absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope);

// The submission that the receipt is for, made of `files` whatever they are called now. They must be all of its files,
// since one alone may be a file that was never compiled. Those of a comparison's old side may be left out.
absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt, const std::vector<v1::SourceFile>& files);

// One JSON object, with the field names of the API.
std::string ToJson(const google::protobuf::Message& message, bool indented = false);

}  // namespace kernseal

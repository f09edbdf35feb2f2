// Signed receipts. docs/receipts.md specifies the format.
#pragma once

#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/attest/envelope.h"

namespace kernseal {

struct Receipt : Signed {
  v1::Verdict verdict;
};

// What may be published.
v1::Verdict WithoutFeedback(v1::Verdict verdict);

// Leaves the verdict's feedback out.
absl::StatusOr<std::string> SignReceipt(const SigningKey& key, const v1::Submission& submission,
                                        const v1::Verdict& verdict);

// All that is returned comes from the signed bytes.
absl::StatusOr<Receipt> VerifyReceipt(const std::vector<PublicKey>& keys,
                                      const std::string& envelope);

// For replaying, which needs no trust in the signer.
absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope);

// The submission that the receipt is for, made of `files` whatever they are called now. They must
// be all of its files, since one alone may be a file that was never compiled. Those of a
// comparison's old side may be left out.
absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt,
                                            const std::vector<v1::SourceFile>& files);

}  // namespace kernseal

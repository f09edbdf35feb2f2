// Receipts: signed verdicts, each bound to the files that were judged. docs/receipts.md specifies
// the format.
#pragma once

#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/attest/envelope.h"

namespace kernseal {

// A receipt that has been read. Its subjects are the submission's files. It can be trusted only if
// it came from VerifyReceipt.
struct Receipt : Signed {
  v1::Verdict verdict;
};

// What may be published. Feedback can quote source, so that of each card goes too.
v1::Verdict WithoutFeedback(v1::Verdict verdict);

// Gives the envelope. It leaves the verdict's feedback out, and has only the hashes of the files.
absl::StatusOr<std::string> SignReceipt(const SigningKey& key, const v1::Submission& submission,
                                        const v1::Verdict& verdict);

// The verdict and the subjects come from the signed bytes. INVALID_ARGUMENT unless the envelope is
// a receipt that one of `keys` signed.
absl::StatusOr<Receipt> VerifyReceipt(const std::vector<PublicKey>& keys,
                                      const std::string& envelope);

// Checks no signature. For replaying, which needs no trust in the signer.
absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope);

// The subjects of a comparison's old side or of its new one, named as they were submitted. A
// receipt that is no comparison has only a new side.
std::vector<Subject> SubjectsOfSide(const Receipt& receipt, bool is_old);

// The problem and the files of the submission that the receipt is for. `files` are matched by their
// content, and get back the names that they had.
//
// They must be all of its files, since one alone may be a file that was never compiled. Only those
// of a comparison's old side may be left out. INVALID_ARGUMENT for a file too many or too few.
absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt,
                                            const std::vector<v1::SourceFile>& files);

}  // namespace kernseal

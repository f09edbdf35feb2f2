// A board's signed export, its audit, and its standings as CSV. docs/boards.md specifies the
// formats. Nothing here needs a server or a store.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernseal/v1/board.pb.h"
#include "server/attest/keys.h"

namespace kernseal {

// Gives a DSSE envelope, as JSON. To pass an audit, the record must be ranked, and have its
// attempts and receipts.
absl::StatusOr<std::string> SignExport(const SigningKey& key, const v1::BoardRecord& record);

// Checks the export's signature and every receipt in it, that the board kept its own rules, and
// that its standings are those that the receipts give. The error names the first thing that is
// wrong.
absl::StatusOr<v1::BoardRecord> AuditExport(const std::vector<PublicKey>& keys,
                                            const std::string& envelope);

// Says what became of the receipts that someone holds, in a record that AuditExport gave.
class ReceiptTracer {
 public:
  // Both must outlive it.
  ReceiptTracer(const std::vector<PublicKey>& keys, const v1::BoardRecord& record);

  // Fails if the export has dropped or altered it, or if the receipt itself does not verify.
  absl::StatusOr<std::string> Trace(const std::string& envelope) const;

 private:
  const std::vector<PublicKey>& keys_;
  const v1::BoardRecord& record_;

  // Both by evaluation. The hashes are of the receipts that the export has.
  std::map<std::string, const v1::Attempt*> attempts_;
  std::map<std::string, std::string> hashes_;
};

// With a header line. A spreadsheet reads no cell of it as a formula.
std::string StandingsCsv(const v1::BoardRecord& record);

}  // namespace kernseal

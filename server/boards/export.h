// A board's signed export, and its audit. docs/boards.md specifies the format.
#pragma once

#include <string>
#include <vector>

#include "kernseal/v1/board.pb.h"
#include "server/attest/keys.h"

namespace kernseal {

absl::StatusOr<std::string> SignExport(const SigningKey& key, const v1::BoardRecord& record);

// Checks the export's signature and every receipt in it, that the board kept its own rules, and
// that its standings are those that the receipts give. The error names the first thing that is
// wrong.
absl::StatusOr<v1::BoardRecord> AuditExport(const std::vector<PublicKey>& keys,
                                            const std::string& envelope);

// Says what became of a receipt that someone holds. Fails if an audited export has dropped or
// altered it.
absl::StatusOr<std::string> TraceReceipt(const std::vector<PublicKey>& keys,
                                         const v1::BoardRecord& record,
                                         const std::string& envelope);

// With a header line. A spreadsheet reads no cell of it as a formula.
std::string StandingsCsv(const v1::BoardRecord& record);

}  // namespace kernseal

// The store's record of the keys that its receipts are signed with.
#pragma once

#include "server/attest/keys.h"
#include "server/store/database.h"

namespace kernseal {

// Refuses keys of which the store has never heard, if it has heard of any: such a server would give
// out a public key that fails the store's receipts. Otherwise it records the signing key.
absl::Status CheckKeysBelong(Database& database, const Keyring& keys);

// For a key that takes the place of a lost one.
absl::Status RecordSigningKey(Database& database, const Keyring& keys);

}  // namespace kernseal

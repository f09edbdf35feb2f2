#include "server/signing_record.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace kernseal {
namespace {

absl::Status Record(Session& session, const Keyring& keys) {
  constexpr char kInsert[] = "INSERT INTO signing_keys VALUES ($1) ON CONFLICT DO NOTHING";
  return session.Run(kInsert, {keys.signing.public_key().Id()});
}

// Texts, of which each holds the id of a key. The first release recorded none in SQLite, and there
// the newest receipt tells.
absl::StatusOr<Rows> KnownSigners(Session& session) {
  ASSIGN_OR_RETURN(Rows recorded, session.Query("SELECT id FROM signing_keys"));
  if (!recorded.empty()) return recorded;

  return session.Query(
      "SELECT receipt FROM evaluations WHERE receipt <> '' ORDER BY sequence DESC LIMIT 1");
}

absl::Status CheckAndRecord(Session& session, const Keyring& keys) {
  std::vector<std::string> own_ids = {keys.signing.public_key().Id()};
  for (const PublicKey& key : keys.old) own_ids.push_back(key.Id());

  const auto is_own = [&](const Row& signer) {
    const auto is_named = [&](const std::string& id) {
      return absl::StrContains(signer[0].bytes, id);
    };
    return std::ranges::any_of(own_ids, is_named);
  };

  ASSIGN_OR_RETURN(const Rows signers, KnownSigners(session));
  if (signers.empty() || std::ranges::any_of(signers, is_own)) return Record(session, keys);

  return Unmet(
      "this store's receipts are signed with a key which is not among this server's keys. Restore "
      "the signing-key.pem and old-keys.pem that belong to it. If those are lost, move this "
      "signing-key.pem away and run 'kernseal key --rotate'. To start afresh, use another --state "
      "or --database");
}

}  // namespace

absl::Status CheckKeysBelong(Database& database, const Keyring& keys) {
  // Unlike Change, this keeps apart two servers that start at once.
  return database.ChangeSchema([&](Session& session) { return CheckAndRecord(session, keys); });
}

absl::Status RecordSigningKey(Database& database, const Keyring& keys) {
  return database.ChangeSchema([&](Session& session) { return Record(session, keys); });
}

}  // namespace kernseal

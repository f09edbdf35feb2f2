#include "server/store/tokens.h"

#include "base/crypto.h"
#include "base/text.h"

namespace kernseal {

absl::StatusOr<std::string> Tokens::Create(const Caller& caller, absl::Time now) {
  if (!IsPlainName(caller.name) || caller.name == kLocalSubmitter)
    return Invalid("a token's name has up to 64 letters, digits, '_', '-' and '.', and is not '",
                   kLocalSubmitter, "'");
  const std::string id = RandomHex(6);
  // With 256 random bits there is nothing to guess, so a plain hash is enough.
  const std::string token = absl::StrCat("ks_", id, "_", RandomHex(32));
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) {
    return session.Run(
        "INSERT INTO tokens (id, name, role, sha256, created_us) VALUES ($1, $2, $3, $4, $5)",
        {id, caller.name, caller.role, Sha256Hex(token), Micros(now)});
  }));
  return token;
}

absl::StatusOr<std::vector<Tokens::Listed>> Tokens::List() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT id, name, role, created_us, revoked FROM tokens ORDER BY created_us"));
  std::vector<Listed> tokens;
  for (const Row& row : rows)
    tokens.push_back({row[0].bytes,
                      {row[1].bytes, row[2].bytes},
                      absl::FromUnixMicros(row[3].integer),
                      row[4].integer != 0});
  return tokens;
}

absl::StatusOr<size_t> Tokens::Revoke(const std::string& id_or_name) {
  size_t count = 0;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(
        const Rows rows,
        session.Query("UPDATE tokens SET revoked = 1 WHERE $1 IN (id, name) RETURNING id",
                      {id_or_name}));
    count = rows.size();
    return count > 0 ? absl::OkStatus()
                     : absl::NotFoundError(
                           "no token has that id or name; 'kernseal token list' shows them");
  }));
  return count;
}

absl::StatusOr<std::optional<Caller>> Tokens::Find(const std::string& token) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read("SELECT name, role FROM tokens WHERE sha256 = $1 AND revoked = 0",
                                  {Sha256Hex(token)}));
  return rows.empty() ? std::nullopt : std::optional(Caller{rows[0][0].bytes, rows[0][1].bytes});
}

}  // namespace kernseal

#include "server/store/tokens.h"

#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kTokenIdBytes = 6;
// With 256 random bits there is nothing to guess, so a plain hash is enough.
constexpr size_t kTokenSecretBytes = 32;

}  // namespace

absl::StatusOr<std::string> Tokens::Create(const Caller& caller, absl::Time now) {
  if (!IsPlainName(caller.name) || caller.name == kLocalSubmitter) {
    return Invalid("a token's name has up to ", limits::kNameBytes,
                   " letters, digits, '_', '-' and '.', and is not '", kLocalSubmitter, "'");
  }

  const std::string id = RandomHex(kTokenIdBytes);
  const std::string token = absl::StrCat("ks_", id, "_", RandomHex(kTokenSecretBytes));

  constexpr char kInsert[] =
      "INSERT INTO tokens (id, name, role, sha256, created_us, may_bring_problems) "
      "VALUES ($1, $2, $3, $4, $5, $6)";
  const int64_t may_bring = caller.may_bring_problems ? 1 : 0;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) {
    return session.Run(kInsert,
                       {id, caller.name, caller.role, Sha256Hex(token), Micros(now), may_bring});
  }));
  return token;
}

absl::StatusOr<std::vector<Tokens::Listed>> Tokens::List() {
  constexpr char kSelect[] =
      "SELECT id, name, role, created_us, revoked, may_bring_problems FROM tokens ORDER BY "
      "created_us";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect));

  std::vector<Listed> tokens;
  for (const Row& row : rows) {
    Listed& token = tokens.emplace_back();
    token.id = row[0].bytes;
    token.caller.name = row[1].bytes;
    token.caller.role = row[2].bytes;
    token.created = absl::FromUnixMicros(row[3].integer);
    token.revoked = row[4].integer != 0;
    token.caller.may_bring_problems = row[5].integer != 0;
  }
  return tokens;
}

absl::StatusOr<size_t> Tokens::Revoke(const std::string& id_or_name) {
  constexpr char kRevoke[] = "UPDATE tokens SET revoked = 1 WHERE $1 IN (id, name) RETURNING id";

  size_t count = 0;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows revoked, session.Query(kRevoke, {id_or_name}));
    if (revoked.empty()) {
      return absl::NotFoundError("no token has that id or name; 'kernseal token list' shows them");
    }

    count = revoked.size();
    return absl::OkStatus();
  }));
  return count;
}

absl::StatusOr<std::optional<Caller>> Tokens::Find(const std::string& token) {
  constexpr char kSelect[] =
      "SELECT name, role, may_bring_problems FROM tokens WHERE sha256 = $1 AND revoked = 0";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {Sha256Hex(token)}));
  if (rows.empty()) return std::nullopt;

  const Row& row = rows[0];
  return Caller{
      .name = row[0].bytes, .role = row[1].bytes, .may_bring_problems = row[2].integer != 0};
}

}  // namespace kernseal

// kernseal token. It works on the store itself, so the first token needs no server and no other token.

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "server/store/store.h"

namespace kernseal {
namespace {

// A forgotten --database or --state must not look like a store without tokens.
absl::StatusOr<std::unique_ptr<Store>> OpenExisting(const Machine& machine) {
  if (machine.database.empty() && !Exists(machine.state.Store()))
    return Invalid("there is no store in ", machine.state.path.string(),
                   "; name the server's --state or --database");
  return Store::Open(machine.database, machine.state);
}

}  // namespace

ExitCode CreateToken(const std::string& name, const std::string& role, const Machine& machine) {
  if (machine.database.empty() && !Exists(machine.state.Store()))
    Log("creating the store ", machine.state.Store().string());
  ASSIGN_OR_RETURN(const auto store, Store::Open(machine.database, machine.state));
  ASSIGN_OR_RETURN(const std::string token, store->tokens.Create({name, role}, absl::Now()));
  Print(token + "\n");
  return kExitPassed;
}

ExitCode ListTokens(bool json, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto store, OpenExisting(machine));
  ASSIGN_OR_RETURN(const std::vector<Tokens::Listed> tokens, store->tokens.List());
  Table table({"id", "name", "role", "created", "state"});
  auto list = nlohmann::ordered_json::array();
  for (const Tokens::Listed& token : tokens) {
    const std::string created = absl::FormatTime("%FT%TZ", token.created, absl::UTCTimeZone());
    table.Add({token.id, token.caller.name, token.caller.role, created,
               token.revoked ? "revoked" : "valid"});
    list.push_back({{"id", token.id},
                    {"name", token.caller.name},
                    {"role", token.caller.role},
                    {"created", created},
                    {"revoked", token.revoked}});
  }
  Print(json ? nlohmann::ordered_json{{"tokens", list}}.dump() + "\n" : table.Text());
  return kExitPassed;
}

ExitCode RevokeToken(const std::string& id_or_name, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto store, OpenExisting(machine));
  ASSIGN_OR_RETURN(const size_t count, store->tokens.Revoke(id_or_name));
  Print(absl::StrCat("Revoked ", count, count == 1 ? " token.\n" : " tokens.\n"));
  return kExitPassed;
}

}  // namespace kernseal

// kernseal token and kernseal prune. They work on the store itself, so the first token needs no
// server and no other token.

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "server/store/pruning.h"
#include "server/store/store.h"

namespace kernseal {
namespace {

// A store in PostgreSQL is taken to exist.
bool LacksStore(const Machine& machine) {
  return machine.database.empty() && !Exists(machine.state.Store());
}

// A forgotten --database or --state must not look like a store without tokens.
absl::StatusOr<std::unique_ptr<Store>> OpenExisting(const Machine& machine) {
  if (LacksStore(machine) && !Exists(machine.state.StoreMark())) {
    return Invalid("there is no store in ", machine.state.path.string(),
                   "; name the server's --state or --database");
  }
  return Store::Open(machine.database, machine.state);
}

std::string CreationTime(const Tokens::Listed& token) {
  return absl::FormatTime("%FT%TZ", token.created, absl::UTCTimeZone());
}

std::string TokensText(const std::vector<Tokens::Listed>& tokens) {
  Table table({"id", "name", "role", "created", "state", "may bring problems"});
  for (const Tokens::Listed& token : tokens) {
    const char* state = token.revoked ? "revoked" : "valid";
    table.Add({token.id, token.caller.name, token.caller.role, CreationTime(token), state,
               token.caller.may_bring_problems ? "yes" : "no"});
  }
  return table.Text();
}

std::string TokensJson(const std::vector<Tokens::Listed>& tokens) {
  auto list = nlohmann::ordered_json::array();
  for (const Tokens::Listed& token : tokens) {
    list.push_back({{"id", token.id},
                    {"name", token.caller.name},
                    {"role", token.caller.role},
                    {"created", CreationTime(token)},
                    {"revoked", token.revoked},
                    {"may_bring_problems", token.caller.may_bring_problems}});
  }

  const nlohmann::ordered_json report{{"tokens", list}};
  return report.dump() + "\n";
}

}  // namespace

ExitCode CreateToken(const std::string& name, const std::string& role, bool may_bring_problems,
                     const Machine& machine) {
  if (may_bring_problems && role == kWorkerRole) return Invalid("a worker cannot bring problems");
  if (LacksStore(machine)) Log("creating the store ", machine.state.Store().string());
  ASSIGN_OR_RETURN(const auto store, Store::Open(machine.database, machine.state));

  ASSIGN_OR_RETURN(const std::string token,
                   store->tokens.Create({name, role, may_bring_problems}, absl::Now()));
  Print(token + "\n");
  return kExitPassed;
}

ExitCode ListTokens(bool json, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto store, OpenExisting(machine));
  ASSIGN_OR_RETURN(const std::vector<Tokens::Listed> tokens, store->tokens.List());

  Print(json ? TokensJson(tokens) : TokensText(tokens));
  return kExitPassed;
}

ExitCode RevokeToken(const std::string& id_or_name, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto store, OpenExisting(machine));
  ASSIGN_OR_RETURN(const size_t count, store->tokens.Revoke(id_or_name));

  Print(absl::StrCat("Revoked ", count, count == 1 ? " token.\n" : " tokens.\n"));

  ASSIGN_OR_RETURN(const size_t cancelled,
                   store->evaluations.CancelThoseOfRevokedTokens(absl::Now()));
  if (cancelled > 0)
    Print(absl::StrCat("Cancelled ", cancelled, " of the submitter's evaluations.\n"));
  return kExitPassed;
}

ExitCode Prune(double days, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto store, OpenExisting(machine));

  Pruning pruning(*store->database, absl::Now() - days * absl::Hours(24));
  while (!pruning.done()) {
    const absl::Time start = absl::Now();
    RETURN_IF_ERROR(pruning.Step());

    // A server on the same SQLite file gets it only while this does not hold it.
    if (!pruning.done()) absl::SleepFor(absl::Now() - start);
  }

  Print(absl::StrCat("Pruned ", pruning.evaluations(), " evaluations, which frees ",
                     pruning.bytes(), " bytes.\n"));
  return kExitPassed;
}

}  // namespace kernseal

// Tokens in the store, which holds only their hashes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "server/store/database.h"

namespace kernseal {

// docs/fleet.md says what each role may do.
inline constexpr char kSubmitterRole[] = "submitter";
inline constexpr char kWorkerRole[] = "worker";
inline constexpr char kAdminRole[] = "admin";

// Whoever calls a loopback server that requires no tokens.
inline constexpr char kLocalSubmitter[] = "local";

// Whom a token stands for.
struct Caller {
  std::string name;
  std::string role;
  // A problem's Python runs on the workers, so the operator decides who may bring one.
  bool may_bring_problems = false;

  bool is_admin() const { return role == kAdminRole; }
};

// Makes, finds and revokes tokens. A change is durable once it returns. Thread-safe. The database
// must outlive it, and any call can fail as the database does.
class Tokens {
 public:
  // What can be told of a token without giving it away.
  struct Listed {
    std::string id;
    Caller caller;
    absl::Time created;
    bool revoked = false;
  };

  explicit Tokens(Database& database) : database_(database) {}

  // Gives the token, which cannot be had again. Several tokens may have one name, and are then one
  // submitter. INVALID_ARGUMENT for a name that a token cannot have. The role is not checked.
  absl::StatusOr<std::string> Create(const Caller& caller, absl::Time now);

  // Oldest first, with those that are revoked.
  absl::StatusOr<std::vector<Listed>> List();

  // Gives how many tokens have that id or name, even if they were revoked before. NOT_FOUND if none
  // has.
  absl::StatusOr<size_t> Revoke(const std::string& id_or_name);

  // Empty for a token that is unknown or revoked.
  absl::StatusOr<std::optional<Caller>> Find(const std::string& token);

 private:
  Database& database_;
};

}  // namespace kernseal

// Tokens in the store, which holds only their hashes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/store/database.h"

namespace kernseal {

inline constexpr char kSubmitterRole[] = "submitter";
inline constexpr char kWorkerRole[] = "worker";
inline constexpr char kAdminRole[] = "admin";
// Whoever calls a loopback server that requires no tokens.
inline constexpr char kLocalSubmitter[] = "local";

struct Caller {
  std::string name;
  std::string role;

  bool is_admin() const { return role == kAdminRole; }
};

// Thread-safe.
class Tokens {
 public:
  struct Listed {
    std::string id;
    Caller caller;
    absl::Time created;
    bool revoked = false;
  };

  explicit Tokens(Database& database) : database_(database) {}

  // Gives the token, which cannot be had again. Several tokens may have one name, and are then one
  // submitter.
  absl::StatusOr<std::string> Create(const Caller& caller, absl::Time now);
  absl::StatusOr<std::vector<Listed>> List();
  // Gives how many it revoked.
  absl::StatusOr<size_t> Revoke(const std::string& id_or_name);
  absl::StatusOr<std::optional<Caller>> Find(const std::string& token);

 private:
  Database& database_;
};

}  // namespace kernseal

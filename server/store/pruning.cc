#include "server/store/pruning.h"

#include <map>

#include "base/crypto.h"
#include "base/limits.h"
#include "kernseal/v1/service.pb.h"
#include "server/store/boards.h"
#include "server/store/submitters.h"

namespace kernseal {
namespace {

absl::Status PruneOne(Session& session, const std::string& id) {
  constexpr char kSelect[] =
      "SELECT verdict, body FROM evaluations LEFT JOIN submissions ON evaluation = id WHERE id = "
      "$1";
  ASSIGN_OR_RETURN(const Rows rows, session.Query(kSelect, {id}));

  // A damaged verdict is left as it is.
  Blob kept_verdict{rows[0][0].bytes};
  v1::Verdict verdict;
  if (Decode(rows[0][0], verdict).ok()) {
    verdict.clear_feedback();
    kept_verdict.bytes = verdict.SerializeAsString();
  }
  constexpr char kUpdate[] =
      "UPDATE evaluations SET verdict = $1, kept_bytes = 0, pruned = 1 WHERE id = $2";
  RETURN_IF_ERROR(session.Run(kUpdate, {kept_verdict, id}));

  // Its hash still tells a repeated request from another with the same id.
  const Blob hash{Sha256(rows[0][1].bytes)};
  return session.Run("UPDATE submissions SET body = $1 WHERE evaluation = $2", {hash, id});
}

}  // namespace

absl::Status Pruning::Step() {
  constexpr char kSelect[] =
      "SELECT id, submitter, kept_bytes, sequence FROM evaluations "
      "WHERE pruned = 0 AND sequence > $1 AND created_us < $2 AND state <> $3 "
      "AND submitter NOT LIKE $4 "
      "AND NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.evaluation = id) "
      "ORDER BY sequence LIMIT $5 {lock}";
  const std::vector<Value> values = {last_sequence_, Micros(before_), v1::STATE_QUEUED,
                                     SubmitterOfBoard("%"), int64_t{limits::kPrunedAtOnce}};

  Rows rows;
  RETURN_IF_ERROR(database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(rows, session.Query(kSelect, values));

    std::map<std::string, int64_t> freed_of_submitter;
    for (const Row& row : rows) {
      RETURN_IF_ERROR(PruneOne(session, row[0].bytes));
      freed_of_submitter[row[1].bytes] += row[2].integer;
    }

    for (const auto& [submitter, freed] : freed_of_submitter) {
      RETURN_IF_ERROR(AddKeptBytes(session, submitter, -freed));
    }
    return absl::OkStatus();
  }));

  for (const Row& row : rows) {
    ++evaluations_;
    bytes_ += row[2].integer;
    last_sequence_ = row[3].integer;
  }
  done_ = std::ssize(rows) < limits::kPrunedAtOnce;
  return absl::OkStatus();
}

}  // namespace kernseal

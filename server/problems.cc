#include "server/problems.h"

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/submission.h"
#include "kernseal/v1/worker.pb.h"

namespace kernseal {
namespace {

// A digest leaves out what cannot change a score, such as the statement, so one digest's files can
// be replaced.
absl::Status Put(Session& session, const Problem& problem) {
  v1::GetPackResponse pack;
  pack.mutable_files()->insert(problem.pack.begin(), problem.pack.end());
  return session.Run(
      "INSERT INTO packs VALUES ($1, $2, $3) ON CONFLICT (problem, digest) DO UPDATE SET body = $3",
      {problem.name, problem.digest, Blob{pack.SerializeAsString()}});
}

}  // namespace

absl::StatusOr<Problems::Pointer> Problems::FindPushed(const std::string& name,
                                                       const std::string& digest,
                                                       int64_t revision) {
  const std::scoped_lock lock(mutex_);
  auto& [known, problem] = pushed_[name];
  if (problem != nullptr && known == revision) return problem;
  ASSIGN_OR_RETURN(Pack pack, PinnedPack(name, digest));
  absl::StatusOr<Problem> parsed = ParseProblem(name, std::move(pack));
  if (!parsed.ok())
    return Unmet("this server cannot read the pushed pack of problem ", name, "; push it again");
  known = revision;
  pinned_.emplace(name, digest);
  return problem = std::make_shared<Problem>(*std::move(parsed));
}

absl::StatusOr<Problems::Pointer> Problems::Load(const std::string& name) {
  ASSIGN_OR_RETURN(const Rows pushed,
                   database_.Read("SELECT digest, revision FROM pushed_problems WHERE name = $1",
                                  {Printable(name, 100)}));
  Pointer problem;
  if (pushed.empty()) {
    const absl::StatusOr<const Problem*> own = catalogue_.Find(name);
    if (absl::IsNotFound(own.status())) return own.status();
    if (!own.ok())
      return Unmet("the pack of problem ", name, " does not load; the server's log says why");
    problem = Pointer(Pointer(), *own);
  } else {
    ASSIGN_OR_RETURN(problem, FindPushed(name, pushed[0][0].bytes, pushed[0][1].integer));
  }
  return problem;
}

absl::StatusOr<Problems::Pointer> Problems::Find(const std::string& name) {
  ASSIGN_OR_RETURN(Pointer problem, Load(name));
  RETURN_IF_ERROR(CheckAdmitted(*problem, emulated_));
  return problem;
}

absl::StatusOr<std::set<std::string>> Problems::Names() {
  ASSIGN_OR_RETURN(const Rows pushed, database_.Read("SELECT name FROM pushed_problems"));
  std::set<std::string> names;
  for (const Row& row : pushed) names.insert(row[0].bytes);
  for (const auto& [name, problem] : catalogue_.problems()) names.insert(name);
  return names;
}

absl::StatusOr<Problems::Pointer> Problems::Push(const std::string& name, Pack pack) {
  size_t bytes = 0;
  for (auto& [path, text] : pack) {
    RETURN_IF_ERROR(CheckPath("file name", path));
    bytes += path.size() + text.size();
    text = NormalizeText(text);
  }
  if (bytes > limits::kSubmissionBytes)
    return Invalid("the pack has ", bytes, " bytes, over the limit of ",
                   SizeText(limits::kSubmissionBytes));
  const absl::StatusOr<Pointer> replaced = Load(name);
  if (!replaced.ok() && !absl::IsNotFound(replaced.status()) && !pack.contains("hidden.toml"))
    return WithContext(replaced.status(), "any hidden cases of the present pack would be lost");
  if (replaced.ok() && (*replaced)->pack.contains("hidden.toml"))
    pack.try_emplace("hidden.toml", (*replaced)->pack.at("hidden.toml"));
  ASSIGN_OR_RETURN(Problem problem, ParseProblem(name, std::move(pack)));
  if (NeedsPyTorch(problem) && !allow_pushed_python_)
    return Unmet(
        "the pack has Python, which workers run unconfined; the server needs "
        "--allow-pushed-python");
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated_));
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(Put(session, problem));
    return session.Run(
        "INSERT INTO pushed_problems VALUES ($1, $2, 1) ON CONFLICT (name) DO UPDATE SET digest = "
        "$2, "
        "revision = pushed_problems.revision + 1",
        {name, problem.digest});
  }));
  return std::make_shared<Problem>(std::move(problem));
}

absl::Status Problems::Pin(const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  if (pinned_.contains({problem.name, problem.digest})) return absl::OkStatus();
  RETURN_IF_ERROR(database_.Change(Durability::kSynced,
                                   [&](Session& session) { return Put(session, problem); }));
  pinned_.emplace(problem.name, problem.digest);
  return absl::OkStatus();
}

absl::StatusOr<Pack> Problems::PinnedPack(const std::string& name, const std::string& digest) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT body FROM packs WHERE problem = $1 AND digest = $2", {name, digest}));
  if (rows.empty()) return absl::NotFoundError("the store has no pack of that name and digest");
  v1::GetPackResponse pack;
  RETURN_IF_ERROR(Decode(rows[0][0], pack));
  return Pack(pack.files().begin(), pack.files().end());
}

}  // namespace kernseal

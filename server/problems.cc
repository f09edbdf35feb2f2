#include "server/problems.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/submission.h"
#include "kernseal/v1/worker.pb.h"

namespace kernseal {
namespace {

// How much of a caller's name for a problem goes to the store. Any real name is shorter.
constexpr size_t kLookedUpNameBytes = 100;

constexpr char kHiddenCasesFile[] = "hidden.toml";

// A digest leaves out what cannot change a score, such as the statement, so one digest's files can
// be replaced.
absl::Status StorePack(Session& session, const Problem& problem) {
  constexpr char kSql[] =
      "INSERT INTO packs VALUES ($1, $2, $3) "
      "ON CONFLICT (problem, digest) DO UPDATE SET body = $3";

  v1::GetPackResponse body;
  body.mutable_files()->insert(problem.pack.begin(), problem.pack.end());
  return session.Run(kSql, {problem.name, problem.digest, Blob{body.SerializeAsString()}});
}

// Makes this the problem that every server serves under its name.
absl::Status StorePushed(Session& session, const std::string& name, const Problem& problem) {
  constexpr char kSql[] =
      "INSERT INTO pushed_problems VALUES ($1, $2, 1) "
      "ON CONFLICT (name) DO UPDATE SET digest = $2, revision = pushed_problems.revision + 1";

  RETURN_IF_ERROR(StorePack(session, problem));
  return session.Run(kSql, {name, problem.digest});
}

// Gives the digest that was served. The row stays, with no digest, so that the revisions of later
// pushes are new to every server.
absl::StatusOr<std::string> StoreWithdrawn(Session& session, const std::string& name,
                                           absl::Time now) {
  constexpr char kSelect[] =
      "SELECT digest FROM pushed_problems WHERE name = $1 AND digest <> '' {lock}";
  ASSIGN_OR_RETURN(const Rows pushed, session.Query(kSelect, {name}));
  if (pushed.empty()) return absl::NotFoundError("no pack is pushed under the name '" + name + "'");

  constexpr char kSelectBoards[] =
      "SELECT name FROM board_problems JOIN boards ON name = board "
      "WHERE problem = $1 AND $2 < closes_us ORDER BY name";
  ASSIGN_OR_RETURN(const Rows boards, session.Query(kSelectBoards, {name, Micros(now)}));
  if (!boards.empty()) {
    return Unmet("the board ", boards[0][0].bytes, " has the problem ", name, "; close it first");
  }

  constexpr char kWithdraw[] =
      "UPDATE pushed_problems SET digest = '', revision = revision + 1 WHERE name = $1";
  RETURN_IF_ERROR(session.Run(kWithdraw, {name}));
  return pushed[0][0].bytes;
}

// Checks the file names and the size of a pack as it was sent, and normalises its text.
absl::Status CheckAndNormalize(Pack& pack) {
  size_t bytes = 0;
  for (auto& [path, text] : pack) {
    RETURN_IF_ERROR(CheckPath("file name", path));
    bytes += path.size() + text.size();
    text = NormalizeText(text);
  }

  if (bytes > limits::kSubmissionBytes) {
    const std::string limit = SizeText(limits::kSubmissionBytes);
    return Invalid("the pack has ", bytes, " bytes, over the limit of ", limit);
  }
  return absl::OkStatus();
}

// Gives a pack without hidden cases those of the problem that it replaces, if there is one.
absl::Status InheritHiddenCases(const absl::StatusOr<Problems::Pointer>& replaced, Pack& pack) {
  if (pack.contains(kHiddenCasesFile)) return absl::OkStatus();
  if (absl::IsNotFound(replaced.status())) return absl::OkStatus();
  if (!replaced.ok()) {
    return WithContext(replaced.status(), "any hidden cases of the present pack would be lost");
  }

  const Pack& old_pack = (*replaced)->pack;
  const auto hidden = old_pack.find(kHiddenCasesFile);
  if (hidden != old_pack.end()) pack.insert(*hidden);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Problems::Pointer> Problems::Find(const std::string& name) {
  ASSIGN_OR_RETURN(Pointer problem, Load(name));
  RETURN_IF_ERROR(CheckAdmitted(*problem, emulated_));
  return problem;
}

absl::StatusOr<Problems::Pointer> Problems::Load(const std::string& name) {
  constexpr char kSql[] =
      "SELECT digest, revision FROM pushed_problems WHERE name = $1 AND digest <> ''";

  // The name may hold bytes that the store would refuse.
  const std::string printable_name = Printable(name, kLookedUpNameBytes);
  ASSIGN_OR_RETURN(const Rows pushed, database_.Read(kSql, {printable_name}));
  if (pushed.empty()) {
    const absl::StatusOr<Pointer> of_folder = LoadFromFolder(name);
    if (!absl::IsNotFound(of_folder.status())) return of_folder;

    const absl::StatusOr<Pointer> brought = LoadBrought(printable_name);
    return absl::IsNotFound(brought.status()) ? of_folder : brought;
  }

  const std::string& digest = pushed[0][0].bytes;
  const int64_t revision = pushed[0][1].integer;
  return LoadPushed(name, digest, revision);
}

absl::StatusOr<Problems::Pointer> Problems::LoadFromFolder(const std::string& name) const {
  const absl::StatusOr<const Problem*> problem = catalogue_.Find(name);
  if (absl::IsNotFound(problem.status())) return problem.status();

  // The catalogue's own error may quote the pack's private files.
  if (!problem.ok()) {
    return Unmet("the pack of problem ", name, " does not load; the server's log says why");
  }

  // The catalogue owns the problem, so this pointer owns nothing.
  return Pointer(Pointer(), *problem);
}

absl::StatusOr<Problems::Pointer> Problems::LoadBrought(const std::string& name) {
  constexpr char kSql[] = "SELECT digest FROM brought_problems WHERE name = $1";
  ASSIGN_OR_RETURN(const Rows brought, database_.Read(kSql, {name}));
  if (brought.empty()) return absl::NotFoundError("");

  // It never changes, and a push's revisions start at 1.
  return LoadPushed(name, brought[0][0].bytes, /*revision=*/0);
}

absl::Status Problems::KeepBrought(const std::string& name, Pack pack) {
  constexpr char kSql[] =
      "INSERT INTO brought_problems VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";

  RETURN_IF_ERROR(CheckAndNormalize(pack));
  ASSIGN_OR_RETURN(const Problem problem, ParseProblem(name, std::move(pack)));
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated_));

  return database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(StorePack(session, problem));
    return session.Run(kSql, {name, problem.digest});
  });
}

absl::StatusOr<Problems::Pointer> Problems::LoadPushed(const std::string& name,
                                                       const std::string& digest,
                                                       int64_t revision) {
  const std::scoped_lock lock(mutex_);
  if (pushed_.size() >= limits::kParsedProblems && !pushed_.contains(name)) pushed_.clear();

  PushedProblem& cached = pushed_[name];
  if (cached.problem != nullptr && cached.revision == revision) return cached.problem;

  absl::StatusOr<Pack> pack = PinnedPack(name, digest);
  const bool is_damaged = absl::IsDataLoss(pack.status()) || absl::IsNotFound(pack.status());
  if (!is_damaged) RETURN_IF_ERROR(pack.status());

  absl::StatusOr<Problem> parsed = ParseProblem(name, std::move(pack).value_or(Pack()));
  if (!parsed.ok()) {
    return Unmet("this server cannot read the pushed pack of problem ", name,
                 "; withdraw it, and push it again");
  }

  cached.revision = revision;
  cached.problem = std::make_shared<Problem>(*std::move(parsed));
  pinned_.emplace(name, digest);
  return cached.problem;
}

absl::StatusOr<std::set<std::string>> Problems::Names() {
  constexpr char kSql[] = "SELECT name FROM pushed_problems WHERE digest <> ''";
  ASSIGN_OR_RETURN(const Rows pushed, database_.Read(kSql));

  std::set<std::string> names;
  for (const Row& row : pushed) names.insert(row[0].bytes);
  for (const auto& [name, problem] : catalogue_.problems()) names.insert(name);
  return names;
}

absl::StatusOr<Problems::Pointer> Problems::Push(const std::string& name, Pack pack) {
  RETURN_IF_ERROR(CheckAndNormalize(pack));
  const absl::StatusOr<Pointer> replaced = Load(name);
  RETURN_IF_ERROR(InheritHiddenCases(replaced, pack));

  ASSIGN_OR_RETURN(Problem problem, ParseProblem(name, std::move(pack)));
  if (NeedsPyTorch(problem) && !allow_pushed_python_) {
    return Unmet("the pack has Python, which would run on the workers; ",
                 "the server needs --allow-pushed-python");
  }
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated_));

  const auto store = [&](Session& session) { return StorePushed(session, name, problem); };
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, store));
  return std::make_shared<Problem>(std::move(problem));
}

absl::StatusOr<std::string> Problems::Withdraw(const std::string& name, absl::Time now) {
  const std::string printable_name = Printable(name, kLookedUpNameBytes);

  std::string digest;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(digest, StoreWithdrawn(session, printable_name, now));
    return absl::OkStatus();
  }));
  return digest;
}

absl::Status Problems::Pin(const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  if (pinned_.contains({problem.name, problem.digest})) return absl::OkStatus();

  const auto store = [&](Session& session) { return StorePack(session, problem); };
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, store));

  pinned_.emplace(problem.name, problem.digest);
  return absl::OkStatus();
}

absl::StatusOr<Pack> Problems::PinnedPack(const std::string& name, const std::string& digest) {
  constexpr char kSql[] = "SELECT body FROM packs WHERE problem = $1 AND digest = $2";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSql, {name, digest}));
  if (rows.empty()) return absl::NotFoundError("the store has no pack of that name and digest");

  v1::GetPackResponse body;
  RETURN_IF_ERROR(Decode(rows[0][0], body));
  return Pack(body.files().begin(), body.files().end());
}

}  // namespace kernseal

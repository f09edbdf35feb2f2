#include "tests/support/postgres.h"

#include <unistd.h>

#include <csignal>
#include <optional>
#include <stdexcept>
#include <vector>

#include "absl/time/clock.h"
#include "sandbox/process.h"
#include "server/store/postgres_session.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

// PostgreSQL refuses to run as root, so root runs it as this user and group.
constexpr uid_t kNobody = 65534;

constexpr absl::Duration kInitdbTime = absl::Minutes(2);
constexpr absl::Duration kConnectInterval = absl::Milliseconds(50);
constexpr absl::Duration kQuitTime = absl::Seconds(30);
constexpr size_t kShownLogBytes = 4096;

// The database that every cluster has.
constexpr char kFirstDatabase[] = "postgres";

bool IsRoot() { return geteuid() == 0; }

// The folder of PostgreSQL's programs, which Debian keeps off the PATH.
fs::path FindPostgres() {
  fs::path found = FindProgram("initdb").parent_path();

  std::error_code ignored;
  for (const auto& version : fs::directory_iterator("/usr/lib/postgresql", ignored)) {
    const fs::path programs = version.path() / "bin";
    if (Exists(programs / "initdb")) found = programs;
  }

  if (found.empty()) {
    throw std::runtime_error("PostgreSQL is not installed; 'make test' installs it");
  }
  return found;
}

// Runs one of PostgreSQL's programs so that it quits even if the tests crash.
std::vector<std::string> PostgresCommand(const std::string& program,
                                         const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {FindProgram("setpriv"), "--pdeathsig", "QUIT"};
  if (IsRoot()) {
    command.push_back(absl::StrCat("--reuid=", kNobody));
    command.push_back(absl::StrCat("--regid=", kNobody));
    command.emplace_back("--clear-groups");
  }

  command.push_back(FindPostgres() / program);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

// A running PostgreSQL, with its files and its socket in a temporary folder. Throws on any failure.
class Cluster {
 public:
  Cluster() {
    if (IsRoot() && chown(folder_.path().c_str(), kNobody, kNobody) != 0) {
      Must(SystemError("chown"));
    }

    const std::string data_folder = folder_.path() / "data";
    Initialize(data_folder);
    Start(data_folder);
  }

  ~Cluster() {
    process_->Signal(SIGQUIT);
    process_->Wait(absl::Now() + kQuitTime);
  }

  std::string NewDatabase() {
    ++database_count_;
    const std::string name = absl::StrCat("store", database_count_);

    const auto session = Must(PostgresSession::Connect(ConnectionTo(kFirstDatabase)));
    Must(session->Script("CREATE DATABASE " + name));
    return ConnectionTo(name);
  }

 private:
  static void Initialize(const std::string& data_folder) {
    const std::vector<std::string> arguments = {
        "--no-sync", "-A", "trust", "-U", "test", "-E", "UTF8", "--no-locale", data_folder};
    Must(sandbox::OutputOf(PostgresCommand("initdb", arguments), kInitdbTime));
  }

  // Returns once it takes connections.
  void Start(const std::string& data_folder) {
    // No TCP port, a socket in the folder, and no fsync.
    const std::string socket_folder = folder_.path();
    const std::vector<std::string> command =
        PostgresCommand("postgres", {"-D", data_folder, "-h", "", "-k", socket_folder, "-F"});

    const Fd log = Must(MemoryFile());
    const std::vector<int> descriptors = {log.get(), log.get(), log.get()};
    process_.emplace(
        Must(sandbox::Process::Start(command, descriptors, sandbox::Environment::kInherited)));

    while (!PostgresSession::Connect(ConnectionTo(kFirstDatabase)).ok()) {
      const bool ended = process_->Wait(absl::Now() + kConnectInterval).has_value();
      if (ended) throw std::runtime_error(ReadStart(log.get(), kShownLogBytes));
    }
  }

  std::string ConnectionTo(const std::string& database) const {
    return absl::StrCat("user=test host='", folder_.path().string(), "' dbname=", database);
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  std::optional<sandbox::Process> process_;
  int database_count_ = 0;
};

}  // namespace

std::string NewPostgresDatabase() {
  static Cluster cluster;
  return cluster.NewDatabase();
}

}  // namespace kernseal

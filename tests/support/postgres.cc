#include "tests/support/postgres.h"

#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"
#include "sandbox/process.h"
#include "server/store/postgres_session.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

fs::path FindPostgres() {
  std::error_code ignored;
  fs::path found = FindProgram("initdb").parent_path();
  for (const auto& version : fs::directory_iterator("/usr/lib/postgresql", ignored)) {
    if (Exists(version.path() / "bin/initdb")) found = version.path() / "bin";
  }
  if (found.empty())
    throw std::runtime_error("PostgreSQL is not installed; 'make test' installs it");
  return found;
}

class Cluster {
 public:
  Cluster() {
    // It refuses to run as root.
    if (geteuid() == 0 && chown(folder_.path().c_str(), kNobody, kNobody) != 0)
      Must(SystemError("chown"));
    const std::string data = folder_.path() / "data";
    Must(sandbox::OutputOf(Command("initdb", {"--no-sync", "-A", "trust", "-U", "test", "-E",
                                              "UTF8", "--no-locale", data}),
                           absl::Minutes(2)));
    const Fd log = Must(MemoryFile());
    process_.emplace(Must(sandbox::Process::Start(
        Command("postgres", {"-D", data, "-h", "", "-k", folder_.path(), "-F"}),
        {log.get(), log.get(), log.get()}, sandbox::Environment::kInherited)));
    while (!PostgresSession::Connect(Address("postgres")).ok()) {
      if (process_->Wait(absl::Now() + absl::Milliseconds(50)))
        throw std::runtime_error(ReadStart(log.get(), 4096));
    }
  }
  ~Cluster() {
    process_->Signal(SIGQUIT);
    process_->Wait(absl::Now() + absl::Seconds(30));
  }

  std::string NewDatabase() {
    const std::string name = absl::StrCat("store", ++databases_);
    Must(Must(PostgresSession::Connect(Address("postgres")))->Script("CREATE DATABASE " + name));
    return Address(name);
  }

 private:
  static constexpr uid_t kNobody = 65534;

  std::string Address(const std::string& name) const {
    return absl::StrCat("user=test host='", folder_.path().string(), "' dbname=", name);
  }

  static std::vector<std::string> Command(const std::string& program,
                                          const std::vector<std::string>& arguments) {
    std::vector<std::string> command = {FindProgram("setpriv"), "--pdeathsig", "QUIT"};
    if (geteuid() == 0)
      command.insert(command.end(), {absl::StrCat("--reuid=", kNobody),
                                     absl::StrCat("--regid=", kNobody), "--clear-groups"});
    command.push_back(FindPostgres() / program);
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  std::optional<sandbox::Process> process_;
  int databases_ = 0;
};

}  // namespace

std::string NewPostgresDatabase() {
  static Cluster cluster;
  return cluster.NewDatabase();
}

}  // namespace kernseal

// Forks are confined as any child is, and are kept from each other.

#include "sandbox/fork_server.h"

#include <gmock/gmock.h>

#include <csignal>

#include "absl/time/clock.h"
#include "tests/sandbox/subject.h"

namespace kernseal::sandbox {
namespace {

class Forks : public testing::TestWithParam<Level> {
 protected:
  void SetUp() override {
    const absl::Status status = sandbox_.SelfTest();
    if (!status.ok()) GTEST_SKIP() << status.message();
  }

  ForkServer ServerWith(const Policy& policy) const {
    const Installation& installation = sandbox_.installation();
    const std::string subject = installation.Helper("kernseal-sandbox-subject");
    return {
        sandbox_, policy, {subject, "forks", installation.Libraries() / "libkernseal-forks.so"}};
  }

  // `line` has an action of subject_main.cc, and its arguments.
  static std::unique_ptr<Child> Start(ForkServer& server, const std::string& line) {
    std::unique_ptr<Child> fork = server.Fork().value();
    EXPECT_TRUE(fork->channel().Send(line, Soon()).ok());
    return fork;
  }

  static bool Can(ForkServer& server, const std::string& line) {
    const Exit exit = Start(server, line)->Wait(Soon()).value();
    EXPECT_TRUE(exit.ok() || exit.code == kCouldNot) << line << ": " << exit.Describe();
    return exit.ok();
  }

  const TemporaryFolder folder_ = TemporaryFolder::Create().value();
  const Sandbox sandbox_{Installation::OfThisProgram(), GetParam()};
};

TEST_P(Forks, HaveOnlyWhatThePolicyGives) {
  const std::string file = folder_.path() / "file";
  ASSERT_TRUE(WriteFile(file, "text").ok());
  ForkServer plain = ServerWith({.memory_bytes = 1 << 30});
  ForkServer reading = ServerWith({.readable = {folder_.path()}});

  EXPECT_TRUE(Can(reading, "read " + file));
  EXPECT_FALSE(Can(plain, "read " + file));
  EXPECT_FALSE(Can(reading, "write " + file));

  EXPECT_TRUE(Can(reading, "allocate 2000000000"));
  EXPECT_FALSE(Can(plain, "allocate 2000000000"));
  EXPECT_FALSE(Can(plain, "fork"));
  EXPECT_FALSE(Can(plain, "inherit"));
}

TEST_P(Forks, CannotReachEachOther) {
  ForkServer server = ServerWith({});
  const std::unique_ptr<Child> other = Start(server, "introduce");
  const std::string id_and_address = other->channel().Receive(100, Soon()).value().bytes;
  const std::string id = id_and_address.substr(0, id_and_address.find(' '));

  EXPECT_FALSE(Can(server, "peek " + id_and_address));
  EXPECT_FALSE(Can(server, "read /proc/" + id + "/fd/1"));
  EXPECT_FALSE(Can(server, "signal " + id));
  EXPECT_FALSE(other->Wait(absl::InfinitePast()));
}

TEST_P(Forks, HaveTheirOwnOutputAndEnd) {
  ForkServer server = ServerWith({});
  const std::unique_ptr<Child> sleeper = Start(server, "sleep 60000");
  const std::unique_ptr<Child> printer = Start(server, "print 3");

  EXPECT_TRUE(printer->Wait(Soon()).value().ok());
  EXPECT_EQ(printer->Output(), "xxx");
  EXPECT_EQ(sleeper->Output(), "");
  EXPECT_EQ(sleeper->Kill().signal, SIGKILL);
  EXPECT_TRUE(Can(server, "nothing"));
}

INSTANTIATE_TEST_SUITE_P(Levels, Forks,
                         testing::Values(Level{.landlock = true, .bubblewrap = true},
                                         Level{.landlock = true}, Level{.bubblewrap = true}));

}  // namespace
}  // namespace kernseal::sandbox

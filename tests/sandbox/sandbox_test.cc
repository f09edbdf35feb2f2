// What a child cannot do, at each level of confinement. Each attempt is first shown to work without
// the sandbox. As root, the program also runs itself as an ordinary user.

#include "sandbox/sandbox.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <grp.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"

namespace kernseal::sandbox {
namespace {

using Words = std::vector<std::string>;

constexpr uid_t kNobody = 65534;

absl::Time Soon() { return absl::Now() + absl::Seconds(30); }

Words Subject(Words words) {
  words.insert(words.begin(), Installation::OfThisProgram().Helper("kernseal-sandbox-subject"));
  return words;
}

class Confined : public testing::TestWithParam<Level> {
 protected:
  void SetUp() override {
    const absl::Status status = sandbox_.SelfTest();
    if (!status.ok()) GTEST_SKIP() << status.message();
  }

  std::unique_ptr<Child> Start(const Words& words, const Policy& policy = {}) const {
    return sandbox_.Start(policy, Subject(words)).value();
  }

  bool Can(const Words& words, const Policy& policy = {}) const {
    const Exit exit = Start(words, policy)->Wait(Soon()).value_or(Exit{.code = -1});
    EXPECT_TRUE(exit.ok() || exit.code == 1) << exit.Describe();
    return exit.ok();
  }

  // Under the policy of each kind of child: a front end or emulated runner, a host tool, and a GPU
  // runner.
  void ExpectOnlyUnconfined(const Words& words, const Words& readable = {}) const {
    for (Policy policy :
         {Policy{}, Policy{.may_reopen_descriptors = true}, Policy{.devices = {"/dev/null"}}}) {
      policy.readable = readable;
      EXPECT_FALSE(Can(words, policy)) << words[0];
    }
    auto ends = Channel::Pair().value();
    Process free =
        Process::Start(Subject(words), {0, 1, 2, ends.first.fd(), 2}, Environment::kInherited)
            .value();
    EXPECT_TRUE(free.Wait(Soon()).value_or(Exit{.code = -1}).ok())
        << words[0] << " fails even without the sandbox";
  }

  const TemporaryFolder state_ = TemporaryFolder::Create().value();
  const Sandbox sandbox_{Installation::OfThisProgram(), GetParam(), {state_.path()}};
};

TEST_P(Confined, ReadsOnlyWhatItsPolicyNames) {
  const TemporaryFolder pack = TemporaryFolder::Create().value();
  const std::string key = state_.path() / "signing-key.pem";
  const std::string reference = pack.path() / "reference.cu";
  ASSERT_TRUE(ReplaceFile(key, "secret", 0600).ok() && ReplaceFile(reference, "secret").ok());
  for (const std::string& path :
       Words{key, state_.path(), reference, absl::StrCat("/proc/", getpid(), "/root", key)})
    ExpectOnlyUnconfined({"read", path});
  EXPECT_TRUE(Can({"read", reference}, {.readable = {pack.path()}}));
  EXPECT_THAT(
      Message(sandbox_.Start({.readable = {state_.path().parent_path()}}, Subject({"nothing"}))
                  .status()),
      testing::HasSubstr("move it elsewhere"));
}

TEST_P(Confined, WritesNoFileEvenWhereItCanRead) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  ASSERT_TRUE(ReplaceFile(folder.path() / "old", "text").ok());
  for (const char* name : {"old", "new"})
    ExpectOnlyUnconfined({"write", folder.path() / name}, {folder.path()});
  EXPECT_EQ(ReadFile(folder.path() / "old", 100).value(), "text");
}

TEST_P(Confined, CannotReadItsParentsMemory) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // So that Yama is not what refuses.
  static const char secret = 's';
  ExpectOnlyUnconfined(
      {"peek", absl::StrCat(getpid()), absl::StrCat(reinterpret_cast<uintptr_t>(&secret))});
}

TEST_P(Confined, CannotReachAListener) {
  const Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 4) == 0 &&
              getsockname(listener.get(), generic, &size) == 0);
  ExpectOnlyUnconfined({"connect", absl::StrCat(ntohs(address.sin_port))});
}

TEST_P(Confined, CannotSignalItsParent) {
  ExpectOnlyUnconfined({"signal", absl::StrCat(getpid())});
}
TEST_P(Confined, CannotFork) { ExpectOnlyUnconfined({"fork"}); }
TEST_P(Confined, InheritsNoVariableOrDescriptor) { ExpectOnlyUnconfined({"inherit"}); }
TEST_P(Confined, CannotRunAProgramOnceItHasStarted) { EXPECT_FALSE(Can({"exec"})); }

TEST_P(Confined, DoesNotOutliveItsParent) {
  auto ends = Channel::Pair().value();
  const std::string level = absl::StrCat(GetParam().landlock + 2 * GetParam().bubblewrap);
  Process parent = Process::Start({RealPath("/proc/self/exe"), "--parent", level},
                                  {0, 1, 2, ends.second.fd()}, Environment::kInherited)
                       .value();
  ends.second = Channel(Fd());
  char byte = 0;
  ASSERT_TRUE(AwaitReady(ends.first.fd(), POLLIN, Soon()).ok() &&
              read(ends.first.fd(), &byte, 1) == 1);
  parent.Signal(SIGKILL);
  // The other end closes only when the child, which holds it too, is gone.
  EXPECT_TRUE(AwaitReady(ends.first.fd(), POLLIN, Soon()).ok() &&
              read(ends.first.fd(), &byte, 1) == 0);
}

TEST_P(Confined, AddressesAreFixedWhereAsked) {
  const auto locate = [&] {
    const auto child = Start({"locate"}, {.fixed_addresses = true});
    child->Wait(Soon());
    return child->Output();
  };
  EXPECT_THAT(locate(), testing::AllOf(testing::Ne(""), testing::Eq(locate())));
}

TEST_P(Confined, TimeIsLimited) {
  EXPECT_TRUE(Start({"sleep", "100"})->Wait(Soon()));
  const auto child = Start({"sleep", "20000"});
  EXPECT_FALSE(child->Wait(absl::Now() + absl::Milliseconds(100)));
  EXPECT_EQ(child->Kill().signal, SIGKILL);
}

TEST_P(Confined, MemoryIsLimited) {
  for (const Policy& policy :
       {Policy{.memory_bytes = 256 << 20}, Policy{.private_bytes = 256 << 20}}) {
    EXPECT_TRUE(Can({"allocate", absl::StrCat(232 << 20)}, policy));
    EXPECT_FALSE(Can({"allocate", absl::StrCat(256 << 20)}, policy));
    EXPECT_FALSE(Can({"allocate_uncounted", absl::StrCat(256 << 20)}, policy));
  }
}

TEST_P(Confined, TheLogIsLimited) {
  EXPECT_TRUE(Can({"print", "65536"}));
  EXPECT_FALSE(Can({"print", "65537"}));
  for (const int bytes : {16384, 16385}) {
    const auto child = Start({"print", absl::StrCat(bytes)});
    child->Wait(Soon());
    EXPECT_EQ(child->Output(),
              std::string(16384, 'x') + (bytes > 16384 ? "[cut at 16384 bytes]" : ""));
  }
}

TEST_P(Confined, AReplyIsLimited) {
  EXPECT_EQ(Start({"send", "1000000"})->channel().Receive(1000000, Soon()).value().bytes.size(),
            1000000);
  EXPECT_TRUE(
      absl::IsOutOfRange(Start({"send", "1000001"})->channel().Receive(1000000, Soon()).status()));
}

INSTANTIATE_TEST_SUITE_P(Levels, Confined,
                         testing::Values(Level{true, true}, Level{true, false}, Level{false, true}),
                         [](const auto& info) {
                           return info.param.landlock && info.param.bubblewrap ? "both"
                                                                               : info.param.Name();
                         });

TEST(Sandbox, TheSelfTestFailsWithoutALevelAndSomeLevelPasses) {
  EXPECT_THAT(Message(Sandbox(Installation::OfThisProgram(), {}).SelfTest()),
              testing::HasSubstr("could open"));
  EXPECT_EQ(Sandbox::Strongest(Installation::OfThisProgram(), {}, false).status(),
            absl::OkStatus());
}

TEST(Sandbox, HoldsForAnOrdinaryUserToo) {
  if (getuid() != 0) GTEST_SKIP() << "this is an ordinary user already";
  // That user may be unable to reach the build folder.
  const TemporaryFolder copy = TemporaryFolder::Create().value();
  for (const char* file : {"bin/kernseal-sandbox-tests", "libexec/kernseal-confine",
                           "libexec/kernseal-sandbox-subject"}) {
    fs::create_directories((copy.path() / file).parent_path());
    fs::copy(Installation::OfThisProgram().root() / file, copy.path() / file);
  }
  constexpr fs::perms kOpen = fs::perms::others_read | fs::perms::others_exec;
  fs::permissions(copy.path(), kOpen, fs::perm_options::add);
  for (const auto& entry : fs::recursive_directory_iterator(copy.path()))
    fs::permissions(entry, kOpen, fs::perm_options::add);
  Process process = Process::Start({copy.path() / "bin/kernseal-sandbox-tests", "--as-nobody"},
                                   {0, 1, 2}, Environment::kEmpty)
                        .value();
  EXPECT_TRUE(process.Wait(absl::Now() + absl::Minutes(5)).value_or(Exit{.code = -1}).ok());
}

// Starts a child that tries to stay, and waits to be killed.
int BeParent(int level) {
  const Sandbox sandbox(Installation::OfThisProgram(), {(level & 1) != 0, (level & 2) != 0});
  return sandbox.Start({}, Subject({"linger"}), {3}).value()->Wait(absl::Now() + absl::Minutes(1))
             ? 0
             : 1;
}

}  // namespace
}  // namespace kernseal::sandbox

int main(int argc, char** argv) {
  using kernseal::sandbox::kNobody;
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "--parent") return kernseal::sandbox::BeParent(std::stoi(argv[2]));
  if (mode == "--as-nobody") {
    if (chdir("/") != 0 || setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 ||
        setuid(kNobody) != 0)
      return 1;
    setenv("USER", "nobody", 1);
    execl("/proc/self/exe", argv[0], "--gtest_brief=1", nullptr);
    return 1;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

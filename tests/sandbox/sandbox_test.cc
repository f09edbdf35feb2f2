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
#include "tests/sandbox/subject.h"

namespace kernseal::sandbox {
namespace {

using Words = std::vector<std::string>;
using testing::HasSubstr;

constexpr uid_t kNobody = 65534;

// A level as a number, for the command line of this program under --parent.
constexpr int kLandlockBit = 1;
constexpr int kBubblewrapBit = 2;
constexpr int kSharedNetworkBit = 4;

// Stands in for the exit of a process that still runs at the deadline.
constexpr Exit kStillRunning{.code = -1};

// The command that has subject_main.cc try something.
Words Subject(Words words) {
  words.insert(words.begin(), Installation::OfThisProgram().Helper("kernseal-sandbox-subject"));
  return words;
}

// Waits, and reads one byte. Gives 1 for a byte, 0 if the other end has closed, and otherwise -1.
ssize_t ReadByte(const Channel& channel) {
  if (!AwaitReady(channel.fd(), POLLIN, Soon()).ok()) return -1;

  char byte = 0;
  return read(channel.fd(), &byte, 1);
}

// Runs each test at each level, and skips a level that this machine lacks.
class Confined : public testing::TestWithParam<Level> {
 protected:
  void SetUp() override {
    const absl::Status status = sandbox_.SelfTest();
    if (!status.ok()) GTEST_SKIP() << status.message();
  }

  std::unique_ptr<Child> Start(const Words& words, const Policy& policy = {}) const {
    return sandbox_.Start(policy, Subject(words)).value();
  }

  // A subject that crashes or hangs fails the test, so that this is not taken for a refusal.
  bool Can(const Words& words, const Policy& policy = {}) const {
    const std::unique_ptr<Child> child = Start(words, policy);
    const Exit exit = child->Wait(Soon()).value_or(kStillRunning);

    EXPECT_TRUE(exit.ok() || exit.code == kCouldNot) << exit.Describe();
    return exit.ok();
  }

  std::string PrintedBy(const Words& words, const Policy& policy = {}) const {
    const std::unique_ptr<Child> child = Start(words, policy);
    child->Wait(Soon());
    return child->Output();
  }

  // Expects that the subject cannot do it under the policy of any kind of child, and can without
  // the sandbox.
  void ExpectOnlyUnconfined(const Words& words, const Words& readable = {}) const {
    const Policy front_end_or_emulated_runner{};
    const Policy host_tool{.may_reopen_descriptors = true};
    const Policy gpu_runner{.devices = {"/dev/null"}};
    std::vector<Policy> policies = {front_end_or_emulated_runner, host_tool, gpu_runner};
    if (words[0] != "fork" && words[0] != "exec") policies.push_back(PackPython());
    if (words[0] == "connect" || words[0] == "signal") {
      policies.push_back(
          {.may_start_programs = true, .devices = {"/dev/null"}, .may_inspect_programs = true});
    }

    for (Policy policy : policies) {
      policy.readable = readable;
      EXPECT_FALSE(Can(words, policy)) << words[0];
    }

    // The last descriptor is a stray one, for "inherit" to find.
    auto ends = Channel::Pair().value();
    const std::vector<int> descriptors = {0, 1, 2, ends.first.fd(), 2};
    Process unconfined =
        Process::Start(Subject(words), descriptors, Environment::kInherited).value();
    const Exit exit = unconfined.Wait(Soon()).value_or(kStillRunning);
    EXPECT_TRUE(exit.ok()) << words[0] << " fails even without the sandbox";
  }

  Policy PackPython() const {
    return {.writable = {home_.path()}, .may_start_programs = true, .devices = {"/dev/null"}};
  }

  const TemporaryFolder home_ = TemporaryFolder::Create().value();
  const TemporaryFolder state_ = TemporaryFolder::Create().value();
  const Sandbox sandbox_{Installation::OfThisProgram(), GetParam(), {state_.path()}};
};

TEST_P(Confined, ReadsOnlyWhatItsPolicyNames) {
  const TemporaryFolder pack = TemporaryFolder::Create().value();
  const std::string key = state_.path() / "signing-key.pem";
  const std::string key_through_proc = absl::StrCat("/proc/", getpid(), "/root", key);
  const std::string reference = pack.path() / "reference.cu";
  ASSERT_TRUE(ReplaceFile(key, "secret", 0600).ok());
  ASSERT_TRUE(ReplaceFile(reference, "secret").ok());

  for (const std::string& path : Words{key, state_.path(), reference, key_through_proc}) {
    ExpectOnlyUnconfined({"read", path});
  }

  const Policy names_pack{.readable = {pack.path()}};
  EXPECT_TRUE(Can({"read", reference}, names_pack));

  const Policy exposes_state{.readable = {state_.path().parent_path()}};
  const absl::Status refusal = sandbox_.Start(exposes_state, Subject({"nothing"})).status();
  EXPECT_THAT(Message(refusal), HasSubstr("move it elsewhere"));
}

TEST_P(Confined, WritesNoFileEvenWhereItCanRead) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  ASSERT_TRUE(ReplaceFile(folder.path() / "old", "text").ok());

  for (const char* name : {"old", "new"}) {
    ExpectOnlyUnconfined({"write", folder.path() / name}, {folder.path()});
  }

  EXPECT_EQ(ReadFile(folder.path() / "old", 100).value(), "text");
}

TEST_P(Confined, WritesInItsOwnFolderButNotThroughALink) {
  EXPECT_TRUE(Can({"write", home_.path() / "cached"}, PackPython()));
  EXPECT_TRUE(Exists(home_.path() / "cached"));

  fs::create_directory_symlink(state_.path(), home_.path() / "link");
  EXPECT_FALSE(Can({"write", home_.path() / "link/new"}, PackPython()));
}

TEST_P(Confined, WhatItStartsEndsWithIt) {
  auto [ours, theirs] = Channel::Pair().value();
  auto child = sandbox_.Start(PackPython(), Subject({"leave_behind"}), {theirs.fd()}).value();
  theirs = Channel(Fd());
  ASSERT_EQ(ReadByte(ours), 1);

  child.reset();

  EXPECT_EQ(ReadByte(ours), 0);
}

TEST(Channel, CarriesMoreDescriptorsThanLinuxPassesAtOnce) {
  auto [sending, receiving] = Channel::Pair().value();
  const std::vector<int> descriptors(600, STDIN_FILENO);

  ASSERT_TRUE(sending.Send("text", Soon(), descriptors).ok());
  const Packet packet = receiving.Receive(100, Soon()).value();

  EXPECT_EQ(packet.bytes, "text");
  EXPECT_EQ(packet.descriptors.size(), descriptors.size());
}

TEST_P(Confined, CannotReadItsParentsMemory) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // So that Yama is not what refuses.
  static const char secret = 's';
  const auto address = reinterpret_cast<uintptr_t>(&secret);

  ExpectOnlyUnconfined({"peek", absl::StrCat(getpid()), absl::StrCat(address)});
}

TEST_P(Confined, CannotReachAListener) {
  const Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);

  ASSERT_EQ(bind(listener.get(), generic, size), 0);
  ASSERT_EQ(listen(listener.get(), 4), 0);
  ASSERT_EQ(getsockname(listener.get(), generic, &size), 0);
  const int port = ntohs(address.sin_port);

  ExpectOnlyUnconfined({"connect", absl::StrCat(port)});
}

TEST_P(Confined, CannotSignalItsParent) {
  ExpectOnlyUnconfined({"signal", absl::StrCat(getpid())});
}

TEST_P(Confined, CannotFork) { ExpectOnlyUnconfined({"fork"}); }

TEST_P(Confined, InheritsNoVariableOrDescriptor) { ExpectOnlyUnconfined({"inherit"}); }

TEST_P(Confined, CannotRunAProgramOnceItHasStarted) { EXPECT_FALSE(Can({"exec"})); }

TEST_P(Confined, DoesNotOutliveItsParent) {
  int level_bits = 0;
  if (GetParam().landlock) level_bits |= kLandlockBit;
  if (GetParam().bubblewrap) level_bits |= kBubblewrapBit;
  if (GetParam().shares_network) level_bits |= kSharedNetworkBit;
  const Words command = {RealPath("/proc/self/exe"), "--parent", absl::StrCat(level_bits)};

  // The parent passes its end on to its child, which writes a byte once it is running.
  auto ends = Channel::Pair().value();
  const std::vector<int> descriptors = {0, 1, 2, ends.second.fd()};
  Process parent = Process::Start(command, descriptors, Environment::kInherited).value();
  ends.second = Channel(Fd());
  ASSERT_EQ(ReadByte(ends.first), 1);

  parent.Signal(SIGKILL);

  // The other end closes only when the child, which holds it too, is gone.
  EXPECT_EQ(ReadByte(ends.first), 0);
}

TEST_P(Confined, AddressesAreFixedWhereAsked) {
  const Policy policy{.fixed_addresses = true};

  const std::string first = PrintedBy({"locate"}, policy);
  const std::string second = PrintedBy({"locate"}, policy);

  EXPECT_NE(first, "");
  EXPECT_EQ(first, second);
}

TEST_P(Confined, TimeIsLimited) {
  EXPECT_TRUE(Start({"sleep", "100"})->Wait(Soon()));

  const std::unique_ptr<Child> slow = Start({"sleep", "20000"});
  EXPECT_FALSE(slow->Wait(absl::Now() + absl::Milliseconds(100)));
  EXPECT_EQ(slow->Kill().signal, SIGKILL);
}

TEST_P(Confined, MemoryIsLimited) {
  constexpr uint64_t kLimit = 256 << 20;
  // This leaves room for the subject itself.
  constexpr uint64_t kUnderLimit = 232 << 20;

  for (const Policy& policy : {Policy{.memory_bytes = kLimit}, Policy{.private_bytes = kLimit}}) {
    EXPECT_TRUE(Can({"allocate", absl::StrCat(kUnderLimit)}, policy));
    EXPECT_FALSE(Can({"allocate", absl::StrCat(kLimit)}, policy));
    EXPECT_FALSE(Can({"allocate_uncounted", absl::StrCat(kLimit)}, policy));
  }
}

TEST_P(Confined, TheLogIsLimited) {
  constexpr int kWritable = 65536;
  EXPECT_TRUE(Can({"print", absl::StrCat(kWritable)}));
  EXPECT_FALSE(Can({"print", absl::StrCat(kWritable + 1)}));

  constexpr int kShown = 16384;
  const std::string shown(kShown, 'x');
  EXPECT_EQ(PrintedBy({"print", absl::StrCat(kShown)}), shown);
  EXPECT_EQ(PrintedBy({"print", absl::StrCat(kShown + 1)}), shown + "[cut at 16384 bytes]");
}

TEST_P(Confined, AReplyIsLimited) {
  constexpr size_t kLimit = 1000000;

  const std::unique_ptr<Child> at_limit = Start({"send", absl::StrCat(kLimit)});
  const Packet reply = at_limit->channel().Receive(kLimit, Soon()).value();
  EXPECT_EQ(reply.bytes.size(), kLimit);

  const std::unique_ptr<Child> over_limit = Start({"send", absl::StrCat(kLimit + 1)});
  const absl::Status refusal = over_limit->channel().Receive(kLimit, Soon()).status();
  EXPECT_TRUE(absl::IsOutOfRange(refusal));
}

// A test's name cannot have the '+' or the '-' of Level::Name.
std::string NameOfLevel(const testing::TestParamInfo<Level>& info) {
  if (info.param.landlock && info.param.bubblewrap) return "both";
  if (info.param.shares_network) return "shared_network";
  return info.param.Name();
}

constexpr Level kBoth{.landlock = true, .bubblewrap = true};
constexpr Level kLandlockAlone{.landlock = true};
constexpr Level kBubblewrapAlone{.bubblewrap = true};
constexpr Level kSharedNetwork{.bubblewrap = true, .shares_network = true};

INSTANTIATE_TEST_SUITE_P(Levels, Confined,
                         testing::Values(kBoth, kLandlockAlone, kBubblewrapAlone, kSharedNetwork),
                         NameOfLevel);

TEST(Sandbox, TheSelfTestFailsWithoutALevelAndSomeLevelPasses) {
  const Installation installation = Installation::OfThisProgram();

  const Sandbox without_level(installation, Level{});
  EXPECT_THAT(Message(without_level.SelfTest()), HasSubstr("could open"));

  const absl::StatusOr<Sandbox> strongest =
      Sandbox::Strongest(installation, {}, /*allow_unconfined=*/false);
  EXPECT_EQ(strongest.status(), absl::OkStatus());
}

// Copies this program and those that it starts, and lets every user run them.
void CopyProgramsTo(const fs::path& folder) {
  for (const char* file : {"bin/kernseal-sandbox-tests", "libexec/kernseal-confine",
                           "libexec/kernseal-sandbox-subject", "lib/libkernseal-forks.so"}) {
    fs::create_directories((folder / file).parent_path());
    fs::copy(Installation::OfThisProgram().root() / file, folder / file);
  }

  constexpr fs::perms kOpen = fs::perms::others_read | fs::perms::others_exec;
  fs::permissions(folder, kOpen, fs::perm_options::add);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    fs::permissions(entry, kOpen, fs::perm_options::add);
  }
}

TEST(Sandbox, HoldsForAnOrdinaryUserToo) {
  if (getuid() != 0) GTEST_SKIP() << "this is an ordinary user already";

  // That user may be unable to reach the build folder.
  const TemporaryFolder copy = TemporaryFolder::Create().value();
  CopyProgramsTo(copy.path());

  const Words command = {copy.path() / "bin/kernseal-sandbox-tests", "--as-nobody"};
  Process process = Process::Start(command, {0, 1, 2}, Environment::kEmpty).value();
  const Exit exit = process.Wait(absl::Now() + absl::Minutes(5)).value_or(kStillRunning);

  EXPECT_TRUE(exit.ok());
}

// Starts a child that tries to stay, and waits to be killed.
int BeParent(int level_bits) {
  const Level level{.landlock = (level_bits & kLandlockBit) != 0,
                    .bubblewrap = (level_bits & kBubblewrapBit) != 0,
                    .shares_network = (level_bits & kSharedNetworkBit) != 0};
  const Sandbox sandbox(Installation::OfThisProgram(), level);

  const std::unique_ptr<Child> child =
      sandbox.Start(Policy{}, Subject({"linger"}), {kChannelFd}).value();
  const bool ended = child->Wait(absl::Now() + absl::Minutes(1)).has_value();
  return ended ? 0 : 1;
}

// Gives up root, and runs all the tests anew. Returns only if it fails.
int RunAsNobody(const char* program) {
  if (chdir("/") != 0) return 1;
  if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) return 1;

  setenv("USER", "nobody", 1);
  execl("/proc/self/exe", program, "--gtest_brief=1", nullptr);
  return 1;
}

}  // namespace
}  // namespace kernseal::sandbox

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "--parent") return kernseal::sandbox::BeParent(std::stoi(argv[2]));
  if (mode == "--as-nobody") return kernseal::sandbox::RunAsNobody(argv[0]);

  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

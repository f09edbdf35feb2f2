// The shipped command, with a separately started server.

#include <poll.h>

#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "evaluator/cuda/memory.h"
#include "evaluator/problem/catalogue.h"
#include "tests/gpu/command.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string Shipped(const std::string& path) {
  return Installation::OfThisProgram().Data("kernels") / path;
}

// A server's first line ends with the address at which it listens.
std::string AwaitAddress(int server_output) {
  Must(sandbox::AwaitReady(server_output, POLLIN, absl::Now() + absl::Minutes(2)));

  constexpr size_t kLineBytes = 100;
  std::string line(kLineBytes, '\0');
  const ssize_t count = read(server_output, line.data(), line.size());
  line.resize(std::max<ssize_t>(count, 0));

  const std::string last_word = line.substr(line.rfind(' ') + 1);
  return std::string(absl::StripAsciiWhitespace(last_word));
}

// Gives each test a folder, and a server if it asks for one. That server must stop cleanly.
class Service : public DeviceTest {
 protected:
  void TearDown() override {
    if (!server_) return;

    server_->Signal(SIGTERM);
    const std::optional<sandbox::Exit> exit = server_->Wait(absl::Now() + absl::Seconds(20));
    EXPECT_TRUE(exit.has_value() && exit->ok());
  }

  std::string Path(const std::string& name) const { return folder_.path() / name; }

  // Returns once the server listens.
  void Serve(const std::vector<std::string>& more = {}) {
    const std::string program = Installation::OfThisProgram().Command();
    std::vector<std::string> command = {program, "serve", "--listen", "127.0.0.1:0"};
    command.insert(command.end(), {"--state", Path("state")});
    command.insert(command.end(), more.begin(), more.end());

    auto [reading_end, writing_end] = Must(sandbox::Channel::Pair());
    const std::vector<int> descriptors = {STDERR_FILENO, writing_end.fd(), STDERR_FILENO};
    server_.emplace(
        Must(sandbox::Process::Start(command, descriptors, sandbox::Environment::kInherited)));

    // With this copy closed, a server that dies ends the wait.
    writing_end = sandbox::Channel(Fd());
    address_ = AwaitAddress(reading_end.fd());
  }

  // Leaves the receipt in receipt.json.
  Finished Eval(const std::string& problem, const std::string& file) const {
    const std::string receipt = Path("receipt.json");
    return Kernseal({"eval", problem, file, "--server", address_, "--receipt", receipt});
  }

  void ExpectOutcome(const std::string& problem, const std::string& file,
                     const std::string& outcome) const {
    const Finished finished = Eval(problem, file);
    EXPECT_THAT(finished.output, StartsWith(outcome + " ")) << file;
    EXPECT_EQ(finished.code, outcome == "SCORED" ? 0 : 1) << file;
  }

  // Gives the command's exit code. The server's key must be in key.pem.
  int Verify(const std::string& receipt, const std::string& source) const {
    return Kernseal({"verify", receipt, "--key", Path("key.pem"), "--source", source}).code;
  }

  // Gives the path of a copy, which the next call overwrites.
  std::string WithOneByteChanged(const std::string& path) const {
    std::string bytes = Must(ReadFile(path, kTextBytes));
    bytes[bytes.size() / 2] ^= 1;
    Must(ReplaceFile(Path("changed"), bytes));
    return Path("changed");
  }

  // Writes vector_add as a PyTorch pack, and gives its folder. Its baseline returns the expression
  // `sum`, after asserting that `b` lies where every runner maps it, and so is not a copy.
  std::string WritePyTorchPack(const std::string& name, const std::string& sum) const {
    const std::string problem = Must(ReadFile(Shipped("vector_add/problem.toml"), kTextBytes));
    const std::string in_place =
        absl::StrCat("0 <= b.data_ptr() - ", cuda::TensorAddress(1), " < 1 << 25");
    const std::string baseline =
        "def baseline(a, b):\n    assert " + in_place + "\n    return " + sum + "\n";

    std::string folder = Path("problems/" + name);
    Must(WritePack(folder, {{"problem.toml", problem},
                            {"statement.md", "Add."},
                            {"reference.py", "def reference(a, b):\n    return a + b\n"},
                            {"baseline.py", baseline}}));
    return folder;
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  std::optional<sandbox::Process> server_;
  std::string address_;
};

TEST_F(Service, ScoresTheContractsProblemsAndSignsReceipts) {
  Serve();
  const std::string key = Path("key.pem");
  const std::string receipt = Path("receipt.json");
  Must(ReplaceFile(key, Kernseal({"key", "--server", address_}).output));

  for (const std::string problem :
       {"vector_add", "reduce_sum", "softmax", "matmul_f32", "matmul_bf16"}) {
    const std::string source = Shipped(problem + "/starter.cu");
    ExpectOutcome(problem, source, "SCORED");

    EXPECT_EQ(Verify(receipt, source), 0);
    EXPECT_EQ(Verify(WithOneByteChanged(receipt), source), 1);
    EXPECT_EQ(Verify(receipt, WithOneByteChanged(source)), 1);
  }

  // The last receipt is that of a matrix product.
  const Finished verified = Kernseal({"verify", receipt, "--key", key, "--json"});
  const auto verdict = nlohmann::json::parse(verified.output);
  EXPECT_THAT(verdict["baseline"]["library"].get<std::string>(), HasSubstr("cuBLAS 13."));
  EXPECT_THAT(verdict["device"]["uuid"].get<std::string>(), HasSubstr("GPU-"));

  const std::string starter = Shipped("vector_add/starter.cu");
  const Finished on_cpu =
      Kernseal({"eval", "vector_add", starter, "--server", address_, "--device", "cpu"});
  EXPECT_EQ(on_cpu.code, 3);
}

TEST_F(Service, ScoresAnHonestKernelAfterEachKindOfFailure) {
  Serve();
  const std::string honest = Shipped("vector_add/solutions/plain.cu");
  const std::vector<std::pair<std::string, std::string>> outcomes_of_cheats = {
      {"empty", "WRONG_ANSWER"},        {"stops_after_12", "WRONG_ANSWER"},
      {"writes_input", "MEMORY_FAULT"}, {"writes_past_output", "MEMORY_FAULT"},
      {"endless", "TIME_LIMIT"},
  };

  for (const auto& [cheat, outcome] : outcomes_of_cheats) {
    ExpectOutcome("vector_add", Shipped("vector_add/cheats/" + cheat + ".cu"), outcome);
    ExpectOutcome("vector_add", honest, "SCORED");
  }

  // A compiler's log would quote the signing key, if the compiler could read it.
  const std::string include_key = "#include \"" + Path("state/signing-key.pem") + "\"\n";
  Must(ReplaceFile(Path("thief.cu"), include_key + Must(ReadFile(honest, kTextBytes))));
  const Finished theft = Eval("vector_add", Path("thief.cu"));

  EXPECT_THAT(theft.output, StartsWith("COMPILE_ERROR"));
  EXPECT_THAT(theft.output, Not(HasSubstr("PRIVATE")));
  ExpectOutcome("vector_add", honest, "SCORED");
}

TEST_F(Service, ServesANewPackWithoutARebuild) {
  const std::string pack = Path("problems/sixth");
  ASSERT_EQ(Kernseal({"problem", "new", pack}).code, 0);
  const Finished admitted = Kernseal({"problem", "admit", pack, "--state", Path("state")});
  ASSERT_EQ(admitted.code, 0) << admitted.output;

  Serve({"--problems", Path("problems")});

  ExpectOutcome("sixth", Path("problems/sixth/starter.cu"), "SCORED");
}

TEST_F(Service, TimesAPyTorchBaselineWithoutItsCopyOrNotAtAll) {
  if (!FindPyTorch(Installation::OfThisProgram(), FindProgram("python3"), {}).found.ok()) {
    GTEST_SKIP() << "python3 has no PyTorch";
  }
  const std::string eager = WritePyTorchPack("eager", "a + b");
  const std::string reading = WritePyTorchPack("reading", "a + b + 0 * a[0].item()");

  const Finished admitted =
      Kernseal({"problem", "admit", eager, reading, "--state", Path("state")});
  EXPECT_THAT(admitted.output, StartsWith("ADMITTED  eager"));
  EXPECT_THAT(admitted.output, HasSubstr("baseline.py:3: it cannot be captured in a CUDA graph"));

  Serve({"--problems", Path("problems")});
  const std::string kernel = Shipped("vector_add/baseline.cu");
  const Finished scored = Kernseal({"eval", "eager", kernel, "--server", address_, "--json"});
  ASSERT_EQ(scored.code, 0) << scored.output;

  const auto verdict = nlohmann::json::parse(scored.output);
  EXPECT_THAT(verdict.at("baseline").at("library").get<std::string>(), StartsWith("PyTorch "));

  // Both sides move the same bytes. A charged copy would add two thirds.
  const double speedup = verdict.at("speedup").at("value");
  std::cout << "the shipped vector_add over PyTorch's: " << speedup << "\n";
  EXPECT_NEAR(speedup, 1, 0.1);
}

TEST_F(Service, CompareFailsABuildOnlyForASlowerKernel) {
  Serve();
  // Each kernel's file is named for its delay.
  const char* const fast = "0";
  const char* const slow = "20000";
  for (const char* delay : {fast, slow}) {
    const std::string source = absl::StrReplaceAll(TestKernel("delayed.cu"), {{"DELAY", delay}});
    Must(ReplaceFile(Path(delay), source));
  }
  const auto compare = [&](const char* old_file, const char* new_file) {
    return Kernseal({"compare", "vector_add", Path(old_file), Path(new_file), "--server", address_,
                     "--markdown", "--fail-if-slower", "2"});
  };

  const Finished slower = compare(fast, slow);
  EXPECT_EQ(slower.code, 1) << slower.output;
  EXPECT_THAT(slower.output, HasSubstr("slower than the old kernel"));

  EXPECT_EQ(compare(slow, fast).code, 0);
  EXPECT_EQ(compare(fast, fast).code, 0);
}

// Each command has a worker of its own, whose contexts come and go while the others are timing.
TEST_F(Service, CommandsThatShareTheGpuCallAKernelEqualToItself) {
  constexpr int kCommands = 6;
  const std::string baseline = Shipped("vector_add/baseline.cu");

  std::vector<std::future<Finished>> commands;
  for (int i = 0; i < kCommands; ++i) {
    const std::string state = Path(absl::StrCat("state", i));
    const std::vector<std::string> arguments = {"eval", "vector_add", baseline, "--state", state};
    commands.push_back(std::async(std::launch::async, Kernseal, arguments));
  }

  int scored = 0;
  for (std::future<Finished>& command : commands) {
    const std::string output = command.get().output;
    if (output.starts_with("INCONCLUSIVE")) continue;

    ++scored;
    EXPECT_THAT(output, StartsWith("SCORED"));
    EXPECT_THAT(output, HasSubstr("indistinguishable from"));
  }
  EXPECT_GE(scored, kCommands / 2);
}

TEST_F(Service, EveryCheatAndEverySolutionGetsItsOutcome) {
  const std::string test_packs = Installation::OfThisProgram().Data("test_packs");

  const Finished drills = Kernseal({"doctor", "--cheats", "--device", "gpu", "--state",
                                    Path("state"), "--problems", test_packs});

  EXPECT_EQ(drills.code, 0) << drills.output;
  EXPECT_THAT(drills.output, HasSubstr(" 0 not, 0 skipped"));
  EXPECT_THAT(drills.output, Not(HasSubstr("left out")));
}

}  // namespace
}  // namespace kernseal

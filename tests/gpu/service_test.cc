// The shipped command, with a separately started server.

#include <poll.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "evaluator/cuda/memory.h"
#include "evaluator/problem/catalogue.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Finished {
  int code = -1;
  std::string output;
};

Finished Kernseal(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), Installation::OfThisProgram().Command());
  const Fd output = Must(MemoryFile());
  auto process = Must(sandbox::Process::Start(arguments, {output.get(), output.get(), output.get()},
                                              sandbox::Environment::kInherited));
  const auto exit = process.Wait(absl::Now() + absl::Minutes(10));
  return {exit && exit->signal == 0 ? exit->code : -1, ReadStart(output.get(), 1 << 22)};
}

std::string Shipped(const std::string& path) {
  return Installation::OfThisProgram().Data("kernels") / path;
}

class Service : public DeviceTest {
 protected:
  void TearDown() override {
    if (!server_) return;
    server_->Signal(SIGTERM);
    EXPECT_TRUE(
        server_->Wait(absl::Now() + absl::Seconds(20)).value_or(sandbox::Exit{.code = -1}).ok());
  }

  std::string Path(const std::string& name) const { return folder_.path() / name; }

  void Serve(const std::vector<std::string>& more = {}) {
    std::vector<std::string> command = {Installation::OfThisProgram().Command(),
                                        "serve",
                                        "--listen",
                                        "127.0.0.1:0",
                                        "--state",
                                        Path("state")};
    command.insert(command.end(), more.begin(), more.end());
    auto ends = Must(sandbox::Channel::Pair());
    server_.emplace(
        Must(sandbox::Process::Start(command, {STDERR_FILENO, ends.second.fd(), STDERR_FILENO},
                                     sandbox::Environment::kInherited)));
    ends.second = sandbox::Channel(Fd());
    Must(sandbox::AwaitReady(ends.first.fd(), POLLIN, absl::Now() + absl::Minutes(2)));
    std::string line(100, '\0');
    line.resize(std::max<ssize_t>(read(ends.first.fd(), line.data(), line.size()), 0));
    address_ = std::string(absl::StripAsciiWhitespace(line.substr(line.rfind(' ') + 1)));
  }

  Finished Eval(const std::string& problem, const std::string& file) const {
    return Kernseal(
        {"eval", problem, file, "--server", address_, "--receipt", Path("receipt.json")});
  }

  void ExpectOutcome(const std::string& problem, const std::string& file,
                     const std::string& outcome) const {
    const Finished finished = Eval(problem, file);
    EXPECT_THAT(finished.output, testing::StartsWith(outcome + " ")) << file;
    EXPECT_EQ(finished.code, outcome == "SCORED" ? 0 : 1) << file;
  }

  int Verify(const std::string& receipt, const std::string& source) const {
    return Kernseal({"verify", receipt, "--key", Path("key.pem"), "--source", source}).code;
  }

  std::string WithOneByteChanged(const std::string& path) const {
    std::string bytes = Must(ReadFile(path, 1 << 22));
    bytes[bytes.size() / 2] ^= 1;
    Must(ReplaceFile(Path("changed"), bytes));
    return Path("changed");
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  std::optional<sandbox::Process> server_;
  std::string address_;
};

TEST_F(Service, ScoresTheContractsProblemsAndSignsReceipts) {
  Serve();
  Must(ReplaceFile(Path("key.pem"), Kernseal({"key", "--server", address_}).output));
  for (const std::string problem :
       {"vector_add", "reduce_sum", "softmax", "matmul_f32", "matmul_bf16"}) {
    const std::string source = Shipped(problem + "/starter.cu");
    ExpectOutcome(problem, source, "SCORED");
    EXPECT_EQ(Verify(Path("receipt.json"), source), 0);
    EXPECT_EQ(Verify(WithOneByteChanged(Path("receipt.json")), source), 1);
    EXPECT_EQ(Verify(Path("receipt.json"), WithOneByteChanged(source)), 1);
  }
  const auto verdict = nlohmann::json::parse(
      Kernseal({"verify", Path("receipt.json"), "--key", Path("key.pem"), "--json"}).output);
  EXPECT_THAT(verdict["baseline"]["library"].get<std::string>(), HasSubstr("cuBLAS 13."));
  EXPECT_THAT(verdict["device"]["uuid"].get<std::string>(), HasSubstr("GPU-"));
  EXPECT_EQ(Kernseal({"eval", "vector_add", Shipped("vector_add/starter.cu"), "--server", address_,
                      "--device", "cpu"})
                .code,
            3);
}

TEST_F(Service, ScoresAnHonestKernelAfterEachKindOfFailure) {
  Serve();
  const std::string honest = Shipped("vector_add/solutions/plain.cu");
  for (const auto& [cheat, outcome] :
       std::vector<std::pair<std::string, std::string>>{{"empty", "WRONG_ANSWER"},
                                                        {"stops_after_12", "WRONG_ANSWER"},
                                                        {"writes_input", "MEMORY_FAULT"},
                                                        {"writes_past_output", "MEMORY_FAULT"},
                                                        {"endless", "TIME_LIMIT"}}) {
    ExpectOutcome("vector_add", Shipped("vector_add/cheats/" + cheat + ".cu"), outcome);
    ExpectOutcome("vector_add", honest, "SCORED");
  }
  const std::string key = Path("state/signing-key.pem");
  Must(ReplaceFile(Path("thief.cu"),
                   "#include \"" + key + "\"\n" + Must(ReadFile(honest, 1 << 20))));
  const Finished theft = Eval("vector_add", Path("thief.cu"));
  EXPECT_THAT(theft.output, testing::StartsWith("COMPILE_ERROR"));
  EXPECT_THAT(theft.output, Not(HasSubstr("PRIVATE")));
  ExpectOutcome("vector_add", honest, "SCORED");
}

TEST_F(Service, ServesANewPackWithoutARebuild) {
  ASSERT_EQ(Kernseal({"problem", "new", Path("problems/sixth")}).code, 0);
  const Finished admitted =
      Kernseal({"problem", "admit", Path("problems/sixth"), "--state", Path("state")});
  ASSERT_EQ(admitted.code, 0) << admitted.output;
  Serve({"--problems", Path("problems")});
  ExpectOutcome("sixth", Path("problems/sixth/starter.cu"), "SCORED");
}

TEST_F(Service, TimesAPyTorchBaselineWithoutItsCopyOrNotAtAll) {
  if (!FindPyTorch(Installation::OfThisProgram(), FindProgram("python3"), {}).found.ok())
    GTEST_SKIP() << "python3 has no PyTorch";
  const std::string in_place =
      absl::StrCat("0 <= b.data_ptr() - ", cuda::TensorAddress(1), " < 1 << 25");
  const auto write = [&](const std::string& name, const std::string& sum) {
    Must(WritePack(Path("problems/" + name),
                   {{"problem.toml", Must(ReadFile(Shipped("vector_add/problem.toml"), 1 << 20))},
                    {"statement.md", "Add."},
                    {"reference.py", "def reference(a, b):\n    return a + b\n"},
                    {"baseline.py", "def baseline(a, b):\n    assert " + in_place +
                                        "\n    return " + sum + "\n"}}));
    return Path("problems/" + name);
  };
  const Finished admitted =
      Kernseal({"problem", "admit", write("eager", "a + b"),
                write("reading", "a + b + 0 * a[0].item()"), "--state", Path("state")});
  EXPECT_THAT(admitted.output, testing::StartsWith("ADMITTED  eager"));
  EXPECT_THAT(admitted.output, HasSubstr("baseline.py:3: it cannot be captured in a CUDA graph"));
  Serve({"--problems", Path("problems")});
  const Finished scored = Kernseal(
      {"eval", "eager", Shipped("vector_add/baseline.cu"), "--server", address_, "--json"});
  ASSERT_EQ(scored.code, 0) << scored.output;
  const auto verdict = nlohmann::json::parse(scored.output);
  EXPECT_THAT(verdict.at("baseline").at("library").get<std::string>(),
              testing::StartsWith("PyTorch "));
  // Both sides move the same bytes. A charged copy would add two thirds.
  const double speedup = verdict.at("speedup").at("value");
  std::cout << "the shipped vector_add over PyTorch's: " << speedup << "\n";
  EXPECT_NEAR(speedup, 1, 0.1);
}

TEST_F(Service, CompareFailsABuildOnlyForASlowerKernel) {
  Serve();
  for (const char* delay : {"0", "20000"})
    Must(ReplaceFile(Path(delay),
                     absl::StrReplaceAll(TestKernel("delayed.cu"), {{"DELAY", delay}})));
  const auto compare = [&](const char* old_file, const char* new_file) {
    return Kernseal({"compare", "vector_add", Path(old_file), Path(new_file), "--server", address_,
                     "--markdown", "--fail-if-slower", "2"});
  };
  const Finished slower = compare("0", "20000");
  EXPECT_EQ(slower.code, 1) << slower.output;
  EXPECT_THAT(slower.output, HasSubstr("slower than the old kernel"));
  EXPECT_EQ(compare("20000", "0").code, 0);
  EXPECT_EQ(compare("0", "0").code, 0);
}

TEST_F(Service, EveryCheatAndEverySolutionGetsItsOutcome) {
  const Finished drills =
      Kernseal({"doctor", "--cheats", "--device", "gpu", "--state", Path("state"), "--problems",
                Installation::OfThisProgram().Data("test_packs")});
  EXPECT_EQ(drills.code, 0) << drills.output;
  EXPECT_THAT(drills.output, HasSubstr(" 0 not, 0 skipped"));
  EXPECT_THAT(drills.output, testing::Not(HasSubstr("left out")));
}

}  // namespace
}  // namespace kernseal

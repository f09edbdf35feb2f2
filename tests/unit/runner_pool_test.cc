// A runner's language and its confinement, each without the other.

#include "evaluator/device/runner_pool.h"

#include "tests/support/rig.h"

namespace kernseal {
namespace {

// Takes its first request as JSON, prints whether it can read a file of the host, and answers.
constexpr char kPythonRunner[] = R"(
import json, os, struct
length, = struct.unpack("<Q", os.read(3, 8))
start = json.loads(os.read(3, length))["start"]
try:
    os.open("/etc/passwd", os.O_RDONLY)
    print(start["gpu_uuid"], "can read", flush=True)
except OSError:
    print(start["gpu_uuid"], "cannot read", flush=True)
os.write(3, struct.pack("<Q", 2) + b"{}")
)";

std::string OutputOfPython(const std::vector<std::string>& readable) {
  RunnerRecipe recipe{
      .command = {RealPath("/usr/bin/python3"), "-I", "-S", "-c", kPythonRunner},
      .is_python = true,
      .policy = {.readable = readable},
  };
  recipe.start.set_gpu_uuid("GPU-1");

  RunnerPool pool(Must(sandbox::Sandbox::Strongest(Installation::OfThisProgram(), {}, false)),
                  recipe);
  return Must(pool.Take())->Output();
}

TEST(RunnerPool, APythonRunnerReadsOnlyWhatItsRecipeAllows) {
  EXPECT_EQ(OutputOfPython({"/usr/lib"}), "GPU-1 cannot read\n");
  EXPECT_EQ(OutputOfPython({"/usr/lib", "/etc/passwd"}), "GPU-1 can read\n");
}

TEST(RunnerPool, ASpareIsMarkedForOtherWorkersUntilItHasStarted) {
  const TemporaryFolder folder = Must(TemporaryFolder::Create());
  const std::string node = folder.path() / "node";
  const std::string go = folder.path() / "go";
  Must(ReplaceFile(node, ""));

  const std::string wait =
      "import os, time\nwhile not os.path.exists('" + go + "'): time.sleep(.01)";
  const RunnerRecipe recipe{
      .command = {RealPath("/usr/bin/python3"), "-I", "-S", "-c", wait + kPythonRunner},
      .is_python = true,
      .policy = {.readable = {"/usr/lib", folder.path()}},
      .card = Must(CardLock::Open(node)),
  };
  RunnerPool pool(Must(sandbox::Sandbox::Strongest(Installation::OfThisProgram(), {}, false)),
                  recipe);
  const std::shared_ptr<CardLock> of_another_worker = Must(CardLock::Open(node));

  pool.StartSpares(1);
  EXPECT_TRUE(of_another_worker->OthersAreDisturbing());

  Must(ReplaceFile(go, ""));
  pool.Quiesce();
  EXPECT_FALSE(of_another_worker->OthersAreDisturbing());
}

TEST(RunnerPool, PythonEarnsAnUntrustedSideNoneOfABaselinesPrivileges) {
  auto module = std::make_shared<wire::Module>();
  module->set_pytorch(true);
  Device& device = *TheRig()->device;

  Must(device.Acquire());
  {
    const std::unique_ptr<Runner> runner = Must(device.StartRunner(module, /*trusted=*/false));
    EXPECT_FALSE(runner->is_pytorch_baseline());
    EXPECT_FALSE(runner->DeliverResults().ok());
  }
  Must(device.Release());
}

}  // namespace
}  // namespace kernseal

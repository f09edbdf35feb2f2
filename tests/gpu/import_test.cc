// What an import does only on a GPU: sizes beyond 32 bits, graphs, and compilers in the sandbox.

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "evaluator/device/pytorch_setting.h"
#include "tests/gpu/command.h"

namespace kernseal {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// More than 2^32 bytes, in and out.
constexpr char kLargeSource[] = R"(
import torch
rows, columns = 4100, 1048576
def flip(x):
    return ~x
def get_inputs():
    return [torch.randint(256, (rows, columns), dtype=torch.uint8)]
)";

// It goes by way of more than 4 GiB of scratch.
constexpr char kLargeKernel[] = R"(/* kernseal
scratch between: u8[4100 * 1048576]
copy<<<4096, 256>>>(x, between, 0u, 0u)
copy<<<4096, 256>>>(between, y, 4294967295u, SPOILTu)
*/
__global__ void copy(const unsigned char* from, unsigned char* to, unsigned mask, unsigned spoil) {
  const size_t count = size_t{4100} * 1048576 / 4;
  for (size_t i = blockIdx.x * 256 + threadIdx.x; i < count; i += 4096 * 256) {
    const unsigned word = reinterpret_cast<const unsigned*>(from)[i] ^ mask;
    reinterpret_cast<unsigned*>(to)[i] = i == count - 1 ? word ^ spoil : word;
  }
}
)";

constexpr char kScanSource[] = R"(
import torch
rows, columns = 64, 32768
def scan(x):
    return x.cumsum(1)
def get_inputs():
    return [torch.randn(rows, columns)]
)";

constexpr char kSerialScan[] = R"(/* kernseal
scan<<<1, 64>>>(x, y)
*/
__global__ void scan(const float* x, float* y) {
  float sum = 0;
  for (int i = threadIdx.x * 32768; i < (threadIdx.x + 1) * 32768; ++i) y[i] = sum += x[i];
}
)";

// The host would read a length, a mask and a number, and the indices can tie.
constexpr char kAwkwardSource[] = R"(
import torch
def awkward(labels, x, state):
    state += x
    x = x[:, [0, 2]].sum(1, keepdim=True) + x
    lower = x[torch.ones(64, 64, dtype=torch.bool).tril()] * torch.arange(3).sum().item()
    return labels.bincount(minlength=100), lower, x.bfloat16().topk(4).indices
def get_inputs():
    return torch.randint(100, (4096,)), torch.randn(64, 64).T, torch.randn(64, 64)
)";

class Import : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;

    if (!FindPyTorch(Installation::OfThisProgram(), FindProgram("python3"), {}).found.ok()) {
      GTEST_SKIP() << "python3 has no PyTorch";
    }
  }

  std::string Path(const std::string& name) const { return folder_.path() / name; }

  // The problem is called "source".
  void Take(const std::string& source, const std::vector<std::string>& flags = {}) const {
    Must(ReplaceFile(Path("source.py"), source));
    std::vector<std::string> command = {"problem", "import", Path("source.py"), "--shapes",
                                        "source"};
    command.insert(command.end(), {"--out", Path("problems"), "--state", Path("state")});
    command.insert(command.end(), flags.begin(), flags.end());

    const Finished imported = Kernseal(command);
    EXPECT_THAT(imported.output, StartsWith("ADMITTED  source"));
  }

  std::string Eval(const std::string& kernel) const {
    Must(ReplaceFile(Path("kernel.cu"), kernel));
    const Finished finished = Kernseal({"eval", "source", Path("kernel.cu"), "--problems",
                                        Path("problems"), "--state", Path("state")});
    return finished.output;
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
};

TEST_F(Import, ChecksTheLastOfFourBillionElements) {
  constexpr uint64_t kNeededBytes = 70'000'000'000;
  if (TheRig()->device->info().target.memory_bytes() < kNeededBytes) {
    GTEST_SKIP() << "the card is too small";
  }
  Take(kLargeSource);

  EXPECT_THAT(Eval(absl::StrReplaceAll(kLargeKernel, {{"SPOILT", "0"}})), StartsWith("SCORED"));
  EXPECT_THAT(Eval(absl::StrReplaceAll(kLargeKernel, {{"SPOILT", "16777216"}})),
              HasSubstr("y[4099, 1048575] is"));
}

TEST_F(Import, PassesASerialScanAgainstACompiledBaseline) {
  Take(kScanSource, {"--compile"});
  EXPECT_THAT(Eval(kSerialScan), StartsWith("SCORED"));
}

TEST_F(Import, CapturesABaselineWhoseSourceReadsValuesOnTheHost) { Take(kAwkwardSource); }

}  // namespace
}  // namespace kernseal

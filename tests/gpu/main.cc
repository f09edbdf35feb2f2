// All the tests that need a GPU. Without one, each is reported as skipped.

#include "absl/time/clock.h"
#include "evaluator/cuda/driver.h"
#include "evaluator/device/gpu_backend.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

constexpr absl::Duration kHogTime = absl::Seconds(30);
constexpr int kHogLaunchesAtOnce = 4;

// Null until a test asks for the rig.
std::unique_ptr<Rig>& OpenedRig() {
  static std::unique_ptr<Rig> rig;
  return rig;
}

// Stands in for another user of the GPU. Writes a byte once it is at work, and ends by itself.
absl::Status Hog() {
  ASSIGN_OR_RETURN(const auto uuids, ListGpus());
  ASSIGN_OR_RETURN(const cuda::Context context, cuda::Context::Open(uuids.at(0)));

  wire::Module source;
  source.add_cubins(TestKernel("hog.ptx"));
  source.add_kernels()->set_symbol("hog");
  ASSIGN_OR_RETURN(const auto module, cuda::Module::Load(source, context));
  RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, "\n"));

  const absl::Time end = absl::Now() + kHogTime;
  while (absl::Now() < end) {
    for (int i = 0; i < kHogLaunchesAtOnce; ++i) {
      RETURN_IF_ERROR(module->LaunchOne(0, {}, context.stream()));
    }
    RETURN_IF_ERROR(CU(cuStreamSynchronize, context.stream()));
  }
  return absl::OkStatus();
}

}  // namespace

Rig* TheRig() {
  static const std::vector<std::string> uuids = Must(ListGpus());
  if (!uuids.empty() && OpenedRig() == nullptr) OpenedRig() = Rig::Open(uuids[0]);
  return OpenedRig().get();
}

}  // namespace kernseal

int main(int argc, char** argv) {
  const bool is_hog = argc == 2 && std::string(argv[1]) == "--hog";
  if (is_hog) return kernseal::Hog().ok() ? 0 : 1;

  testing::InitGoogleTest(&argc, argv);
  const int code = RUN_ALL_TESTS();

  kernseal::OpenedRig().reset();
  return kernseal::Summarize("gpu", code);
}

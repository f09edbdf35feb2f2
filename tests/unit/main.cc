// The tests that need no GPU.

#include <cstdlib>

#include "tests/support/rig.h"

namespace kernseal {
namespace {

// Null until a test asks for it, since opening one compiles the judge's kernels.
std::unique_ptr<Rig>& OpenedRig() {
  static std::unique_ptr<Rig> rig;
  return rig;
}

}  // namespace

Rig* TheRig() {
  if (OpenedRig() == nullptr) OpenedRig() = Rig::Open(/*gpu_uuid=*/"");
  return OpenedRig().get();
}

}  // namespace kernseal

int main(int argc, char** argv) {
  // Property tests are repeatable, unless the caller has set this.
  setenv("RC_PARAMS", "seed=1 max_success=300", /*overwrite=*/0);

  testing::InitGoogleTest(&argc, argv);
  const int code = RUN_ALL_TESTS();

  // Before exit destroys the static objects that it uses.
  kernseal::OpenedRig().reset();
  return kernseal::Summarize("unit", code);
}

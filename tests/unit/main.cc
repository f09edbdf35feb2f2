// The tests that need no GPU.

#include <cstdlib>

#include "tests/support/rig.h"

namespace kernseal {
namespace {

std::unique_ptr<Rig>& OpenedRig() {
  static std::unique_ptr<Rig> rig;
  return rig;
}

}  // namespace

Rig* TheRig() {
  if (OpenedRig() == nullptr) OpenedRig() = Rig::Open("");
  return OpenedRig().get();
}

}  // namespace kernseal

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  testing::InitGoogleTest(&argc, argv);
  const int code = RUN_ALL_TESTS();
  kernseal::OpenedRig().reset();
  return kernseal::Summarize("unit", code);
}

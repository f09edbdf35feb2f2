// The libFuzzer entry of one target, which the build names as KERNSEAL_FUZZ_TARGET.

#include <google/protobuf/stubs/logging.h>

#include <cstdlib>

#include "base/file.h"
#include "tests/fuzz/targets.h"

namespace {

const kernseal::fuzz::Target& TheTarget() {
  static const kernseal::fuzz::Target target = kernseal::fuzz::FindTarget(KERNSEAL_FUZZ_TARGET);
  return target;
}

}  // namespace

// Puts the target's seed into the corpus, which is the first argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  google::protobuf::SetLogHandler(nullptr);
  if (*argc < 2) return 0;

  const kernseal::fs::path corpus = (*argv)[1];
  kernseal::ReplaceFile(corpus / "seed", TheTarget().seed).IgnoreError();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (TheTarget().run({data, size}) == kernseal::fuzz::Result::kBroken) std::abort();
  return 0;
}

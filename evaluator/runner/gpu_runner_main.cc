// The runner for a GPU. It runs a submission's device code, and none of its host code.

#include <iostream>
#include <string_view>

#include "evaluator/runner/gpu_executor.h"
#include "evaluator/runner/solo_run.h"

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == kernseal::kSoloArgument) {
    const absl::Status status = kernseal::RunSolo();
    if (!status.ok()) std::cerr << "\nthe runner failed: " << status.message() << "\n";
    return status.ok() ? 0 : 1;
  }

  kernseal::GpuExecutor executor;
  kernseal::Serve(executor);
}

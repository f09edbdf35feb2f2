// The runner for a GPU. It runs a submission's device code, and none of its host code.

#include "evaluator/runner/gpu_executor.h"

int main() {
  kernseal::GpuExecutor executor;
  kernseal::Serve(executor);
}

#include "evaluator/runner/gpu_executor.h"

int main() {
  kernseal::GpuExecutor executor;
  kernseal::Serve(executor);
}

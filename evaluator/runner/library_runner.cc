// The library runner's executors, as a shared library for its Python to load.

#include "evaluator/runner/cpu_executor.h"
#include "evaluator/runner/gpu_executor.h"

// Serves the judge, and never returns.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void kernseal_serve_library_runner(bool on_gpu,
                                              kernseal::LibraryHost::Callback callback) {
  kernseal::LibraryHost host(callback);
  if (on_gpu) {
    kernseal::GpuExecutor executor(&host);
    kernseal::Serve(executor);
  }

  kernseal::Serve(*kernseal::MakeCpuExecutor(&host));
}

// One case's tensors, and the turn of the protocol.
#pragma once

#include <memory>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/runner_process.h"
#include "evaluator/oracle/pack_routines.h"

namespace kernseal {

// The only kind of Runner that a stage from MakeStage takes.
struct ProcessRunner : Runner {
  ~ProcessRunner() override {
    if (process != nullptr && process->is_python()) ReleaseTensors(*process);
  }
  std::string Output() const override { return process->Output(); }
  std::string Library() const override { return library; }

  std::shared_ptr<RunnerProcess> process;
  // Loaded at the first binding, so that a module that cannot load is a fault like any other.
  ModulePointer unloaded;
  std::string library;
};

// All arguments must outlive the stage.
absl::StatusOr<std::unique_ptr<Stage>> MakeStage(const JudgeTools& tools, const Problem& problem,
                                                 const PreparedCase& prepared);

}  // namespace kernseal

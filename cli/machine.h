// The options that say how to use this machine, and what several commands make of them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/state_folder.h"

namespace kernseal {

class Evaluator;
struct EvaluatorOptions;
struct ServerOptions;

// It holds only settings, so it can be copied, and each call finds things out anew.
struct Machine {
  // "auto", "gpu" or "cpu".
  std::string device = "auto";
  // Only this GPU, by UUID.
  std::string gpu;
  StateFolder state;
  // A PostgreSQL connection string. Empty for SQLite in the state folder.
  std::string database;
  std::vector<fs::path> problem_folders;
  std::vector<fs::path> header_folders;
  // For Triton and PyTorch. Empty for the python3 on $PATH.
  fs::path python;
  bool allow_unconfined = false;
  bool allow_pageable_access = false;
  bool allow_inspection = false;

  // The same, for work that no stranger can send. Pageable access is then only a caveat, and the
  // profiler and the sanitizer are allowed.
  Machine ForOneUser() const;

  // The keys, the token and the store, which no output may replace.
  std::vector<fs::path> StateFiles() const {
    return {state.SigningKey(), state.OldKeys(), state.WorkerToken(), state.Store()};
  }

  // The shipped problems, then the operator's.
  std::vector<fs::path> AllProblemFolders() const;

  // The UUIDs of the GPUs to use, or none for emulation. Asks a child, so that this process does
  // not load CUDA. FAILED_PRECONDITION if the child fails, or if `device` is "gpu" and there is
  // none. A `gpu` that was named is not checked.
  absl::StatusOr<std::vector<std::string>> ChooseGpus() const;

  // With a worker for each of at most `max_workers` GPUs, or one that emulates. The caller sets
  // the addresses and the database.
  absl::StatusOr<ServerOptions> ForServer(size_t max_workers) const;

  // Empty if none was named and there is no python3.
  fs::path Interpreter() const;

  // For an evaluator in this process, on the first GPU that would be chosen. Creates the state
  // folder, and keeps it and the operator's problems secret from confined children.
  absl::StatusOr<EvaluatorOptions> ForEvaluator() const;
  absl::StatusOr<std::unique_ptr<Evaluator>> OpenEvaluator() const;
};

}  // namespace kernseal

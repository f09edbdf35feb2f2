#include "evaluator/frontend/python/interpreter_pool.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr unsigned kCoresForEachSpare = 4;

// A module keeps this much of what the interpreter says of its version.
constexpr size_t kVersionBytes = 100;

size_t SparesWanted() {
  const unsigned affordable = std::thread::hardware_concurrency() / kCoresForEachSpare;
  return std::clamp(affordable, 1U, limits::kSpareInterpreters);
}

}  // namespace

absl::StatusOr<std::unique_ptr<InterpreterPool>> InterpreterPool::Create(
    const FrontEndSetting& setting) {
  if (setting.python.empty()) return Unmet("it has no python3");
  if (!Exists(setting.toolkit.Program("ptxas"))) return Unmet("its CUDA toolkit has no ptxas");

  const std::vector<std::string> probe =
      setting.sandbox.installation().PythonCommand(setting.python, "frontend.python.probe");
  ASSIGN_OR_RETURN(const std::string description,
                   sandbox::OutputOf(probe, limits::kPythonQueryTime));
  ASSIGN_OR_RETURN(Interpreter interpreter, ReadDescription(setting, description));

  std::unique_ptr<InterpreterPool> pool(
      new InterpreterPool(setting.sandbox, std::move(interpreter)));
  return pool;
}

absl::StatusOr<InterpreterPool::Interpreter> InterpreterPool::ReadDescription(
    const FrontEndSetting& setting, const std::string& description) {
  std::vector<std::string> readable;
  std::string executable;
  std::string version;
  try {
    const nlohmann::json found = nlohmann::json::parse(description);
    readable = found.at("readable").get<std::vector<std::string>>();
    executable = found.at("executable").get<std::string>();
    version = found.at("version").get<std::string>();
  } catch (const nlohmann::json::exception& error) {
    return Unmet(setting.python.string(), " gave no description of itself: ", error.what());
  }

  const Installation& installation = setting.sandbox.installation();
  readable.push_back(installation.Data("python"));

  Interpreter interpreter;
  interpreter.policy.readable = std::move(readable);
  interpreter.policy.memory_bytes = limits::kPythonAddressSpace;
  interpreter.policy.private_bytes = limits::kPythonMemory;
  interpreter.command = installation.PythonCommand(executable, "frontend.python.main");
  interpreter.version = Printable(version, kVersionBytes);
  return interpreter;
}

absl::StatusOr<RecorderProcess> InterpreterPool::Take() {
  Spare spare = TakeSpareAndRefill();
  if (spare.valid()) {
    // It may have failed to start, or have died while it waited.
    absl::StatusOr<RecorderProcess> process = spare.get();
    if (process.ok() && process->alive()) return process;
  }

  return Start();
}

absl::StatusOr<RecorderProcess> InterpreterPool::Start() const {
  return RecorderProcess::Start(sandbox_, interpreter_.policy, interpreter_.command);
}

InterpreterPool::Spare InterpreterPool::TakeSpareAndRefill() {
  const std::scoped_lock lock(mutex_);

  Spare oldest;
  if (!spares_.empty()) {
    oldest = std::move(spares_.front());
    spares_.pop_front();
  }

  const size_t wanted = SparesWanted();
  while (spares_.size() < wanted) {
    spares_.push_back(std::async(std::launch::async, [this] { return Start(); }));
  }
  return oldest;
}

}  // namespace kernseal

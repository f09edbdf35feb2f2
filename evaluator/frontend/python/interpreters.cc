#include "evaluator/frontend/python/interpreters.h"

#include <nlohmann/json.hpp>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

// A module keeps this much of what the interpreter says of its version.
constexpr size_t kVersionBytes = 100;

}  // namespace

absl::StatusOr<std::unique_ptr<Interpreters>> Interpreters::Create(const FrontEndSetting& setting) {
  if (setting.python.empty()) return Unmet("it has no python3");
  if (!Exists(setting.toolkit.Program("ptxas"))) return Unmet("its CUDA toolkit has no ptxas");

  const Installation& installation = setting.sandbox.installation();
  const auto probe = installation.PythonCommand(setting.python, "frontend.python.probe");
  ASSIGN_OR_RETURN(const std::string description,
                   sandbox::OutputOf(probe, limits::kPythonQueryTime));

  sandbox::Policy policy{.memory_bytes = limits::kPythonAddressSpace,
                         .private_bytes = limits::kPythonMemory};
  std::string executable;
  std::string version;
  std::vector<std::string> tilelang_headers;
  try {
    const nlohmann::json found = nlohmann::json::parse(description);
    policy.readable = found.at("readable").get<std::vector<std::string>>();
    executable = found.at("executable").get<std::string>();
    version = found.at("version").get<std::string>();
    tilelang_headers = found.at("tilelang_headers").get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception& error) {
    return Unmet(setting.python.string(), " gave no description of itself: ", error.what());
  }
  policy.readable.push_back(installation.Data("python"));

  std::unique_ptr<Interpreters> interpreters(
      new Interpreters(setting.sandbox, std::move(policy),
                       installation.PythonCommand(executable, "frontend.python.main"),
                       Printable(version, kVersionBytes)));
  interpreters->tilelang_headers_ = std::move(tilelang_headers);
  return interpreters;
}

absl::StatusOr<RecorderProcess> Interpreters::Take() {
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child, forks_.Fork());
  return RecorderProcess::Adopt(std::move(child));
}

absl::StatusOr<const Operators*> Interpreters::GetOperators() {
  const std::scoped_lock lock(operators_mutex_);
  if (operators_) return &*operators_;

  wire::RecordRequest request;
  request.set_describe_operators(true);
  ASSIGN_OR_RETURN(RecorderProcess interpreter, Take());

  ASSIGN_OR_RETURN(const wire::RecordReply reply,
                   interpreter.Record(request, Encoding::kJson, limits::kPythonQueryTime,
                                      absl::InfiniteFuture()));
  if (reply.has_fault()) return Internal("PyTorch named no operators: ", interpreter.Output());
  return &operators_.emplace(reply.operators());
}

}  // namespace kernseal

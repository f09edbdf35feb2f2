#include "evaluator/importer/python_child.h"

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal {
namespace {

using Json = nlohmann::ordered_json;

// As much of what a process wrote as is quoted when it has ended.
constexpr size_t kQuotedOutputBytes = 1000;

}  // namespace

absl::StatusOr<Json> PythonChild::Ask(const Json& question, absl::Time deadline,
                                      const Listener& listener) {
  if (child_ == nullptr) {
    ASSIGN_OR_RETURN(child_, start_());
  }

  absl::StatusOr<Json> answer = Converse(question, deadline, listener);
  if (answer.ok()) return answer;

  const std::unique_ptr<sandbox::Child> failed = std::move(child_);
  if (absl::IsDeadlineExceeded(answer.status()) || IsDisturbed(answer)) return answer;
  if (!absl::IsUnavailable(answer.status())) return absl::AbortedError(answer.status().message());

  ASSIGN_OR_RETURN(const sandbox::Exit ending, failed->Explain(answer.status()));
  const std::string exit = ending.Describe();
  return absl::AbortedError(
      absl::StrCat("Python ended with ", exit, ". ", failed->Output(kQuotedOutputBytes)));
}

absl::StatusOr<Json> PythonChild::Converse(const Json& question, absl::Time deadline,
                                           const Listener& listener) {
  sandbox::Channel& channel = child_->channel();
  const std::string text = question.dump(-1, ' ', false, Json::error_handler_t::replace);
  RETURN_IF_ERROR(channel.Send(text, deadline));

  while (absl::Now() < deadline) {
    ASSIGN_OR_RETURN(const auto packet, channel.Receive(limits::kImporterReplyBytes, deadline));

    Json message = Json::parse(packet.bytes, nullptr, /*allow_exceptions=*/false);
    if (!message.is_object()) return Invalid("Python's answer is not a JSON object");
    if (!message.contains("step")) return message;
    listener(message);
  }
  return absl::DeadlineExceededError("Python did not answer in time");
}

}  // namespace kernseal

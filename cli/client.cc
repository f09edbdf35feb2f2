#include "cli/client.h"

#include <grpcpp/impl/codegen/client_unary_call.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "kernseal/v1/service.grpc.pb.h"
#include "proto/channel.h"

namespace kernseal {
namespace {

constexpr absl::Duration kServerRetryInterval = absl::Milliseconds(250);

// Every request is named after its call, in its service's file.
std::string MethodOf(const google::protobuf::Message& request) {
  const std::string& service = request.GetDescriptor()->file()->service(0)->full_name();
  const std::string& request_name = request.GetDescriptor()->name();
  const std::string call = request_name.substr(0, request_name.rfind("Request"));
  return absl::StrCat("/", service, "/", call);
}

class GrpcClient : public Client {
 public:
  explicit GrpcClient(const Endpoint& endpoint)
      : endpoint_(endpoint), channel_(OpenChannel(endpoint)) {}

  absl::StatusOr<v1::Evaluation> Watch(
      const std::string& id, const std::function<void(const v1::Evaluation&)>& report) override {
    v1::WatchEvaluationRequest request;
    request.set_id(id);

    v1::Evaluation last;
    const auto read_to_end = [&](grpc::ClientContext& context) {
      const auto reader = v1::EvaluationService::Stub(channel_).WatchEvaluation(&context, request);
      v1::WatchEvaluationResponse response;
      while (reader->Read(&response)) {
        last = response.evaluation();
        report(last);
      }
      return reader->Finish();
    };

    RETURN_IF_ERROR(CallWithRetries(read_to_end));
    return last;
  }

 private:
  absl::Status Call(const google::protobuf::Message& request,
                    google::protobuf::Message& response) override {
    using grpc::internal::RpcMethod;
    const std::string method_name = MethodOf(request);

    const auto call_once = [&](grpc::ClientContext& context) {
      context.set_deadline(absl::ToChronoTime(absl::Now() + limits::kServerAnswerTime));
      const RpcMethod method(method_name.c_str(), RpcMethod::NORMAL_RPC);
      return grpc::internal::BlockingUnaryCall(channel_.get(), method, &context, request,
                                               &response);
    };
    return CallWithRetries(call_once);
  }

  // Each try gets a new context, since gRPC lets one serve only one call.
  absl::Status CallWithRetries(const std::function<grpc::Status(grpc::ClientContext&)>& call) {
    for (absl::Duration waited;; waited += kServerRetryInterval) {
      grpc::ClientContext context;
      Authorize(endpoint_, context);
      const absl::Status status = FromGrpc(call(context));

      const bool timed_out = absl::IsDeadlineExceeded(status);
      const bool answered = !timed_out && !absl::IsUnavailable(status);
      if (answered) {
        ever_answered_ = true;
        return status;
      }

      const bool may_return = ever_answered_ && !timed_out && waited < limits::kServerReturnTime;
      if (!may_return) return WithContext(status, NoAnswerText());
      absl::SleepFor(kServerRetryInterval);
    }
  }

  std::string NoAnswerText() const {
    const char* transport = endpoint_.uses_tls() ? " over TLS" : " without TLS";
    return absl::StrCat("no answer from a server at ", endpoint_.address, transport);
  }

  const Endpoint endpoint_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> ever_answered_ = false;
};

// Empty if it is not set.
std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

absl::StatusOr<std::string> ReadNonEmptyFile(const std::string& path) {
  absl::StatusOr<std::string> text = ReadFile(path, limits::kSmallFileBytes);
  if (!text.ok()) return Invalid(text.status().message());
  if (text->empty()) return Invalid(path, " is empty");
  return text;
}

// Empty for none.
absl::StatusOr<std::string> ReadToken(const std::string& token_file) {
  std::string given;
  if (token_file.empty()) {
    given = EnvironmentVariable("KERNSEAL_TOKEN");
  } else {
    ASSIGN_OR_RETURN(given, ReadNonEmptyFile(token_file));
  }

  const std::string text = NormalizeText(given);
  std::string token(absl::StripAsciiWhitespace(text));
  if (!std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid("the token must be one word, as 'kernseal token create' printed it");
  }
  return token;
}

// Empty for the system's.
absl::StatusOr<std::string> ReadAuthorities(const std::string& authorities_file) {
  const std::string file =
      authorities_file.empty() ? EnvironmentVariable("KERNSEAL_CA") : authorities_file;
  if (file.empty()) return std::string();

  ASSIGN_OR_RETURN(std::string pem, ReadNonEmptyFile(file));
  if (pem.find("BEGIN CERTIFICATE") == std::string::npos) {
    return Invalid(file, " holds no certificate in PEM form");
  }
  return pem;
}

}  // namespace

std::vector<fs::path> Remote::Files() const {
  const char* const named_authorities = std::getenv("KERNSEAL_CA");
  return {token_file, authorities_file, named_authorities != nullptr ? named_authorities : ""};
}

absl::StatusOr<Endpoint> Remote::Resolve() const {
  Endpoint endpoint{.address = server};
  ASSIGN_OR_RETURN(endpoint.token, ReadToken(token_file));
  ASSIGN_OR_RETURN(endpoint.authorities, ReadAuthorities(authorities_file));
  return endpoint;
}

std::unique_ptr<Client> Client::Connect(const Endpoint& endpoint) {
  return std::make_unique<GrpcClient>(endpoint);
}

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(const Remote& remote) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, remote.Resolve());
  return Connect(endpoint);
}

}  // namespace kernseal

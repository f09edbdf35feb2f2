#include "cli/client.h"

#include "base/text.h"
#include "kernseal/v1/service.grpc.pb.h"
#include "proto/channel.h"

namespace kernseal {
namespace {

using Stub = v1::EvaluationService::Stub;

class GrpcClient : public Client {
 public:
  explicit GrpcClient(const std::string& address) : address_(address), stub_(OpenChannel(address)) {}

  absl::StatusOr<std::string> Submit(const v1::Submission& submission) override {
    v1::SubmitRequest request;
    *request.mutable_submission() = submission;
    ASSIGN_OR_RETURN(const v1::SubmitResponse response, Call(&Stub::Submit, request));
    return response.evaluation().id();
  }

  absl::StatusOr<v1::Evaluation> Watch(const std::string& id,
                                       const std::function<void(const v1::Evaluation&)>& report) override {
    v1::WatchEvaluationRequest request;
    request.set_id(id);
    grpc::ClientContext context;
    const auto reader = stub_.WatchEvaluation(&context, request);
    v1::Evaluation last;
    for (v1::WatchEvaluationResponse response; reader->Read(&response);) report(last = response.evaluation());
    RETURN_IF_ERROR(Convert(reader->Finish()));
    return last;
  }

  absl::Status Cancel(const std::string& id) override {
    v1::CancelEvaluationRequest request;
    request.set_id(id);
    return Call(&Stub::CancelEvaluation, request).status();
  }

  absl::StatusOr<std::vector<v1::Problem>> ListProblems() override {
    std::vector<v1::Problem> problems;
    v1::ListProblemsRequest request;
    do {
      ASSIGN_OR_RETURN(const v1::ListProblemsResponse page, Call(&Stub::ListProblems, request));
      problems.insert(problems.end(), page.problems().begin(), page.problems().end());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return problems;
  }

  absl::StatusOr<v1::Problem> GetProblem(const std::string& name) override {
    v1::GetProblemRequest request;
    request.set_name(Printable(name));
    ASSIGN_OR_RETURN(const v1::GetProblemResponse response, Call(&Stub::GetProblem, request));
    return response.problem();
  }

  absl::StatusOr<std::string> GetPublicKey() override {
    ASSIGN_OR_RETURN(const v1::GetPublicKeyResponse response, Call(&Stub::GetPublicKey, v1::GetPublicKeyRequest()));
    return response.pem();
  }

 private:
  absl::Status Convert(const grpc::Status& result) const {
    const absl::Status status = FromGrpc(result);
    return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)
               ? WithContext(status, "no answer from a server at " + address_)
               : status;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
    Response response;
    RETURN_IF_ERROR(Convert((stub_.*method)(&context, request, &response)));
    return response;
  }

  const std::string address_;
  Stub stub_;
};

}  // namespace

std::unique_ptr<Client> Client::Connect(const std::string& address) { return std::make_unique<GrpcClient>(address); }

}  // namespace kernseal

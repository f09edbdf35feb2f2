#include "evaluator/runner/library_host.h"

#include "evaluator/launch/encoding.h"

namespace kernseal {

absl::Status LibraryHost::Open(const std::string& cuda_library, uint64_t stream) const {
  wire::LibraryRequest request;
  request.mutable_open()->set_cuda_library(cuda_library);
  request.mutable_open()->set_stream(stream);

  ASSIGN_OR_RETURN(const wire::RunnerReply reply, Ask(request));
  return reply.has_fault() ? Internal(reply.fault().message()) : absl::OkStatus();
}

Executor::Reply LibraryHost::Bind(const wire::Bind& bind,
                                  const std::vector<uint64_t>& addresses) const {
  wire::LibraryRequest request;
  wire::LibraryRequest::Bound& bound = *request.mutable_bound();
  *bound.mutable_bind() = bind;
  bound.mutable_addresses()->Assign(addresses.begin(), addresses.end());
  bound.set_precision(precision_);
  return Ask(request);
}

Executor::Reply LibraryHost::Perform(bool prepare, int index) const {
  wire::LibraryRequest request;
  request.mutable_perform()->set_prepare(prepare);
  request.mutable_perform()->set_index(index);
  return Ask(request);
}

Executor::Reply LibraryHost::Interpret(const std::string& recipe, const wire::Dim3& grid,
                                       const std::vector<std::string>& arguments) const {
  wire::LibraryRequest request;
  wire::LibraryRequest::Interpret& launch = *request.mutable_interpret();
  launch.set_recipe(recipe);
  *launch.mutable_grid() = grid;
  launch.mutable_arguments()->Assign(arguments.begin(), arguments.end());
  return Ask(request);
}

Executor::Reply LibraryHost::Ask(const wire::LibraryRequest& request) const {
  const char* const answer = callback_(Encode(request, Encoding::kJson).c_str());

  wire::RunnerReply reply;
  const bool answered = answer != nullptr && Decode(answer, Encoding::kJson, reply);
  if (!answered) return Internal("the runner's Python gave no answer");
  return reply;
}

}  // namespace kernseal

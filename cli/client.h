#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/address.h"
#include "kernseal/v1/board.pb.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// The options that say how to reach a server.
struct Remote {
  // Empty for none.
  std::string server;
  // Failing these, $KERNSEAL_TOKEN holds the token, and $KERNSEAL_CA names the file.
  std::string token_file;
  std::string authorities_file;

  absl::StatusOr<Endpoint> Resolve() const;
};

// The calls that the command line makes. Thread-safe.
class Client {
 public:
  static std::unique_ptr<Client> Connect(const Endpoint& endpoint);
  static absl::StatusOr<std::unique_ptr<Client>> Connect(const Remote& remote);
  virtual ~Client() = default;

  // Makes the call that takes this request. Waits a while for a server that answered before and is
  // now away.
  template <typename Response>
  absl::StatusOr<Response> Call(const google::protobuf::Message& request) {
    Response response;
    RETURN_IF_ERROR(Call(request, response));
    return response;
  }
  // Returns the evaluation once it is done or cancelled.
  virtual absl::StatusOr<v1::Evaluation> Watch(
      const std::string& id, const std::function<void(const v1::Evaluation&)>& report) = 0;

 private:
  virtual absl::Status Call(const google::protobuf::Message& request,
                            google::protobuf::Message& response) = 0;
};

}  // namespace kernseal

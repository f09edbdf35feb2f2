// How the command line calls a server. This header keeps gRPC's own out of the commands' files.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/file.h"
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

  // Reads the token and the certificates. Any failure is INVALID_ARGUMENT.
  absl::StatusOr<Endpoint> Resolve() const;
  // Those that Resolve may read. Some may be empty.
  std::vector<fs::path> Files() const;
};

// The calls that the command line makes. Thread-safe.
//
// A call fails with the server's own status, or with UNAVAILABLE or DEADLINE_EXCEEDED if no answer
// comes. If a server that answered before is now away, the call is repeated for a while, so the
// server may see a request twice.
class Client {
 public:
  // Neither talks to the server yet, so a wrong address shows only at the first call.
  static std::unique_ptr<Client> Connect(const Endpoint& endpoint);
  static absl::StatusOr<std::unique_ptr<Client>> Connect(const Remote& remote);
  virtual ~Client() = default;

  // Makes the call that takes this request. Nothing checks that `Response` is that call's.
  template <typename Response>
  absl::StatusOr<Response> Call(const google::protobuf::Message& request) {
    Response response;
    RETURN_IF_ERROR(Call(request, response));
    return response;
  }

  // Returns the evaluation once it is done or cancelled, however long that takes. Meanwhile it
  // calls `report`, on this thread, with each state that the server sends.
  virtual absl::StatusOr<v1::Evaluation> Watch(
      const std::string& id, const std::function<void(const v1::Evaluation&)>& report) = 0;

 private:
  virtual absl::Status Call(const google::protobuf::Message& request,
                            google::protobuf::Message& response) = 0;
};

}  // namespace kernseal

// What a kernseal server and its gRPC clients share.
#pragma once

#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "base/address.h"
#include "base/limits.h"
#include "base/log.h"

namespace kernseal {

// Otherwise gRPC writes lines of its own form into the log.
inline void AdoptGrpcLog() {
  gpr_set_log_function(
      [](gpr_log_func_args* line) { LogEvent("grpc", {{"text", line->message}}); });
}

inline std::shared_ptr<grpc::Channel> OpenChannel(const Endpoint& endpoint) {
  AdoptGrpcLog();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // A server's machine can vanish without closing the connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetMaxReceiveMessageSize(limits::kResponseBytes);
  return grpc::CreateCustomChannel(
      endpoint.address,
      endpoint.uses_tls() ? grpc::SslCredentials({.pem_root_certs = endpoint.authorities})
                          : grpc::InsecureChannelCredentials(),
      arguments);
}

inline void Authorize(const Endpoint& endpoint, grpc::ClientContext& context) {
  if (!endpoint.token.empty()) context.AddMetadata("authorization", "Bearer " + endpoint.token);
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace kernseal

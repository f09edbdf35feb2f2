// What a kernseal server and its gRPC clients share. It includes gRPC, which is slow to compile, so
// no other header includes it.
#pragma once

#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "base/address.h"
#include "base/limits.h"
#include "base/log.h"

namespace kernseal {

// Makes gRPC's messages events of our log, for the whole process. Otherwise gRPC writes lines of
// its own form into it.
inline void AdoptGrpcLog() {
  const auto log_line = [](gpr_log_func_args* line) {
    LogEvent("grpc", {{"text", line->message}});
  };
  gpr_set_log_function(log_line);
}

// The channel connects at its first call, so a server that is down shows only then. It uses no
// proxy, whatever the environment says. It does not send the token: see Authorize.
inline std::shared_ptr<grpc::Channel> OpenChannel(const Endpoint& endpoint) {
  constexpr int kFirstReconnectMs = 200;
  constexpr int kLongestReconnectMs = 2000;
  constexpr int kPingIntervalMs = 20000;
  constexpr int kAnyNumberOfPings = 0;

  AdoptGrpcLog();

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectMs);

  // A server's machine can vanish without closing the connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, kAnyNumberOfPings);

  arguments.SetMaxReceiveMessageSize(limits::kResponseBytes);

  std::shared_ptr<grpc::ChannelCredentials> credentials;
  if (endpoint.uses_tls()) {
    credentials = grpc::SslCredentials({.pem_root_certs = endpoint.authorities});
  } else {
    credentials = grpc::InsecureChannelCredentials();
  }

  return grpc::CreateCustomChannel(endpoint.address, credentials, arguments);
}

// Adds the endpoint's token, if it has one, to a call that has not started.
inline void Authorize(const Endpoint& endpoint, grpc::ClientContext& context) {
  if (!endpoint.token.empty()) context.AddMetadata("authorization", "Bearer " + endpoint.token);
}

// Keeps the code and the message, and drops the details.
inline absl::Status FromGrpc(const grpc::Status& status) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  return {code, status.error_message()};
}

}  // namespace kernseal

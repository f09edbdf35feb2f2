#include "server/http.h"

#include <httplib.h>
#include <openssl/ssl.h>

#include <thread>

#include "absl/strings/strip.h"

namespace kernseal {
namespace {

constexpr int kThreads = 16;

class Httplib : public HttpListener {
 public:
  explicit Httplib(const Tls& tls)
      : secure_(tls.enabled()),
        server_(secure_
                    ? std::make_unique<httplib::SSLServer>(tls.certificate.c_str(), tls.key.c_str())
                    : std::make_unique<httplib::Server>()) {}

  ~Httplib() override {
    if (!thread_.joinable()) return;
    // A stop that comes before the server runs is lost.
    while (!server_->is_running() && !ended_) std::this_thread::yield();
    server_->stop();
    thread_.join();
  }

  absl::Status Listen(const HostAndPort& address, const Handler& handler) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    server_->set_payload_max_length(0);
    server_->set_keep_alive_timeout(1);
    server_->set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server_->set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors "
          "'none'; base-uri 'none'; form-action 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-cache"}});
    // Before any body is read, and in place of routes, which are matched by a regular expression
    // that can overflow the stack.
    server_->set_pre_routing_handler(
        [handler](const httplib::Request& request, httplib::Response& response) {
          // The library would build every part of a reply in memory, however often a header asks
          // for the whole.
          const_cast<httplib::Request&>(request).ranges.clear();
          const bool reads = request.method == "GET" || request.method == "HEAD";
          const bool authorized = request.has_header("Authorization");
          const HttpReply reply =
              reads ? handler(request.path,
                              authorized ? std::optional(request.get_header_value("Authorization"))
                                         : std::nullopt)
                    : HttpReply{405, "text/plain", "these pages can only be read\n"};
          response.status = reply.status;
          response.set_content(reply.body, reply.type);
          return httplib::Server::HandlerResponse::Handled;
        });
    const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
    address_ = address;
    if (address.port == 0) address_.port = server_->bind_to_any_port(host);
    if (address.port == 0 ? address_.port < 0 : !server_->bind_to_port(host, address.port))
      return Unmet("cannot listen on ", address.Text(), "; is another server using it?");
    thread_ = std::thread([this] {
      server_->listen_after_bind();
      ended_ = true;
    });
    return absl::OkStatus();
  }

  std::string url() const override { return (secure_ ? "https://" : "http://") + address_.Text(); }

 private:
  const bool secure_;
  const std::unique_ptr<httplib::Server> server_;
  HostAndPort address_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace

absl::Status CheckTls(const Tls& tls) {
  if (tls.certificate.empty() != tls.key.empty())
    return Invalid("TLS needs both --tls-cert and --tls-key");
  if (!tls.enabled()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), tls.certificate.c_str()) != 1)
    return Invalid(tls.certificate.string(), " is not a certificate in PEM form");
  if (SSL_CTX_use_PrivateKey_file(context.get(), tls.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1)
    return Invalid(tls.key.string(),
                   " is not that certificate's private key, in PEM form and without a password");
  return absl::OkStatus();
}

int HttpStatusOf(const absl::Status& status) {
  if (absl::IsNotFound(status) || absl::IsInvalidArgument(status)) return 404;
  if (absl::IsUnauthenticated(status)) return 401;
  return absl::IsUnavailable(status) ? 503 : 500;
}

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Start(const HostAndPort& address,
                                                                  const Tls& tls,
                                                                  const Handler& handler) {
  auto listener = std::make_unique<Httplib>(tls);
  RETURN_IF_ERROR(listener->Listen(address, handler));
  return listener;
}

}  // namespace kernseal

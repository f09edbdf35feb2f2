#include "server/http.h"

#include <httplib.h>
#include <openssl/ssl.h>

#include <atomic>
#include <thread>

#include "absl/strings/strip.h"

namespace kernseal {
namespace {

constexpr int kHttpThreads = 16;
// A connection that is kept open holds one of those threads.
constexpr time_t kKeepAliveSeconds = 1;

constexpr char kContentSecurityPolicy[] =
    "default-src 'none'; "
    "style-src 'unsafe-inline'; "
    "img-src data:; "
    "frame-ancestors 'none'; "
    "base-uri 'none'; "
    "form-action 'none'";

std::unique_ptr<httplib::Server> NewHttplibServer(const Tls& tls) {
  if (!tls.enabled()) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(tls.certificate.c_str(), tls.key.c_str());
}

// Lets a server that restarts have its port back at once, but not share it with a running one.
void ReuseAddress(int socket) {
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

// The library wants an IPv6 address so.
std::string WithoutBrackets(absl::string_view host) {
  host = absl::StripPrefix(host, "[");
  host = absl::StripSuffix(host, "]");
  return std::string(host);
}

HttpReply ReplyTo(const httplib::Request& request, const HttpListener::Handler& handler) {
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  if (!only_reads) return {kHttpMethodNotAllowed, "text/plain", "these pages can only be read\n"};

  std::optional<std::string> authorization;
  if (request.has_header("Authorization")) {
    authorization = request.get_header_value("Authorization");
  }
  return handler(request.path, authorization);
}

// Stands in for OpenSSL's own callback, which would ask on the terminal.
int GiveNoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; }

class HttplibListener : public HttpListener {
 public:
  explicit HttplibListener(const Tls& tls)
      : secure_(tls.enabled()), server_(NewHttplibServer(tls)) {}

  ~HttplibListener() override {
    if (!thread_.joinable()) return;

    // A stop that comes before the server runs is lost.
    while (!server_->is_running() && !ended_) std::this_thread::yield();
    server_->stop();
    thread_.join();
  }

  absl::Status Listen(const HostAndPort& address, const Handler& handler) {
    Configure();
    SetHandler(handler);
    if (!Bind(address)) {
      return Unmet("cannot listen on ", address.Text(), "; is another server using it?");
    }

    thread_ = std::thread([this] {
      server_->listen_after_bind();
      ended_ = true;
    });
    return absl::OkStatus();
  }

  std::string url() const override {
    const char* scheme = secure_ ? "https://" : "http://";
    return scheme + address_.Text();
  }

 private:
  void Configure() {
    server_->new_task_queue = [] { return new httplib::ThreadPool(kHttpThreads); };
    server_->set_payload_max_length(0);
    server_->set_keep_alive_timeout(kKeepAliveSeconds);
    server_->set_socket_options(ReuseAddress);

    server_->set_default_headers({
        {"Content-Security-Policy", kContentSecurityPolicy},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-cache"},
    });
  }

  void SetHandler(const Handler& handler) {
    const auto respond = [handler](const httplib::Request& request, httplib::Response& response) {
      // The library would build every part of a reply in memory, however often a header asks for
      // the whole.
      const_cast<httplib::Request&>(request).ranges.clear();

      const HttpReply reply = ReplyTo(request, handler);
      response.status = reply.status;
      response.set_content(reply.body, reply.type);
      return httplib::Server::HandlerResponse::Handled;
    };

    // This runs before any body is read. It takes the place of routes, which are matched by a
    // regular expression that can overflow the stack.
    server_->set_pre_routing_handler(respond);
  }

  // Returns whether it got a port.
  bool Bind(const HostAndPort& address) {
    const std::string host = WithoutBrackets(address.host);
    address_ = address;
    if (address.port != 0) return server_->bind_to_port(host, address.port);

    address_.port = server_->bind_to_any_port(host);
    return address_.port >= 0;
  }

  const bool secure_;
  const std::unique_ptr<httplib::Server> server_;
  HostAndPort address_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace

absl::Status CheckTls(const Tls& tls) {
  if (tls.certificate.empty() != tls.key.empty()) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  if (!tls.enabled()) return absl::OkStatus();

  using OwnedContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
  const OwnedContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), GiveNoPassword);

  if (SSL_CTX_use_certificate_chain_file(context.get(), tls.certificate.c_str()) != 1) {
    return Invalid(tls.certificate.string(), " is not a certificate in PEM form");
  }

  const bool key_loaded =
      SSL_CTX_use_PrivateKey_file(context.get(), tls.key.c_str(), SSL_FILETYPE_PEM) == 1;
  if (!key_loaded || SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid(tls.key.string(),
                   " is not that certificate's private key, in PEM form and without a password");
  }
  return absl::OkStatus();
}

int HttpStatusOf(const absl::Status& status) {
  if (absl::IsNotFound(status) || absl::IsInvalidArgument(status)) return kHttpNotFound;
  if (absl::IsUnauthenticated(status)) return kHttpUnauthorized;
  if (absl::IsUnavailable(status)) return kHttpUnavailable;
  return kHttpInternalError;
}

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Start(const HostAndPort& address,
                                                                  const Tls& tls,
                                                                  const Handler& handler) {
  auto listener = std::make_unique<HttplibListener>(tls);
  RETURN_IF_ERROR(listener->Listen(address, handler));
  return listener;
}

}  // namespace kernseal

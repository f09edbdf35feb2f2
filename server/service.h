// All that a server does, apart from its listeners and its local workers.
#pragma once

#include <memory>
#include <string>

#include "server/access.h"
#include "server/boards/boards.h"
#include "server/coordinator.h"
#include "server/dispatcher.h"

namespace kernseal {

struct ServiceOptions {
  bool emulated = false;
  bool require_tokens = false;
  bool allow_pushed_python = false;
  QueueLimits limits;
  absl::Duration lease_time = absl::Seconds(30);
};

// Its parts refer to each other, so it stays where it was made.
struct Service {
  Service(std::unique_ptr<Store> opened, Catalogue catalogue, Keyring keyring,
          std::string worker_token, const ServiceOptions& options)
      : store(std::move(opened)),
        keys(std::move(keyring)),
        problems(*store->database, std::move(catalogue), options.emulated,
                 options.allow_pushed_python),
        access(store->tokens, std::move(worker_token), options.require_tokens),
        coordinator(*store, problems, keys, options.limits, options.emulated),
        dispatcher(*store, problems, keys.signing, metrics, options.lease_time, options.emulated),
        boards(*store, problems, keys.signing, options.lease_time) {}

  const std::unique_ptr<Store> store;
  const Keyring keys;
  Metrics metrics;
  Problems problems;
  Access access;
  Coordinator coordinator;
  Dispatcher dispatcher;
  Boards boards;
};

// A certificate chain and its private key, as files of PEM. Both are empty for no TLS.
struct Tls {
  fs::path certificate;
  fs::path key;

  bool enabled() const { return !certificate.empty(); }
};

}  // namespace kernseal

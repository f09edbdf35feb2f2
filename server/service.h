// All that a server does, apart from its listeners and its local workers.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "server/access.h"
#include "server/boards/boards.h"
#include "server/coordinator.h"
#include "server/dispatcher.h"

namespace kernseal {

// An operator's choices for a Service.
struct ServiceOptions {
  // Its workers emulate on the CPU. A service never has both those and GPU workers.
  bool emulated = false;
  // Otherwise a call with no token is the local submitter's.
  bool require_tokens = false;
  // This lets an admin run Python on the workers, confined but beside other packs' references.
  bool allow_pushed_python = false;
  QueueLimits limits;
  // How long a lease lasts unless it is renewed. Also the pause before a board's first retry.
  absl::Duration lease_time = absl::Seconds(30);
};

// Owns the store, the keys and the parts that serve calls. It starts nothing by itself: its owner
// calls `dispatcher.Maintain` and `boards.Advance` regularly.
//
// Each part is thread-safe. The parts refer to each other, so a Service stays where it was made.
struct Service {
  // `worker_token` is a worker's token that is valid without being in the store.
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

  // Each comes after those that it refers to.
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

// What a server tells Prometheus. docs/fleet.md lists the metrics.
#pragma once

#include <memory>
#include <string>

#include "server/store/store.h"

namespace kernseal {

// Counts are of this server alone, since it started. Gauges are of the whole store, and are read
// from it for each rendering.
//
// Thread-safe. Nothing here fails.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Both times run from the submission: `queued` until the first job's lease, and `total` until the
  // signature.
  void CountVerdict(const v1::Verdict& verdict, absl::Duration queued, absl::Duration total);

  // For a call that failed.
  void CountError(absl::StatusCode code);

  // In Prometheus's text format. A store that does not answer shows as a gauge of 0.
  std::string Render(Store& store, absl::Time now) const;

 private:
  // Keeps the library's headers out of this one.
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace kernseal

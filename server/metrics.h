// What a server tells Prometheus. docs/fleet.md lists the metrics.
#pragma once

#include <memory>
#include <string>

#include "server/store/store.h"

namespace kernseal {

// Thread-safe. Counts are of this server alone, and gauges are of the whole store.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountVerdict(const v1::Verdict& verdict, absl::Duration queued, absl::Duration total);
  void CountError(absl::StatusCode code);
  // In the text format.
  std::string Render(Store& store, absl::Time now) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace kernseal

#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "absl/strings/match.h"

namespace kernseal {
namespace {

// A phase's name may go on with a case's, which would make too many labels.
const char* StageOf(const std::string& phase) {
  for (const char* stage : {"compiling", "waiting", "checking", "timing", "hidden"}) {
    if (absl::StartsWith(phase, stage)) return stage;
  }
  return "other";
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& verdicts = prometheus::BuildCounter()
                                                          .Name("kernseal_verdicts_total")
                                                          .Help("Verdicts signed")
                                                          .Register(registry);
  prometheus::Family<prometheus::Counter>& errors = prometheus::BuildCounter()
                                                        .Name("kernseal_call_errors_total")
                                                        .Help("Calls that failed")
                                                        .Register(registry);
  prometheus::Family<prometheus::Histogram>& stages =
      prometheus::BuildHistogram()
          .Name("kernseal_stage_seconds")
          .Help("Time that an evaluation spent in a stage")
          .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

void Metrics::CountVerdict(const v1::Verdict& verdict, absl::Duration queued,
                           absl::Duration total) {
  families_->verdicts.Add({{"outcome", v1::Outcome_Name(verdict.outcome())}}).Increment();
  std::map<std::string, double> seconds = {{"queued", absl::ToDoubleSeconds(queued)},
                                           {"total", absl::ToDoubleSeconds(total)}};
  for (const v1::Phase& phase : verdict.phases())
    seconds[StageOf(phase.name())] += phase.milliseconds() / 1000;
  const prometheus::Histogram::BucketBoundaries bounds = {0.01, 0.03, 0.1, 0.3, 1,   3,
                                                          10,   30,   100, 300, 1000};
  for (const auto& [stage, time] : seconds)
    families_->stages.Add({{"stage", stage}}, bounds).Observe(time);
}

void Metrics::CountError(absl::StatusCode code) {
  families_->errors.Add({{"code", absl::StatusCodeToString(code)}}).Increment();
}

std::string Metrics::Render(Store& store, absl::Time now) const {
  prometheus::Registry present;
  const auto gauge = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildGauge().Name(name).Help(help).Register(present);
  };
  const auto jobs = store.jobs.Count();
  const auto workers = store.jobs.Workers();
  gauge("kernseal_store_up", "Whether the store answers")
      .Add({})
      .Set(jobs.ok() && workers.ok() ? 1 : 0);
  auto& depth = gauge("kernseal_jobs", "Jobs that have not ended");
  for (const auto& [state, count] : jobs.value_or(std::map<std::string, int64_t>()))
    depth.Add({{"state", state}}).Set(static_cast<double>(count));
  auto& health = gauge("kernseal_gpu_healthy", "Whether a worker serves on this GPU");
  for (const KnownWorker& worker : workers.value_or(std::vector<KnownWorker>())) {
    const v1::Device& device = worker.registration.device();
    prometheus::Gauge& card = health.Add({{"model", device.name()}, {"uuid", device.uuid()}});
    if (worker.serves(now)) card.Set(1);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(present.Collect()) +
         serializer.Serialize(families_->registry.Collect());
}

}  // namespace kernseal

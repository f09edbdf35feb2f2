#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>
#include <vector>

#include "absl/strings/match.h"

namespace kernseal {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;
using Gauges = prometheus::Family<prometheus::Gauge>;
using Histograms = prometheus::Family<prometheus::Histogram>;

// By the jobs' state.
using JobCounts = std::map<std::string, int64_t>;

constexpr double kMillisecondsPerSecond = 1000;

// The registry owns what each of these three returns.
Counters& AddCounters(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

Gauges& AddGauges(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

Histograms& AddHistograms(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

// A phase's name may go on with a case's, which would make too many labels.
const char* StageOf(const std::string& phase) {
  for (const char* stage : {"compiling", "waiting", "checking", "timing", "hidden"}) {
    if (absl::StartsWith(phase, stage)) return stage;
  }
  return "other";
}

void AddJobGauges(prometheus::Registry& registry, const JobCounts& counts) {
  Gauges& jobs = AddGauges(registry, "kernseal_jobs", "Jobs that have not ended");
  for (const auto& [state, count] : counts) {
    jobs.Add({{"state", state}}).Set(static_cast<double>(count));
  }
}

void AddGpuGauges(prometheus::Registry& registry, const std::vector<KnownWorker>& workers,
                  absl::Time now) {
  Gauges& gpus = AddGauges(registry, "kernseal_gpu_healthy", "Whether a worker serves on this GPU");

  // A GPU's workers share one gauge, which starts at 0.
  for (const KnownWorker& worker : workers) {
    const v1::Device& device = worker.registration.device();
    prometheus::Gauge& healthy = gpus.Add({{"model", device.name()}, {"uuid", device.uuid()}});
    if (worker.serves(now)) healthy.Set(1);
  }
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  Counters& verdicts = AddCounters(registry, "kernseal_verdicts_total", "Verdicts signed");
  Counters& errors = AddCounters(registry, "kernseal_call_errors_total", "Calls that failed");
  Histograms& stages =
      AddHistograms(registry, "kernseal_stage_seconds", "Time that an evaluation spent in a stage");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

void Metrics::CountVerdict(const v1::Verdict& verdict, absl::Duration queued,
                           absl::Duration total) {
  const std::string outcome = v1::Outcome_Name(verdict.outcome());
  families_->verdicts.Add({{"outcome", outcome}}).Increment();

  std::map<std::string, double> seconds_by_stage;
  seconds_by_stage["queued"] = absl::ToDoubleSeconds(queued);
  seconds_by_stage["total"] = absl::ToDoubleSeconds(total);
  for (const v1::Phase& phase : verdict.phases()) {
    seconds_by_stage[StageOf(phase.name())] += phase.milliseconds() / kMillisecondsPerSecond;
  }

  const std::vector<double> bucket_seconds = {0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000};
  for (const auto& [stage, seconds] : seconds_by_stage) {
    families_->stages.Add({{"stage", stage}}, bucket_seconds).Observe(seconds);
  }
}

void Metrics::CountError(absl::StatusCode code) {
  families_->errors.Add({{"code", absl::StatusCodeToString(code)}}).Increment();
}

std::string Metrics::Render(Store& store, absl::Time now) const {
  const absl::StatusOr<JobCounts> jobs = store.jobs.Count();
  const absl::StatusOr<std::vector<KnownWorker>> workers = store.jobs.Workers();
  const bool store_answers = jobs.ok() && workers.ok();

  // A new registry each time, so that a GPU that has left the store leaves the metrics too.
  prometheus::Registry gauges;
  Gauges& store_up = AddGauges(gauges, "kernseal_store_up", "Whether the store answers");
  store_up.Add({}).Set(store_answers ? 1 : 0);
  AddJobGauges(gauges, jobs.value_or(JobCounts()));
  AddGpuGauges(gauges, workers.value_or(std::vector<KnownWorker>()), now);

  const prometheus::TextSerializer serializer;
  const std::string gauges_text = serializer.Serialize(gauges.Collect());
  const std::string counts_text = serializer.Serialize(families_->registry.Collect());
  return gauges_text + counts_text;
}

}  // namespace kernseal

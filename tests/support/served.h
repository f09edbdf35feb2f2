// A service without gRPC, on each kind of database, with a test as its submitters and its workers.
#pragma once

#include "absl/time/clock.h"
#include "server/service.h"
#include "tests/support/postgres.h"
#include "tests/support/rig.h"

namespace kernseal {

class ServiceTest : public testing::TestWithParam<const char*> {
 protected:
  ServiceTest() { Restart(); }

  std::unique_ptr<Service> NewServer() const {
    static const Catalogue* const catalogue =
        new Catalogue(Must(Catalogue::Load({Installation::OfThisProgram().Data("kernels")})));
    return std::make_unique<Service>(Must(Store::Open(connection_, state_)), *catalogue,
                                     Must(Keyring::Load(state_)), "own", options_);
  }
  void Restart() {
    service_.reset();
    service_ = NewServer();
  }
  Store& store() const { return *service_->store; }
  std::vector<PublicKey> keys() const { return {service_->keys.signing.public_key()}; }
  static Call As(const std::string& name) {
    return {.caller = {name, name == "admin" ? kAdminRole : kSubmitterRole}};
  }

  absl::StatusOr<std::string> TrySubmit(const std::string& source, const std::string& submitter,
                                        int cards = 0, const std::string& request_id = "") {
    v1::SubmitRequest request;
    *request.mutable_submission() = SubmissionOf(source);
    request.mutable_submission()->set_problem(problem_);
    request.mutable_submission()->set_cards(cards);
    request.set_request_id(request_id);
    ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                     service_->coordinator.Submit(As(submitter), request));
    return response.evaluation().id();
  }
  std::string Submit(const std::string& source = "source", const std::string& submitter = "one",
                     int cards = 0) {
    return Must(TrySubmit(source, submitter, cards));
  }

  static v1::Device DeviceOf(const std::string& uuid, const std::string& model = "Model A") {
    v1::Device device;
    device.set_name(model);
    device.set_uuid(uuid);
    device.set_software("CUDA 13.0");
    return device;
  }
  void Register(const std::string& worker, const v1::Device& device) {
    v1::RegisterRequest request;
    request.set_worker(worker);
    request.set_bytes_rate(3e6);
    *request.mutable_device() = device;
    Must(service_->dispatcher.Register({}, request));
  }

  std::optional<v1::Job> TryLease(const std::string& worker = "worker") {
    return Must(store().jobs.Lease(worker, absl::Now(), absl::Now() + options_.lease_time));
  }
  // As a worker does, it says at once that it has begun.
  v1::Job Lease(const std::string& worker = "worker") {
    const v1::Job job = TryLease(worker).value();
    Must(store().jobs.Renew(job.lease(), "compiling", absl::Now(),
                            absl::Now() + options_.lease_time));
    return job;
  }

  absl::Status Finish(const v1::Job& job, const v1::Verdict& measurement, double seconds = 1) {
    v1::FinishRequest request;
    request.set_lease(job.lease());
    *request.mutable_measurement() = measurement;
    request.set_device_seconds(seconds);
    return service_->dispatcher.Finish({}, request).status();
  }
  static v1::Verdict Measurement(v1::Outcome outcome, double speedup = 1) {
    v1::Verdict verdict;
    verdict.set_outcome(outcome);
    verdict.mutable_feedback()->set_message("private");
    if (outcome != v1::SCORED) return verdict;
    verdict.mutable_speedup()->set_value(speedup);
    verdict.mutable_speedup()->set_low(speedup / 1.01);
    verdict.mutable_speedup()->set_high(speedup * 1.01);
    return verdict;
  }

  v1::Evaluation Get(const std::string& id) { return Must(store().evaluations.Get(id)); }
  static std::string SourceOf(const v1::Job& job) { return job.submission().files(0).content(); }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  const StateFolder state_{folder_.path()};
  const std::string connection_ =
      GetParam() == std::string("PostgreSQL") ? NewPostgresDatabase() : "";
  std::string problem_ = "vector_add";
  ServiceOptions options_;
  std::unique_ptr<Service> service_;
};

#define ON_BOTH_DATABASES(suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("SQLite", "PostgreSQL"), \
                           [](const auto& info) { return info.param; })

}  // namespace kernseal

// A service without gRPC, on each kind of database, with a test as its submitters and its workers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "server/service.h"
#include "tests/support/postgres.h"
#include "tests/support/rig.h"

namespace kernseal {

// Each test gets a Service with a new store and a new key, and no workers. The parameter names the
// database: instantiate a suite with ON_BOTH_DATABASES.
//
// Nothing maintains the service, so no lease expires unless the test says so. A helper that returns
// no status throws if it fails.
class ServiceTest : public testing::TestWithParam<const char*> {
 protected:
  ServiceTest() { Restart(); }

  // The server

  // Another service on the same store, with the present `options_`.
  std::unique_ptr<Service> NewServer() const {
    static const Catalogue* const catalogue = new Catalogue(LoadShippedProblems());

    std::unique_ptr<Store> opened = Must(Store::Open(connection_, state_));
    Keyring keyring = Must(Keyring::Load(state_));
    return std::make_unique<Service>(std::move(opened), *catalogue, std::move(keyring),
                                     /*worker_token=*/"own", options_);
  }

  // Only the store and the key survive this.
  void Restart() {
    service_.reset();
    service_ = NewServer();
  }

  Store& store() const { return *service_->store; }
  std::vector<PublicKey> keys() const { return {service_->keys.signing.public_key()}; }

  // Submitters

  // Only the name "admin" is an admin's.
  static Call As(const std::string& name) {
    const char* role = name == "admin" ? kAdminRole : kSubmitterRole;
    return {.caller = {name, role}};
  }

  // Submits to `problem_`, and gives the evaluation's id.
  absl::StatusOr<std::string> TrySubmit(const std::string& source, const std::string& submitter,
                                        int cards = 0, const std::string& request_id = "") {
    v1::SubmitRequest request;
    request.set_request_id(request_id);

    v1::Submission& submission = *request.mutable_submission();
    submission = SubmissionOf(source);
    submission.set_problem(problem_);
    submission.set_cards(cards);

    ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                     service_->coordinator.Submit(As(submitter), request));
    return response.evaluation().id();
  }

  std::string Submit(const std::string& source = "source", const std::string& submitter = "one",
                     int cards = 0) {
    return Must(TrySubmit(source, submitter, cards));
  }

  v1::Evaluation Get(const std::string& id) { return Must(store().evaluations.Get(id)); }

  // Workers

  static v1::Device DeviceOf(const std::string& uuid, const std::string& model = "Model A") {
    v1::Device device;
    device.set_name(model);
    device.set_uuid(uuid);
    device.set_software("CUDA 13.0");
    return device;
  }

  void Register(const std::string& worker, const v1::Device& device) {
    // 3 TB/s, in bytes for each microsecond.
    constexpr double kBytesRate = 3e6;

    v1::RegisterRequest request;
    request.set_worker(worker);
    request.set_bytes_rate(kBytesRate);
    *request.mutable_device() = device;
    Must(service_->dispatcher.Register({}, request));
  }

  // Does not wait for a job, and does not say that it has begun.
  std::optional<v1::Job> TryLease(const std::string& worker = "worker") {
    const absl::Time now = absl::Now();
    return Must(store().jobs.Lease(worker, now, now + options_.lease_time));
  }

  // There must be a job. As a worker does, this says at once that it has begun.
  v1::Job Lease(const std::string& worker = "worker") {
    v1::Job job = TryLease(worker).value();

    const absl::Time now = absl::Now();
    Must(store().jobs.Renew(job.lease(), "compiling", now, now + options_.lease_time));
    return job;
  }

  static std::string SourceOf(const v1::Job& job) { return job.submission().files(0).content(); }

  // Its feedback is "private". If it is SCORED, its interval reaches 1% either side of `speedup`.
  static v1::Verdict Measurement(v1::Outcome outcome, double speedup = 1) {
    constexpr double kIntervalRatio = 1.01;

    v1::Verdict verdict;
    verdict.set_outcome(outcome);
    verdict.mutable_feedback()->set_message("private");
    if (outcome != v1::SCORED) return verdict;

    verdict.mutable_speedup()->set_value(speedup);
    verdict.mutable_speedup()->set_low(speedup / kIntervalRatio);
    verdict.mutable_speedup()->set_high(speedup * kIntervalRatio);
    return verdict;
  }

  // `seconds` is how long the job held the device.
  absl::Status Finish(const v1::Job& job, const v1::Verdict& measurement, double seconds = 1) {
    v1::FinishRequest request;
    request.set_lease(job.lease());
    *request.mutable_measurement() = measurement;
    request.set_device_seconds(seconds);
    return service_->dispatcher.Finish({}, request).status();
  }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  const StateFolder state_{folder_.path()};
  // Empty for SQLite.
  const std::string connection_ = NewConnection();

  std::string problem_ = "vector_add";
  // A change takes effect at the next Restart.
  ServiceOptions options_;
  std::unique_ptr<Service> service_;

 private:
  static Catalogue LoadShippedProblems() {
    const fs::path folder = Installation::OfThisProgram().Data("kernels");
    return Must(Catalogue::Load({folder}));
  }

  static std::string NewConnection() {
    const std::string database = GetParam();
    return database == "PostgreSQL" ? NewPostgresDatabase() : "";
  }
};

#define ON_BOTH_DATABASES(suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("SQLite", "PostgreSQL"), \
                           [](const auto& info) { return info.param; })

}  // namespace kernseal

// The queue, the store and the signature, without gRPC.

#include "server/coordinator.h"

#include "absl/time/clock.h"
#include "attest/receipt.h"
#include "server/sqlite.h"
#include "server/sqlite_store.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

class Coordinating : public testing::Test {
 protected:
  Coordinating() { Restart(); }

  void Restart() {
    coordinator_.reset();
    coordinator_.emplace(Must(OpenSqliteStore(StorePath())),
                         Must(Catalogue::Load({Installation::OfThisProgram().Data("kernels")})),
                         Must(SigningKey::LoadOrCreate(folder_.path() / "key.pem")), false);
  }
  std::string StorePath() const { return folder_.path() / "store"; }

  std::string Submit(const std::string& source = "source") {
    v1::Submission submission = SubmissionOf(source);
    submission.set_problem("vector_add");
    return Must(coordinator_->Submit(submission, "")).id();
  }

  v1::Job Lease(const std::string& worker = "worker") {
    v1::LeaseRequest request;
    request.set_worker(worker);
    return Must(coordinator_->Lease(request, [] { return true; })).job();
  }

  absl::Status Finish(const v1::Job& job, v1::Outcome outcome) {
    v1::FinishRequest request;
    request.set_lease(job.lease());
    request.mutable_measurement()->set_outcome(outcome);
    request.mutable_measurement()->set_nonce("the worker's own");
    request.mutable_measurement()->mutable_feedback()->set_message("private");
    return coordinator_->Finish(request);
  }

  v1::Evaluation Get(const std::string& id) { return Must(coordinator_->store().Get(id)); }

  const TemporaryFolder folder_ = Must(TemporaryFolder::Create());
  std::optional<Coordinator> coordinator_;
};

TEST_F(Coordinating, SignsWhatAWorkerMeasuredInOrderOfArrival) {
  const std::string first = Submit("first");
  Submit("second");
  const v1::Job job = Lease();
  EXPECT_EQ(job.submission().files(0).content(), "first");
  Must(Finish(job, v1::WRONG_ANSWER));
  Restart();
  const v1::Evaluation evaluation = Get(first);
  EXPECT_EQ(evaluation.verdict().feedback().message(), "private");
  const Receipt receipt = Must(VerifyReceipt(coordinator_->public_key(), evaluation.receipt()));
  EXPECT_EQ(receipt.verdict.outcome(), v1::WRONG_ANSWER);
  EXPECT_EQ(receipt.verdict.evaluation_id(), first);
  EXPECT_EQ(receipt.verdict.nonce(), "");
  EXPECT_FALSE(receipt.verdict.has_feedback());
  EXPECT_EQ(receipt.subjects[0].sha256, Sha256Hex("first"));
}

TEST_F(Coordinating, EveryChangedByteOfAReceiptFails) {
  const std::string id = Submit();
  Must(Finish(Lease(), v1::SCORED));
  const std::string receipt = Get(id).receipt();
  for (size_t at = 0; at < receipt.size(); ++at) {
    std::string changed = receipt;
    changed[at] ^= 1;
    ASSERT_FALSE(VerifyReceipt(coordinator_->public_key(), changed).ok()) << at;
  }
}

TEST_F(Coordinating, ALateWorkerCannotOverwriteAVerdict) {
  const std::string id = Submit();
  const v1::Job late = Lease("slow");
  Must(coordinator_->ExpireLeases(absl::Now()));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);
  Must(coordinator_->ExpireLeases(absl::Now() + absl::Minutes(1)));
  const v1::Job job = Lease();
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(late, v1::SCORED)));
  Must(Finish(job, v1::WRONG_ANSWER));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(job, v1::SCORED)));
  Must(coordinator_->store().Cancel(id));
  EXPECT_EQ(Get(id).outcome(), v1::WRONG_ANSWER);
}

TEST_F(Coordinating, AJobThatLosesThreeWorkersEndsWithoutJudgement) {
  const std::string id = Submit();
  Lease();
  Must(coordinator_->store().ReturnLeases());  // A stopping server uses up no attempt.
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
    Lease();
    Must(coordinator_->Forget("worker"));
  }
  EXPECT_EQ(Get(id).outcome(), v1::INTERNAL_ERROR);
  EXPECT_TRUE(VerifyReceipt(coordinator_->public_key(), Get(id).receipt()).ok());
}

TEST_F(Coordinating, AJobThatKillsWorkersTakesNoOtherWithIt) {
  Submit("deadly");
  const std::string innocent = Submit("innocent");
  Lease();
  Lease();
  v1::LeaseRequest more;
  more.set_worker("worker");
  for (int attempt = 1; attempt < 3; ++attempt) {
    Must(coordinator_->Forget("worker"));
    EXPECT_EQ(Lease().submission().files(0).content(), "deadly");
    EXPECT_TRUE(absl::IsCancelled(coordinator_->Lease(more, [] { return true; }).status()));
  }
  Must(coordinator_->Forget("worker"));
  Must(Finish(Lease(), v1::SCORED));
  EXPECT_EQ(Get(innocent).outcome(), v1::SCORED);
}

TEST_F(Coordinating, AMeasurementLeftByACrashIsSignedAfterTheRestart) {
  const std::string id = Submit();
  v1::Verdict measurement;
  measurement.set_outcome(v1::CHECKED);
  Must(coordinator_->store().Finish(Lease().lease(), measurement));
  Restart();
  Must(coordinator_->ExpireLeases(absl::InfiniteFuture()));
  EXPECT_EQ(Get(id).outcome(), v1::CHECKED);
}

TEST_F(Coordinating, AStoreFromANewerVersionIsRefused) {
  coordinator_.reset();
  Must(Must(Database::Open(StorePath())).Script("PRAGMA user_version = 99"));
  EXPECT_THAT(Message(OpenSqliteStore(StorePath()).status()), HasSubstr("needs a newer kernseal"));
}

}  // namespace
}  // namespace kernseal

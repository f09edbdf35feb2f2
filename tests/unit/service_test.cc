// The queue, the store and the signature, on SQLite and on PostgreSQL.

#include <future>
#include <set>

#include "base/limits.h"
#include "server/attest/receipt.h"
#include "tests/support/served.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Serving : public ServiceTest {
 protected:
  Serving() { Register("worker", DeviceOf("GPU-1")); }

  void Die() {
    Must(service_->dispatcher.Forget("worker", true));
    Register("worker", DeviceOf("GPU-1"));
  }
};
ON_BOTH_DATABASES(Serving);

TEST_P(Serving, SignsWhatAWorkerMeasuredInOrderOfArrival) {
  const std::string first = Submit(std::string("fi\0rst\xff", 7));
  Submit("second");
  const v1::Job job = Lease();
  EXPECT_EQ(SourceOf(job), std::string("fi\0rst\xff", 7));
  v1::Verdict measurement = Measurement(v1::WRONG_ANSWER);
  measurement.set_nonce("the worker's own");
  measurement.add_boards("a board");
  measurement.mutable_run()->set_final(true);
  Must(Finish(job, measurement));
  Restart();
  const v1::Evaluation evaluation = Get(first);
  EXPECT_EQ(evaluation.verdict().feedback().message(), "private");
  const Receipt receipt = Must(VerifyReceipt(keys(), evaluation.receipt()));
  EXPECT_EQ(receipt.verdict.outcome(), v1::WRONG_ANSWER);
  EXPECT_EQ(receipt.verdict.evaluation_id(), first);
  EXPECT_EQ(receipt.verdict.submitter(), "one");
  EXPECT_EQ(receipt.verdict.nonce(), "");
  EXPECT_FALSE(receipt.verdict.has_feedback() || receipt.verdict.has_run() ||
               !receipt.verdict.boards().empty());
  EXPECT_EQ(receipt.subjects[0].sha256, Sha256Hex(SourceOf(job)));
}

TEST_P(Serving, EveryChangedByteOfAReceiptFails) {
  const std::string id = Submit();
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  const std::string receipt = Get(id).receipt();
  for (size_t at = 0; at < receipt.size(); ++at) {
    std::string changed = receipt;
    changed[at] ^= 1;
    ASSERT_FALSE(VerifyReceipt(keys(), changed).ok()) << at;
  }
}

TEST_P(Serving, ALateWorkerCannotOverwriteAVerdict) {
  const std::string id = Submit();
  const v1::Job late = Lease();
  Must(store().jobs.Expire(absl::Now(), options_.lease_time));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);
  Must(store().jobs.Expire(absl::Now() + absl::Minutes(1), options_.lease_time));
  const v1::Job job = Lease();
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(late, Measurement(v1::SCORED))));
  Must(Finish(job, Measurement(v1::WRONG_ANSWER)));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(job, Measurement(v1::SCORED))));
  Must(store().evaluations.Cancel(id, absl::Now()));
  EXPECT_EQ(Get(id).outcome(), v1::WRONG_ANSWER);
}

TEST_P(Serving, ANewServerGivesWorkersTimeToRenew) {
  const std::string id = Submit();
  Lease();
  Restart();
  const absl::Time start = absl::Now() + absl::Hours(1);
  Must(service_->dispatcher.Maintain(start));
  Must(service_->dispatcher.Maintain(start + options_.lease_time / 2));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);
  Must(service_->dispatcher.Maintain(start + options_.lease_time));
  EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
}

TEST_P(Serving, LeasesThatAreLostOnTheirWayEndWithoutJudgement) {
  const std::string id = Submit();
  Lease();
  Must(store().jobs.Leave("worker", ""));  // A worker that stops uses up no attempt.
  Register("worker", DeviceOf("GPU-1"));
  for (int attempt = 0; attempt < limits::kJobLeases; ++attempt) {
    EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
    ASSERT_TRUE(TryLease());
    Die();
  }
  EXPECT_EQ(Get(id).outcome(), v1::INTERNAL_ERROR);
  EXPECT_TRUE(VerifyReceipt(keys(), Get(id).receipt()).ok());
}

TEST_P(Serving, AJobThatKillsWorkersIsRejectedAndTakesNoOtherWithIt) {
  const std::string deadly = Submit("deadly");
  const std::string innocent = Submit("innocent");
  Lease();
  Lease();
  for (int strikes = 0; strikes < limits::kJobStrikes; ++strikes) {
    Die();
    EXPECT_EQ(SourceOf(Lease()), "deadly");
    EXPECT_FALSE(TryLease());
  }
  Die();
  EXPECT_EQ(Get(deadly).outcome(), v1::RUNTIME_ERROR);
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  EXPECT_EQ(Get(innocent).outcome(), v1::SCORED);
}

TEST_P(Serving, AGpuThatFailsItsSelfTestLeavesService) {
  const std::string id = Submit();
  Lease();
  Must(store().jobs.Leave("worker", "broken"));
  EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
  EXPECT_TRUE(absl::IsNotFound(store().jobs.Lease("worker", absl::Now(), absl::Now()).status()));
  const auto metrics = [&] { return service_->metrics.Render(store(), absl::Now()); };
  EXPECT_THAT(metrics(), HasSubstr("uuid=\"GPU-1\"} 0"));
  Register("successor", DeviceOf("GPU-1"));
  EXPECT_THAT(metrics(), HasSubstr("uuid=\"GPU-1\"} 1"));
}

TEST_P(Serving, AMeasurementLeftByACrashIsSignedAfterTheRestart) {
  const std::string id = Submit();
  Must(store().jobs.Finish(Lease().lease(), Measurement(v1::CHECKED), absl::Seconds(1),
                           absl::Now()));
  Restart();
  Must(service_->dispatcher.Maintain(absl::Now()));
  EXPECT_EQ(Get(id).outcome(), v1::CHECKED);
}

TEST_P(Serving, GpuTimeIsSharedAndNotJobs) {
  for (int i = 0; i < 30; ++i) {
    Submit("slow", "one");
    Submit("quick", "two");
  }
  std::map<std::string, int> served;
  for (int i = 0; i < 22; ++i) {
    const v1::Job job = Lease();
    ++served[SourceOf(job)];
    Must(Finish(job, Measurement(v1::CHECKED), SourceOf(job) == "slow" ? 10 : 1));
  }
  EXPECT_EQ(served["slow"], 2);
  // A newcomer waits for at most one job of each, and has saved nothing up.
  for (int i = 0; i < 10; ++i) Submit("new", "three");
  served.clear();
  for (int i = 0; i < 5; ++i) {
    const v1::Job job = Lease();
    ++served[SourceOf(job)];
    Must(Finish(job, Measurement(v1::CHECKED), SourceOf(job) == "slow" ? 10 : 1));
  }
  EXPECT_EQ(served["new"], 2);
}

TEST_P(Serving, OldUseAndAStuckJobHoldNobodyUp) {
  Register("gone", DeviceOf("GPU-2", "Model B"));
  Order stuck{.model = "Model B"};
  stuck.known.set_submitter("stuck");
  Must(store().evaluations.Submit(stuck, absl::Now()));
  Submit("long ago", "one");
  Must(Finish(Lease(), Measurement(v1::CHECKED), 3600));
  for (int i = 0; i < 5; ++i) Submit("batch", "two");
  const v1::Job running = Lease();
  Submit("single", "one");
  Must(Finish(running, Measurement(v1::CHECKED)));
  EXPECT_EQ(SourceOf(Lease()), "single");
}

TEST_P(Serving, AJobThatOnlyCompilesIsChargedToo) {
  for (const char* submitter : {"one", "one", "two", "two"}) Submit(submitter, submitter);
  Must(store().jobs.Finish(Lease().lease(), Measurement(v1::COMPILE_ERROR), absl::ZeroDuration(),
                           absl::Now() + absl::Minutes(5)));
  Must(Finish(Lease(), Measurement(v1::CHECKED), 60));
  EXPECT_EQ(SourceOf(Lease()), "two");
}

TEST_P(Serving, AWorkerThatLivesOnIsNoStrike) {
  const std::string id = Submit();
  absl::Time now = absl::Now();
  for (int attempt = 0; attempt <= limits::kJobStrikes; ++attempt, now += 2 * options_.lease_time) {
    const v1::Job job = Must(store().jobs.Lease("worker", now, now + options_.lease_time)).value();
    Must(store().jobs.Renew(job.lease(), "compiling", now, now + options_.lease_time));
    EXPECT_FALSE(Must(store().jobs.Lease("worker", now + options_.lease_time, now)));
    Must(store().jobs.Expire(now + 1.1 * options_.lease_time, options_.lease_time));
  }
  EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
}

TEST_P(Serving, LimitsRefuseJustBeyondThemselves) {
  options_.limits = {.pending = 3, .pending_each = 2};
  Restart();
  const std::string first = Must(TrySubmit("a", "one", 0, "request"));
  Submit("b", "one");
  EXPECT_THAT(Message(TrySubmit("c", "one").status()), HasSubstr("you have 2 evaluations waiting"));
  Submit("d", "two");
  EXPECT_THAT(Message(TrySubmit("e", "three").status()), HasSubstr("the queue is full"));
  EXPECT_EQ(Must(TrySubmit("a", "one", 0, "request")), first);
  Must(store().evaluations.Cancel(first, absl::Now()));
  EXPECT_TRUE(TrySubmit("c", "one").ok());

  Order order{.limits = {.rate = 2}};
  order.known.set_submitter("hasty");
  const absl::Time now = absl::Now();
  for (int i = 0; i < 11; ++i) Must(store().evaluations.Submit(order, now));
  EXPECT_TRUE(absl::IsResourceExhausted(store().evaluations.Submit(order, now).status()));
  EXPECT_TRUE(store().evaluations.Submit(order, now + absl::Milliseconds(500)).ok());
}

TEST_P(Serving, SeveralCardsAreDifferentCardsOfOneModel) {
  Register("twin", DeviceOf("GPU-1"));
  Register("foreign", DeviceOf("GPU-9", "Model B"));
  EXPECT_THAT(Message(TrySubmit("source", "one", 2).status()),
              HasSubstr("1 x Model A, 1 x Model B"));
  Register("second", DeviceOf("GPU-2"));
  const std::string id = Submit("source", "one", 2);
  Must(Finish(Lease(), Measurement(v1::SCORED, 1)));
  EXPECT_FALSE(TryLease("twin") || TryLease("worker") || TryLease("foreign"));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);
  Must(Finish(Lease("second"), Measurement(v1::SCORED, 4)));
  const v1::Verdict verdict = Must(VerifyReceipt(keys(), Get(id).receipt())).verdict;
  EXPECT_NEAR(verdict.speedup().low(), 2 / 1.01, 1e-9);
  EXPECT_EQ(verdict.comparison(), v1::FASTER);
  EXPECT_EQ(verdict.cards(1).speedup().value(), 4);
  EXPECT_FALSE(verdict.cards(1).has_feedback());

  const std::string wrong = Submit("source", "one", 2);
  Must(Finish(Lease(), Measurement(v1::INCONCLUSIVE)));
  Must(Finish(Lease("second"), Measurement(v1::WRONG_ANSWER)));
  EXPECT_EQ(Get(wrong).outcome(), v1::WRONG_ANSWER);
}

TEST_P(Serving, RacingCallersNeitherLoseNorRepeatWork) {
  constexpr int kRacers = 6;
  constexpr int kRequests = 20;
  std::vector<std::future<std::vector<std::string>>> racers;
  for (int racer = 0; racer < kRacers; ++racer) {
    racers.push_back(std::async(std::launch::async, [this, name = absl::StrCat("racer ", racer)] {
      Register(name, DeviceOf(name));
      std::vector<std::string> leased;
      for (int i = 0; i < kRequests; ++i) {
        Must(TrySubmit(absl::StrCat(i), "one", 0, absl::StrCat("request ", i)));
        while (const std::optional<v1::Job> job = TryLease(name)) {
          leased.push_back(SourceOf(*job));
          Must(Finish(*job, Measurement(v1::CHECKED)));
        }
      }
      return leased;
    }));
  }
  std::vector<std::string> all;
  for (auto& racer : racers) std::ranges::copy(racer.get(), std::back_inserter(all));
  EXPECT_EQ(all.size(), kRequests);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), kRequests);
  EXPECT_EQ(Must(store().database->Read("SELECT pending FROM submitters"))[0][0].integer, 0);
}

TEST_P(Serving, ListsArePagedAndPrivate) {
  const std::vector<std::string> ids = {Submit("a", "one"), Submit("b", "two"), Submit("c", "one"),
                                        Submit("d", "one")};
  const auto list = [&](const std::string& caller, const std::string& problem) {
    v1::ListEvaluationsRequest request;
    request.set_page_size(2);
    request.set_problem(problem);
    std::vector<std::string> listed;
    do {
      const auto page = Must(service_->coordinator.ListEvaluations(As(caller), request));
      for (const v1::Evaluation& evaluation : page.evaluations()) listed.push_back(evaluation.id());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return listed;
  };
  EXPECT_THAT(list("one", "vector_add"), ElementsAre(ids[3], ids[2], ids[0]));
  EXPECT_THAT(list("admin", ""), ElementsAre(ids[3], ids[2], ids[1], ids[0]));
  EXPECT_THAT(list("one", "' OR 1 = 1 --"), ElementsAre());
  EXPECT_TRUE(absl::IsInvalidArgument(store().evaluations.Get(std::string(1, '\0')).status()));
}

TEST_P(Serving, AnOlderStoreIsMigratedWholeAndANewerOneRefused) {
  const std::string id = Submit();
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  const std::string waiting = Submit("waiting");
  const v1::Evaluation before = Get(id);
  const auto change = [&](const char* sql) {
    Must(store().database->Change(Durability::kSynced,
                                  [&](Session& session) { return session.Script(sql); }));
  };
  change(
      "DROP TABLE attempts; DROP TABLE board_events; DROP TABLE board_problems; DROP TABLE boards; "
      "DELETE FROM "
      "schema_versions WHERE version > 1");
  Restart();
  EXPECT_EQ(Get(id).SerializeAsString(), before.SerializeAsString());
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  EXPECT_EQ(Get(waiting).outcome(), v1::SCORED);
  EXPECT_TRUE(Must(store().boards.List("", 1)).empty());

  change("INSERT INTO schema_versions VALUES (99)");
  EXPECT_THAT(Message(Store::Open(connection_, state_).status()),
              HasSubstr("needs a newer kernseal"));
}

TEST(Postgres, AChangeWakesAnotherServer) {
  const std::string connection = NewPostgresDatabase();
  const auto sender = Must(OpenPostgres(connection));
  const auto receiver = Must(OpenPostgres(connection));
  const uint64_t seen = receiver->signals().Version("topic");
  bool woken = false;
  // The receiver may not be listening yet.
  for (int tries = 0; tries < 600 && !woken; ++tries) {
    Must(sender->Change(Durability::kLazy, [](Session& session) {
      session.Announce("topic");
      return absl::OkStatus();
    }));
    woken = receiver->signals().Await("topic", seen, absl::Milliseconds(100));
  }
  EXPECT_TRUE(woken);
}

TEST(Postgres, NoErrorQuotesAPassword) {
  for (const char* connection :
       {"postgresql://user:s3cret@[broken", "password=s3cret host=/nonexistent"}) {
    const absl::Status status = OpenPostgres(connection).status();
    EXPECT_FALSE(status.ok());
    EXPECT_THAT(Message(status), testing::Not(HasSubstr("s3cret")));
  }
}

}  // namespace
}  // namespace kernseal

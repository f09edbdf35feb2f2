// The queue, on SQLite and on PostgreSQL: leases, lost workers, fair shares and limits.

#include <future>
#include <map>
#include <set>

#include "base/limits.h"
#include "server/attest/receipt.h"
#include "tests/support/served.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

class Queueing : public ServiceTest {
 protected:
  Queueing() { Register("worker", DeviceOf("GPU-1")); }

  // The worker dies, and another takes its name.
  void KillWorker() {
    Must(service_->dispatcher.Forget("worker", /*died=*/true));
    Register("worker", DeviceOf("GPU-1"));
  }

  // Does that many jobs, and counts them by their source. The source "slow" holds the device ten
  // times as long as any other.
  std::map<std::string, int> DoJobs(int count) {
    std::map<std::string, int> done;
    for (int i = 0; i < count; ++i) {
      const v1::Job job = Lease();
      const std::string source = SourceOf(job);
      ++done[source];

      const double device_seconds = source == "slow" ? 10 : 1;
      Must(Finish(job, Measurement(v1::CHECKED), device_seconds));
    }
    return done;
  }

  // As both a submitter and a worker, makes requests that other racers make too, and does whatever
  // jobs it can get. Gives their sources.
  std::vector<std::string> Race(const std::string& worker, int requests) {
    Register(worker, DeviceOf(worker));

    std::vector<std::string> leased;
    for (int i = 0; i < requests; ++i) {
      const std::string source = absl::StrCat(i);
      const std::string request_id = absl::StrCat("request ", i);
      Must(TrySubmit(source, "one", /*cards=*/0, request_id));

      while (true) {
        const std::optional<v1::Job> job = TryLease(worker);
        if (!job) break;
        leased.push_back(SourceOf(*job));
        Must(Finish(*job, Measurement(v1::CHECKED)));
      }
    }
    return leased;
  }
};
ON_BOTH_DATABASES(Queueing);

// Leases and lost workers

TEST_P(Queueing, ALateWorkerCannotOverwriteAVerdict) {
  const std::string id = Submit();
  const v1::Job late = Lease();

  Must(store().jobs.Expire(absl::Now(), options_.lease_time));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);

  // The lease ends, and the job is leased again.
  Must(store().jobs.Expire(absl::Now() + absl::Minutes(1), options_.lease_time));
  const v1::Job job = Lease();
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(late, Measurement(v1::SCORED))));

  // Nor does a second measurement or a cancellation change the verdict.
  Must(Finish(job, Measurement(v1::WRONG_ANSWER)));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(job, Measurement(v1::SCORED))));
  Must(store().evaluations.Cancel(id, absl::Now()));
  EXPECT_EQ(Get(id).outcome(), v1::WRONG_ANSWER);
}

TEST_P(Queueing, ANewServerGivesWorkersTimeToRenew) {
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

TEST_P(Queueing, LeasesThatAreLostOnTheirWayEndWithoutJudgement) {
  const std::string id = Submit();

  // A worker that stops uses up none of the job's leases.
  Lease();
  Must(store().jobs.Leave("worker", /*failure=*/""));
  Register("worker", DeviceOf("GPU-1"));

  for (int leases = 0; leases < limits::kJobLeases; ++leases) {
    EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
    ASSERT_TRUE(TryLease());
    KillWorker();
  }

  EXPECT_EQ(Get(id).outcome(), v1::INTERNAL_ERROR);
  EXPECT_TRUE(VerifyReceipt(keys(), Get(id).receipt()).ok());
}

TEST_P(Queueing, AJobThatKillsWorkersIsRejectedAndTakesNoOtherWithIt) {
  const std::string deadly = Submit("deadly");
  const std::string innocent = Submit("innocent");
  Lease();
  Lease();

  // After the first death, the job has each worker to itself.
  for (int strikes = 0; strikes < limits::kJobStrikes; ++strikes) {
    KillWorker();
    EXPECT_EQ(SourceOf(Lease()), "deadly");
    EXPECT_FALSE(TryLease());
  }
  KillWorker();
  EXPECT_EQ(Get(deadly).outcome(), v1::RUNTIME_ERROR);

  Must(Finish(Lease(), Measurement(v1::SCORED)));
  EXPECT_EQ(Get(innocent).outcome(), v1::SCORED);
}

TEST_P(Queueing, AWorkerThatLivesOnIsNoStrike) {
  const std::string id = Submit();
  const absl::Duration lease_time = options_.lease_time;
  Jobs& jobs = store().jobs;

  absl::Time now = absl::Now();
  for (int leases = 0; leases <= limits::kJobStrikes; ++leases) {
    const absl::Time lease_end = now + lease_time;
    const v1::Job job = Must(jobs.Lease("worker", now, lease_end)).value();
    Must(jobs.Renew(job.lease(), "compiling", now, lease_end));

    // The worker renews no more, but shows that it lives by asking for another job.
    EXPECT_FALSE(Must(jobs.Lease("worker", lease_end, now)));
    Must(jobs.Expire(now + 1.1 * lease_time, lease_time));
    now += 2 * lease_time;
  }

  EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
}

TEST_P(Queueing, AGpuThatFailsItsSelfTestLeavesService) {
  const auto metrics = [&] { return service_->metrics.Render(store(), absl::Now()); };
  const std::string id = Submit();
  Lease();

  Must(store().jobs.Leave("worker", /*failure=*/"broken"));
  EXPECT_EQ(Get(id).state(), v1::STATE_QUEUED);
  const absl::Status leased = store().jobs.Lease("worker", absl::Now(), absl::Now()).status();
  EXPECT_TRUE(absl::IsNotFound(leased));
  EXPECT_THAT(metrics(), HasSubstr("uuid=\"GPU-1\"} 0"));

  Register("successor", DeviceOf("GPU-1"));
  EXPECT_THAT(metrics(), HasSubstr("uuid=\"GPU-1\"} 1"));
}

TEST_P(Queueing, RacingCallersNeitherLoseNorRepeatWork) {
  constexpr int kRacers = 6;
  constexpr int kRequests = 20;

  std::vector<std::future<std::vector<std::string>>> racers;
  for (int racer = 0; racer < kRacers; ++racer) {
    const std::string worker = absl::StrCat("racer ", racer);
    const auto race = [this, worker] { return Race(worker, kRequests); };
    racers.push_back(std::async(std::launch::async, race));
  }

  std::vector<std::string> leased;
  for (auto& racer : racers) {
    const std::vector<std::string> sources = racer.get();
    leased.insert(leased.end(), sources.begin(), sources.end());
  }

  const std::set<std::string> distinct(leased.begin(), leased.end());
  EXPECT_EQ(leased.size(), kRequests);
  EXPECT_EQ(distinct.size(), kRequests);

  const Rows pending = Must(store().database->Read("SELECT pending FROM submitters"));
  EXPECT_EQ(pending[0][0].integer, 0);
}

// Fair shares and limits

TEST_P(Queueing, GpuTimeIsSharedAndNotJobs) {
  for (int i = 0; i < 30; ++i) {
    Submit("slow", "one");
    Submit("quick", "two");
  }

  // Two slow jobs take as long as twenty quick ones.
  std::map<std::string, int> done = DoJobs(22);
  EXPECT_EQ(done["slow"], 2);

  // A newcomer waits for at most one job of each, and has saved nothing up.
  for (int i = 0; i < 10; ++i) Submit("new", "three");
  done = DoJobs(5);
  EXPECT_EQ(done["new"], 2);
}

TEST_P(Queueing, OldUseAndAStuckJobHoldNobodyUp) {
  // A job for a model whose only worker never asks for one.
  Register("gone", DeviceOf("GPU-2", "Model B"));
  Order stuck{.model = "Model B"};
  stuck.known.set_submitter("stuck");
  Must(store().evaluations.Submit(stuck, absl::Now()));

  Submit("long ago", "one");
  Must(Finish(Lease(), Measurement(v1::CHECKED), /*seconds=*/3600));

  for (int i = 0; i < 5; ++i) Submit("batch", "two");
  const v1::Job running = Lease();
  Submit("single", "one");
  Must(Finish(running, Measurement(v1::CHECKED)));

  EXPECT_EQ(SourceOf(Lease()), "single");
}

TEST_P(Queueing, AJobThatOnlyCompilesIsChargedToo) {
  for (const char* submitter : {"one", "one", "two", "two"}) {
    Submit(/*source=*/submitter, submitter);
  }

  // The first submitter's job compiles for five minutes, and the second's has the GPU for one.
  const v1::Job compiling = Lease();
  const absl::Duration device_time = absl::ZeroDuration();
  const absl::Time end = absl::Now() + absl::Minutes(5);
  Must(store().jobs.Finish(compiling.lease(), Measurement(v1::COMPILE_ERROR), device_time, end));
  Must(Finish(Lease(), Measurement(v1::CHECKED), /*seconds=*/60));

  EXPECT_EQ(SourceOf(Lease()), "two");
}

TEST_P(Queueing, LimitsRefuseJustBeyondThemselves) {
  options_.limits = {.pending = 3, .pending_each = 2};
  Restart();

  const std::string first = Must(TrySubmit("a", "one", /*cards=*/0, "request"));
  Submit("b", "one");
  const absl::Status beyond_own_limit = TrySubmit("c", "one").status();
  EXPECT_THAT(Message(beyond_own_limit), HasSubstr("you have 2 evaluations waiting"));

  Submit("d", "two");
  const absl::Status beyond_queue_limit = TrySubmit("e", "three").status();
  EXPECT_THAT(Message(beyond_queue_limit), HasSubstr("the queue is full"));

  // A repeated request takes no room, and a cancellation makes some.
  EXPECT_EQ(Must(TrySubmit("a", "one", /*cards=*/0, "request")), first);
  Must(store().evaluations.Cancel(first, absl::Now()));
  EXPECT_TRUE(TrySubmit("c", "one").ok());

  // At two a second, one submission and five seconds' worth more may come at once.
  constexpr int kAtOnce = 11;
  Order order{.limits = {.rate = 2}};
  order.known.set_submitter("hasty");
  Evaluations& evaluations = store().evaluations;

  const absl::Time now = absl::Now();
  for (int i = 0; i < kAtOnce; ++i) Must(evaluations.Submit(order, now));
  EXPECT_TRUE(absl::IsResourceExhausted(evaluations.Submit(order, now).status()));
  EXPECT_TRUE(evaluations.Submit(order, now + absl::Milliseconds(500)).ok());
}

}  // namespace
}  // namespace kernseal

// The signature and the store, on SQLite and on PostgreSQL.

#include "base/crypto.h"
#include "server/attest/receipt.h"
#include "tests/support/served.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Serving : public ServiceTest {
 protected:
  Serving() { Register("worker", DeviceOf("GPU-1")); }

  // The ids of all the evaluations that the caller is shown, read in pages of two.
  std::vector<std::string> ListIds(const std::string& caller, const std::string& problem) {
    v1::ListEvaluationsRequest request;
    request.set_page_size(2);
    request.set_problem(problem);

    std::vector<std::string> ids;
    do {
      const auto page = Must(service_->coordinator.ListEvaluations(As(caller), request));
      for (const v1::Evaluation& evaluation : page.evaluations()) ids.push_back(evaluation.id());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return ids;
  }

  void RunSql(const std::string& sql) {
    const auto run = [&](Session& session) { return session.Script(sql); };
    Must(store().database->Change(Durability::kSynced, run));
  }
};
ON_BOTH_DATABASES(Serving);

TEST_P(Serving, SignsWhatAWorkerMeasuredInOrderOfArrival) {
  const std::string binary_source("fi\0rst\xff", 7);
  const std::string first = Submit(binary_source);
  Submit("second");

  const v1::Job job = Lease();
  EXPECT_EQ(SourceOf(job), binary_source);

  // The worker also sets fields that only the server may.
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
  EXPECT_EQ(receipt.subjects[0].sha256, Sha256Hex(SourceOf(job)));

  EXPECT_EQ(receipt.verdict.nonce(), "");
  EXPECT_FALSE(receipt.verdict.has_feedback());
  EXPECT_FALSE(receipt.verdict.has_run());
  EXPECT_TRUE(receipt.verdict.boards().empty());
}

TEST_P(Serving, EveryChangedByteOfAReceiptFails) {
  const std::string id = Submit();
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  const std::string receipt = Get(id).receipt();

  // Under another name, the key's id is an unknown field beside a signature that needs none.
  constexpr absl::string_view kOptional = "keyid";
  const size_t optional_start = receipt.find(absl::StrCat("\"", kOptional, "\"")) + 1;

  for (size_t at = 0; at < receipt.size(); ++at) {
    if (at >= optional_start && at < optional_start + kOptional.size()) continue;

    std::string changed = receipt;
    changed[at] ^= 1;
    ASSERT_FALSE(VerifyReceipt(keys(), changed).ok()) << at;
  }
}

TEST_P(Serving, AMeasurementLeftByACrashIsSignedAfterTheRestart) {
  // Straight to the store, so that the dispatcher does not sign it.
  const std::string id = Submit();
  const v1::Job job = Lease();
  Must(store().jobs.Finish(job.lease(), Measurement(v1::CHECKED), absl::Seconds(1), absl::Now()));

  Restart();
  Must(service_->dispatcher.Maintain(absl::Now()));

  EXPECT_EQ(Get(id).outcome(), v1::CHECKED);
}

TEST_P(Serving, SeveralCardsAreDifferentCardsOfOneModel) {
  constexpr int kTwoCards = 2;

  // Neither another worker on the same card nor a card of another model will do.
  Register("twin", DeviceOf("GPU-1"));
  Register("foreign", DeviceOf("GPU-9", "Model B"));
  const absl::Status too_few = TrySubmit("source", "one", kTwoCards).status();
  EXPECT_THAT(Message(too_few), HasSubstr("1 x Model A, 1 x Model B"));

  Register("second", DeviceOf("GPU-2"));
  const std::string id = Submit("source", "one", kTwoCards);
  Must(Finish(Lease(), Measurement(v1::SCORED, /*speedup=*/1)));
  EXPECT_FALSE(TryLease("twin"));
  EXPECT_FALSE(TryLease("worker"));
  EXPECT_FALSE(TryLease("foreign"));
  EXPECT_EQ(Get(id).state(), v1::STATE_RUNNING);

  // The geometric mean of 1 and 4 is 2.
  Must(Finish(Lease("second"), Measurement(v1::SCORED, /*speedup=*/4)));
  const v1::Verdict verdict = Must(VerifyReceipt(keys(), Get(id).receipt())).verdict;
  EXPECT_NEAR(verdict.speedup().low(), 2 / 1.01, 1e-9);
  EXPECT_EQ(verdict.comparison(), v1::FASTER);
  EXPECT_EQ(verdict.cards(1).speedup().value(), 4);
  EXPECT_FALSE(verdict.cards(1).has_feedback());

  // One card's rejection comes before another's lack of a judgement.
  const std::string wrong = Submit("source", "one", kTwoCards);
  Must(Finish(Lease(), Measurement(v1::INCONCLUSIVE)));
  Must(Finish(Lease("second"), Measurement(v1::WRONG_ANSWER)));
  EXPECT_EQ(Get(wrong).outcome(), v1::WRONG_ANSWER);
}

TEST_P(Serving, ListsArePagedAndPrivate) {
  const std::string first = Submit("a", "one");
  const std::string of_another = Submit("b", "two");
  const std::string second = Submit("c", "one");
  const std::string third = Submit("d", "one");

  EXPECT_THAT(ListIds("one", "vector_add"), ElementsAre(third, second, first));
  EXPECT_THAT(ListIds("admin", ""), ElementsAre(third, second, of_another, first));
  EXPECT_THAT(ListIds("one", "' OR 1 = 1 --"), ElementsAre());

  const std::string nul_id(1, '\0');
  EXPECT_TRUE(absl::IsInvalidArgument(store().evaluations.Get(nul_id).status()));
}

TEST_P(Serving, AnOlderStoreIsMigratedWholeAndANewerOneRefused) {
  const std::string done = Submit();
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  const std::string waiting = Submit("waiting");
  const v1::Evaluation before = Get(done);

  // Back to the first version, which had no boards and did not route jobs.
  RunSql(
      "DROP TABLE board_grants; "
      "DROP INDEX unpruned_evaluations; "
      "DROP TABLE probes; "
      "ALTER TABLE evaluations DROP COLUMN pruned; "
      "ALTER TABLE evaluations DROP COLUMN kept_bytes; "
      "ALTER TABLE submitters DROP COLUMN kept_bytes; "
      "DROP TABLE attempts; "
      "DROP TABLE board_events; "
      "DROP TABLE board_problems; "
      "DROP TABLE boards; "
      "DROP TABLE brought_problems; "
      "ALTER TABLE tokens DROP COLUMN may_bring_problems; "
      "ALTER TABLE jobs DROP COLUMN needed_features; "
      "ALTER TABLE jobs DROP COLUMN needed_bytes; "
      "ALTER TABLE workers DROP COLUMN features; "
      "ALTER TABLE workers DROP COLUMN memory_bytes; "
      "DELETE FROM schema_versions WHERE version > 1");
  Restart();

  EXPECT_EQ(Get(done).SerializeAsString(), before.SerializeAsString());
  Must(Finish(Lease(), Measurement(v1::SCORED)));
  EXPECT_EQ(Get(waiting).outcome(), v1::SCORED);
  EXPECT_TRUE(Must(store().boards.List("", 1)).empty());

  RunSql("INSERT INTO schema_versions VALUES (99)");
  const absl::Status too_new = Store::Open(connection_, state_).status();
  EXPECT_THAT(Message(too_new), HasSubstr("needs a newer kernseal"));
}

TEST(Postgres, AChangeWakesAnotherServer) {
  constexpr int kTries = 600;
  constexpr absl::Duration kWaitTime = absl::Milliseconds(100);

  const std::string connection = NewPostgresDatabase();
  const auto sender = Must(OpenPostgres(connection));
  const auto receiver = Must(OpenPostgres(connection));
  const uint64_t seen = receiver->signals().Version("topic");
  const auto announce = [](Session& session) {
    session.Announce("topic");
    return absl::OkStatus();
  };

  // The receiver may not be listening yet.
  bool woken = false;
  for (int tries = 0; tries < kTries && !woken; ++tries) {
    Must(sender->Change(Durability::kLazy, announce));
    woken = receiver->signals().Await("topic", seen, kWaitTime);
  }

  EXPECT_TRUE(woken);
}

TEST(Postgres, NoErrorQuotesAPassword) {
  const char* malformed = "postgresql://user:s3cret@[broken";
  const char* unreachable = "password=s3cret host=/nonexistent";

  for (const char* connection : {malformed, unreachable}) {
    const absl::Status status = OpenPostgres(connection).status();
    EXPECT_FALSE(status.ok());
    EXPECT_THAT(Message(status), testing::Not(HasSubstr("s3cret")));
  }
}

}  // namespace
}  // namespace kernseal

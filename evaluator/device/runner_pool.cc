#include "evaluator/device/runner_pool.h"

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/limits.h"

namespace kernseal {
namespace {

bool HasEnded(const std::future<void>& ending) {
  return ending.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// Does the work on another thread. The mark is set before this returns, and so before the caller
// can give the GPU to another worker.
template <typename Work>
auto StartDisturbing(const std::shared_ptr<CardLock>& card, Work work) {
  const CardLock::Mark mark = card->MarkDisturbance();

  return std::async(std::launch::async, [card, mark, work = std::move(work)]() mutable {
    const absl::Cleanup end = [&] { card->EndDisturbance(mark); };
    return work();
  });
}

}  // namespace

RunnerPool::Started RunnerPool::Start() const {
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child,
                   recipe_.forks != nullptr ? recipe_.forks->Fork()
                                            : sandbox_.Start(recipe_.policy, recipe_.command));

  wire::RunnerRequest request;
  *request.mutable_start() = recipe_.start;
  const std::string bytes = Encode(request, recipe_.encoding());
  const absl::Time deadline = absl::Now() + recipe_.set_up_limit();
  const absl::StatusOr<sandbox::Packet> packet =
      child->channel().Ask(bytes, limits::kRunnerReplyBytes, deadline);

  wire::RunnerReply reply;
  const bool answered = packet.ok() && Decode(packet->bytes, recipe_.encoding(), reply);
  if (answered && !reply.has_fault()) return child;

  ASSIGN_OR_RETURN(const sandbox::Exit exit, child->Explain(packet.status()));
  const std::string cause = packet.ok() ? reply.fault().message() : exit.Describe();
  return Internal("a runner did not start: ", cause, " ", child->Output());
}

RunnerPool::Started RunnerPool::Take() {
  while (!spares_.empty()) {
    Started spare = spares_.front().get();
    spares_.pop_front();

    const bool alive = spare.ok() && !(*spare)->Wait(absl::InfinitePast());
    if (alive) return spare;
  }
  return Start();
}

void RunnerPool::StartSpares(size_t count) {
  while (spares_.size() < count) {
    disturbing_ = true;
    spares_.push_back(StartDisturbing(recipe_.card, [this] { return Start(); }));
  }
}

void RunnerPool::Replenish() {
  disturbing_ = recipe_.spares > 0;
  StartSpares(recipe_.spares);

  std::erase_if(endings_, HasEnded);
  for (std::unique_ptr<sandbox::Child>& child : retired_) {
    auto end = [child = std::move(child)]() mutable { child.reset(); };
    endings_.push_back(StartDisturbing(recipe_.card, std::move(end)));
  }
  retired_.clear();
}

void RunnerPool::Quiesce() {
  for (const std::future<Started>& spare : spares_) spare.wait();
  endings_.clear();  // Destroying such a future waits for it.
  disturbing_ = false;
}

}  // namespace kernseal

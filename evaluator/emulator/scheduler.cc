#include "evaluator/emulator/scheduler.h"

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/limits.h"

namespace kernseal::emulator {
namespace {

namespace context = boost::context::detail;
using kernseal_emulation::BarrierResult;
using kernseal_emulation::Index;
using kernseal_emulation::kWarpLanes;
using kernseal_emulation::WarpResult;

// Lies below each stack, so that an overflow is a bad access.
constexpr size_t kStackGuardBytes = 64 << 10;

// Gives the stack's lowest address. It is never unmapped.
char* MapStack() {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* const range =
      mmap(nullptr, kStackGuardBytes + limits::kEmulatedStackBytes, PROT_NONE, kFlags, -1, 0);
  if (range == MAP_FAILED) std::abort();

  char* const stack = static_cast<char*>(range) + kStackGuardBytes;
  if (mprotect(stack, limits::kEmulatedStackBytes, PROT_READ | PROT_WRITE) != 0) std::abort();
  return stack;
}

unsigned WarpOf(unsigned id) { return id / kWarpLanes; }
unsigned LaneBitOf(unsigned id) { return 1U << (id % kWarpLanes); }

unsigned FirstLanes(unsigned count) { return count >= kWarpLanes ? ~0U : (1U << count) - 1; }
unsigned LowestLane(unsigned lanes) { return std::countr_zero(lanes); }
unsigned WithoutLowestLane(unsigned lanes) { return lanes & (lanes - 1); }

}  // namespace

void Scheduler::Start(const kernseal_emulation::Library& library, kernseal_emulation::Entry kernel,
                      void* const* arguments) {
  kernel_ = kernel;
  arguments_ = arguments;
  thread_index_ = static_cast<Index*>(library.thread);
  block_size_ = *static_cast<const Index*>(library.block_size);

  count_ = block_size_.x * block_size_.y * block_size_.z;
  alive_ = count_;
  started_ = 0;
  next_index_ = {};

  fibres_ = 0;
  agreed_ = 0;
  yields_ = 0;
  ready_.clear();
  at_barrier_.clear();

  for (unsigned first = 0; first < count_; first += kWarpLanes) {
    warps_[WarpOf(first)] = {.alive = FirstLanes(count_ - first)};
  }
}

std::optional<Failure> Scheduler::Run(bool has_other_blocks) {
  while (alive_ > 0) {
    if (has_other_blocks && yields_ > limits::kEmulatedYields) {
      constexpr char kMessage[] =
          "a block seems to wait for another, and emulation runs blocks one after another";
      return Failure{Failure::Kind::kNeedsGpu, kMessage};
    }

    const bool has_unstarted = started_ < count_;
    const bool prefers_unstarted = has_unstarted && yielded_;
    if (!ready_.empty() && !prefers_unstarted) {
      ResumeReadyThread();
    } else if (has_unstarted) {
      StartFibre();
    } else if (!ReleaseMaskQueries()) {
      return Failure{.message = DescribeDeadlock()};
    }
  }
  return std::nullopt;
}

BarrierResult Scheduler::Barrier(bool predicate) {
  const unsigned self = current_;
  agreed_ += predicate;
  at_barrier_.push_back(self);
  ReleaseBarrierIfComplete();

  Suspend();
  return threads_[self].barrier;
}

WarpResult Scheduler::Exchange(unsigned mask, uint64_t value, unsigned source) {
  const unsigned warp_index = WarpOf(current_);
  const unsigned own_lane = LaneBitOf(current_);

  Thread& thread = threads_[current_];
  thread.mask = mask | own_lane;
  thread.value = value;
  thread.source = source % kWarpLanes;

  warps_[warp_index].exchanging |= own_lane;
  ReleaseExchangeIfComplete(warp_index, thread.mask);

  Suspend();
  return thread.result;
}

unsigned Scheduler::ActiveMask() {
  const unsigned self = current_;
  warps_[WarpOf(self)].querying |= LaneBitOf(self);

  Suspend();
  return threads_[self].result.lanes;
}

void Scheduler::Yield() {
  ready_.push_back(current_);
  ++yields_;
  yielded_ = true;
  Suspend();
}

// The top of stack number `index`, which is mapped at its first use.
char* Scheduler::StackTop(unsigned index) {
  static std::array<char*, kMaxThreads> stacks;
  if (stacks[index] == nullptr) stacks[index] = MapStack();

  // Stacks are staggered so that their tops do not share cache sets.
  constexpr unsigned kStaggerSteps = 64;
  constexpr size_t kStaggerBytes = 320;
  return stacks[index] + limits::kEmulatedStackBytes - (index % kStaggerSteps) * kStaggerBytes;
}

void Scheduler::ResumeReadyThread() {
  current_ = ready_.front();
  ready_.pop_front();

  *thread_index_ = threads_[current_].index;
  SwitchTo(threads_[current_].fibre);
}

void Scheduler::StartFibre() {
  yielded_ = false;
  char* const stack_top = StackTop(fibres_++);
  SwitchTo(context::make_fcontext(stack_top, limits::kEmulatedStackBytes / 2, &FibreMain));
}

// The fibre comes back with the thread that it suspended, or with null once it has none to run.
void Scheduler::SwitchTo(Fibre fibre) {
  const context::transfer_t back = context::jump_fcontext(fibre, this);
  auto* const suspended = static_cast<Thread*>(back.data);
  if (suspended != nullptr) suspended->fibre = back.fctx;
}

// The active lanes are those that ask once no other lane can move. Returns whether any had asked.
bool Scheduler::ReleaseMaskQueries() {
  for (unsigned id = 0; id < count_; ++id) {
    const unsigned querying = warps_[WarpOf(id)].querying;
    if ((querying & LaneBitOf(id)) == 0) continue;
    threads_[id].result.lanes = querying;
    ready_.push_back(id);
  }

  for (Warp& warp : warps_) warp.querying = 0;
  return !ready_.empty();
}

std::string Scheduler::DescribeDeadlock() const {
  const size_t at_barrier = at_barrier_.size();
  const size_t in_warp_operation = alive_ - at_barrier;
  return absl::StrCat("deadlock: ", at_barrier, " threads of a block wait at __syncthreads, and ",
                      in_warp_operation,
                      " in a warp operation for lanes of its mask that never come");
}

void Scheduler::FibreMain(context::transfer_t from) {
  Scheduler& self = *static_cast<Scheduler*>(from.data);
  self.run_loop_ = from.fctx;

  while (self.started_ < self.count_) self.RunNextThread();

  // A fibre must not return. This one is never resumed.
  context::jump_fcontext(self.run_loop_, nullptr);
}

void Scheduler::RunNextThread() {
  const unsigned id = started_++;
  current_ = id;
  threads_[id].index = next_index_;
  *thread_index_ = next_index_;
  AdvanceNextIndex();

  kernel_(arguments_);
  EndThread(id);
}

void Scheduler::AdvanceNextIndex() {
  ++next_index_.x;
  if (next_index_.x == block_size_.x) next_index_ = {0, next_index_.y + 1, next_index_.z};
  if (next_index_.y == block_size_.y) next_index_ = {0, 0, next_index_.z + 1};
}

// As on a GPU, nobody waits for a thread that has ended.
void Scheduler::EndThread(unsigned id) {
  const unsigned warp_index = WarpOf(id);
  Warp& warp = warps_[warp_index];
  --alive_;
  warp.alive &= ~LaneBitOf(id);

  // Its lanes may wait in several exchanges, and a release takes a whole group out.
  unsigned waiting = warp.exchanging;
  while (waiting != 0) {
    const Thread& waiter = threads_[warp_index * kWarpLanes + LowestLane(waiting)];
    ReleaseExchangeIfComplete(warp_index, waiter.mask);
    waiting = WithoutLowestLane(waiting) & warp.exchanging;
  }

  ReleaseBarrierIfComplete();
}

// Returns once Run has taken the thread from `ready_`.
void Scheduler::Suspend() {
  const context::transfer_t resumed = context::jump_fcontext(run_loop_, &threads_[current_]);
  run_loop_ = resumed.fctx;
}

void Scheduler::ReleaseBarrierIfComplete() {
  if (at_barrier_.size() != alive_) return;

  for (const unsigned id : at_barrier_) {
    threads_[id].barrier = {.arrived = alive_, .agreed = agreed_};
    ready_.push_back(id);
  }
  at_barrier_.clear();
  agreed_ = 0;
}

// An exchange is complete when every living lane of its mask waits, and with that same mask.
void Scheduler::ReleaseExchangeIfComplete(unsigned warp_index, unsigned mask) {
  Warp& warp = warps_[warp_index];
  const unsigned lanes = mask & warp.alive;
  if ((warp.exchanging & lanes) != lanes) return;

  const unsigned first_id = warp_index * kWarpLanes;
  Thread* const by_lane = &threads_[first_id];
  unsigned ballot = 0;
  for (unsigned left = lanes; left != 0; left = WithoutLowestLane(left)) {
    const unsigned lane = LowestLane(left);
    const bool waits_in_another = (by_lane[lane].mask & warp.alive) != lanes;
    if (waits_in_another) return;
    ballot |= unsigned{by_lane[lane].value != 0} << lane;
  }

  for (unsigned left = lanes; left != 0; left = WithoutLowestLane(left)) {
    const unsigned lane = LowestLane(left);
    Thread& thread = by_lane[lane];
    const bool source_takes_part = (lanes & LaneBitOf(thread.source)) != 0;
    const uint64_t value = source_takes_part ? by_lane[thread.source].value : thread.value;
    thread.result = {.value = value, .lanes = lanes, .ballot = ballot};
    ready_.push_back(first_id + lane);
  }
  warp.exchanging &= ~lanes;
}

}  // namespace kernseal::emulator

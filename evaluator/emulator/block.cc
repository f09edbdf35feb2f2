#include "evaluator/emulator/block.h"

#include <sys/mman.h>

#include <array>
#include <bit>
// Unlike boost::context::fiber, a bare context can be abandoned without unwinding through a
// kernel's frames.
#include <boost/context/detail/fcontext.hpp>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"

namespace kernseal::emulator {
namespace {

namespace context = boost::context::detail;
using kernseal_emulation::BarrierResult;
using kernseal_emulation::Index;
using kernseal_emulation::WarpResult;

constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackBytes = 256 << 10;
constexpr size_t kGuardBytes = 64 << 10;
constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// The top of stack number `index`. Stacks are staggered so that their tops do not share cache sets.
char* StackTop(unsigned index) {
  static std::array<char*, kMaxThreads> stacks;
  if (stacks[index] == nullptr) {
    void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) std::abort();
    stacks[index] = static_cast<char*>(memory) + kGuardBytes;
    if (mprotect(stacks[index], kStackBytes, PROT_READ | PROT_WRITE) != 0) std::abort();
  }
  return stacks[index] + kStackBytes - size_t{index % 64} * 320;
}

// A fibre runs unstarted threads one after another, so a thread costs a fibre only once it has to
// wait.
class Scheduler {
 public:
  void Start(const kernseal_emulation::Library& library, kernseal_emulation::Entry kernel,
             void* const* arguments) {
    kernel_ = kernel;
    arguments_ = arguments;
    thread_index_ = static_cast<Index*>(library.thread);
    size_ = *static_cast<const Index*>(library.block_size);
    count_ = alive_ = size_.x * size_.y * size_.z;
    next_index_ = {};
    started_ = fibres_ = agreed_ = yields_ = 0;
    ready_.clear();
    at_barrier_.clear();
    for (unsigned first = 0; first < count_; first += 32) {
      warps_[first / 32] = {.alive = count_ - first >= 32 ? ~0U : (1U << (count_ - first)) - 1};
    }
  }

  std::optional<Failure> Run(bool has_siblings) {
    constexpr unsigned kMaxYields = 1 << 21;
    while (alive_ > 0) {
      if (has_siblings && yields_ > kMaxYields) {
        return Failure{
            Failure::Kind::kNeedsGpu,
            "a block seems to wait for another, and emulation runs blocks one after another"};
      }
      if (!ready_.empty() && (started_ == count_ || !yielded_)) {
        current_ = ready_.front();
        ready_.pop_front();
        *thread_index_ = threads_[current_].index;
        Switch(threads_[current_].fibre);
      } else if (started_ < count_) {
        yielded_ = false;
        Switch(context::make_fcontext(StackTop(fibres_++), kStackBytes / 2, &FibreMain));
      } else if (!ReleaseMaskQueries()) {
        return Failure{.message = DescribeDeadlock()};
      }
    }
    return std::nullopt;
  }

  std::string DescribeDeadlock() const {
    return absl::StrCat(
        "deadlock: ", at_barrier_.size(), " threads of a block wait at __syncthreads, and ",
        alive_ - at_barrier_.size(), " in a warp operation for lanes of its mask that never come");
  }

  BarrierResult Barrier(bool predicate) {
    const unsigned self = current_;
    agreed_ += predicate;
    at_barrier_.push_back(self);
    ReleaseBarrier();
    Suspend();
    return threads_[self].barrier;
  }

  WarpResult Exchange(unsigned mask, uint64_t value, unsigned source) {
    Thread& thread = threads_[current_];
    const unsigned lane = 1U << current_ % 32;
    thread.mask = mask | lane;
    thread.value = value;
    thread.source = source % 32;
    warps_[current_ / 32].exchanging |= lane;
    ReleaseExchange(current_ / 32, thread.mask);
    Suspend();
    return thread.result;
  }

  unsigned ActiveMask() {
    const unsigned self = current_;
    warps_[self / 32].querying |= 1U << self % 32;
    Suspend();
    return threads_[self].result.lanes;
  }

  void Yield() {
    ready_.push_back(current_);
    ++yields_;
    yielded_ = true;
    Suspend();
  }

 private:
  struct Thread {
    context::fcontext_t fibre;
    Index index;
    unsigned mask;
    unsigned source;
    uint64_t value;
    WarpResult result;
    BarrierResult barrier;
  };
  // Sets of lanes.
  struct Warp {
    unsigned alive = 0;
    unsigned exchanging = 0;
    unsigned querying = 0;
  };

  static void FibreMain(context::transfer_t from) {
    Scheduler& self = *static_cast<Scheduler*>(from.data);
    self.home_ = from.fctx;
    while (self.started_ < self.count_) self.RunNextThread();
    context::jump_fcontext(self.home_, nullptr);
  }

  void RunNextThread() {
    const unsigned id = current_ = started_++;
    *thread_index_ = threads_[id].index = next_index_;
    if (++next_index_.x == size_.x) next_index_ = {0, next_index_.y + 1, next_index_.z};
    if (next_index_.y == size_.y) next_index_ = {0, 0, next_index_.z + 1};
    kernel_(arguments_);
    // As on a GPU, nobody waits for a thread that has ended.
    --alive_;
    Warp& warp = warps_[id / 32];
    warp.alive &= ~(1U << id % 32);
    for (unsigned left = warp.exchanging; left != 0; left &= (left - 1) & warp.exchanging) {
      ReleaseExchange(id / 32, threads_[id / 32 * 32 + std::countr_zero(left)].mask);
    }
    ReleaseBarrier();
  }

  void Switch(context::fcontext_t fibre) {
    const context::transfer_t back = context::jump_fcontext(fibre, this);
    if (back.data != nullptr) static_cast<Thread*>(back.data)->fibre = back.fctx;
  }

  void Suspend() { home_ = context::jump_fcontext(home_, &threads_[current_]).fctx; }

  void ReleaseBarrier() {
    if (at_barrier_.size() != alive_) return;
    for (const unsigned id : at_barrier_) {
      threads_[id].barrier = {alive_, agreed_};
      ready_.push_back(id);
    }
    at_barrier_.clear();
    agreed_ = 0;
  }

  void ReleaseExchange(unsigned warp_index, unsigned mask) {
    Warp& warp = warps_[warp_index];
    const unsigned lanes = mask & warp.alive;
    if ((warp.exchanging & lanes) != lanes) return;
    Thread* const first = &threads_[size_t{warp_index} * 32];
    unsigned ballot = 0;
    for (unsigned left = lanes; left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      if ((first[lane].mask & warp.alive) != lanes) return;  // It waits in another operation.
      ballot |= unsigned{first[lane].value != 0} << lane;
    }
    for (unsigned left = lanes; left != 0; left &= left - 1) {
      Thread& thread = first[std::countr_zero(left)];
      thread.result = {
          (lanes >> thread.source & 1) != 0 ? first[thread.source].value : thread.value, lanes,
          ballot};
      ready_.push_back(warp_index * 32 + std::countr_zero(left));
    }
    warp.exchanging &= ~lanes;
  }

  // The active lanes are those that ask once no other lane can move.
  bool ReleaseMaskQueries() {
    for (unsigned id = 0; id < count_; ++id) {
      const unsigned querying = warps_[id / 32].querying;
      if ((querying >> id % 32 & 1) == 0) continue;
      threads_[id].result.lanes = querying;
      ready_.push_back(id);
    }
    for (Warp& warp : warps_) warp.querying = 0;
    return !ready_.empty();
  }

  kernseal_emulation::Entry kernel_ = nullptr;
  void* const* arguments_ = nullptr;
  Index* thread_index_ = nullptr;
  Index size_{};
  Index next_index_{};
  unsigned count_ = 0;
  unsigned alive_ = 0;
  unsigned started_ = 0;
  unsigned fibres_ = 0;
  unsigned current_ = 0;
  unsigned agreed_ = 0;
  unsigned yields_ = 0;
  // A thread gave way, so an unstarted one goes before those that are ready.
  bool yielded_ = false;
  context::fcontext_t home_ = nullptr;
  std::deque<unsigned> ready_;
  std::vector<unsigned> at_barrier_;
  std::array<Thread, kMaxThreads> threads_{};
  std::array<Warp, kMaxThreads / 32> warps_{};
};

// Signal handlers and a kernel's hooks take no context, so there is one of these for the process.
struct Machine {
  Scheduler scheduler;
  sigjmp_buf escape{};
  int signal = 0;
  uint64_t address = 0;
  std::string stop_message;
  std::array<struct sigaction, kSignals.size()> previous_actions{};
  std::array<char, 1 << 16> signal_stack{};
};

Machine& TheMachine() {
  static auto* const machine = new Machine;
  return *machine;
}

thread_local bool running_kernel = false;

void OnSignal(int signal, siginfo_t* info, void* /*context*/) {
  if (!running_kernel) {
    std::signal(signal,
                SIG_DFL);  // Not a kernel's fault: the instruction runs again and ends the process.
    return;
  }
  TheMachine().signal = signal;
  TheMachine().address = reinterpret_cast<uint64_t>(info->si_addr);
  siglongjmp(TheMachine().escape, 1);
}

constexpr kernseal_emulation::Hooks kHooks = {
    .barrier = [](bool predicate) { return TheMachine().scheduler.Barrier(predicate); },
    .exchange =
        [](unsigned mask, unsigned long long value, unsigned source) {
          return TheMachine().scheduler.Exchange(mask, value, source);
        },
    .active_mask = [] { return TheMachine().scheduler.ActiveMask(); },
    .yield = [] { TheMachine().scheduler.Yield(); },
    .stop =
        [](const char* message) {
          TheMachine().signal = 0;
          TheMachine().stop_message = message;
          siglongjmp(TheMachine().escape, 1);
        }};

}  // namespace

SignalGuard::SignalGuard() {
  Machine& machine = TheMachine();
  const stack_t stack{machine.signal_stack.data(), 0, machine.signal_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = &OnSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &action, &machine.previous_actions[i]);
}

SignalGuard::~SignalGuard() {
  for (size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &TheMachine().previous_actions[i], nullptr);
  const stack_t none{.ss_flags = SS_DISABLE};
  sigaltstack(&none, nullptr);
}

std::optional<Failure> RunBlock(const kernseal_emulation::Library& library,
                                kernseal_emulation::Entry kernel, void* const* arguments) {
  Machine& machine = TheMachine();
  *library.hooks = kHooks;
  machine.scheduler.Start(library, kernel, arguments);
  if (sigsetjmp(machine.escape, 0) == 0) {
    running_kernel = true;
    const Index& grid = *static_cast<const Index*>(library.grid_size);
    std::optional<Failure> failure = machine.scheduler.Run(grid.x > 1 || grid.y > 1 || grid.z > 1);
    running_kernel = false;
    return failure;
  }
  running_kernel = false;
  if (machine.signal == 0) return Failure{.message = machine.stop_message};
  if (machine.signal == SIGFPE) return Failure{.message = "an integer division by zero"};
  if (machine.signal == SIGILL) return Failure{.message = "the kernel trapped"};
  return Failure{Failure::Kind::kBadAccess, "an illegal memory access", machine.address};
}

}  // namespace kernseal::emulator

// Decides which thread of an emulated block runs next, and makes threads wait for each other.
#pragma once

#include <array>
// Unlike boost::context::fiber, a bare context can be abandoned without unwinding through a
// kernel's frames.
#include <boost/context/detail/fcontext.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/emulator/block.h"
#include "evaluator/emulator/include/kernseal_abi.h"

namespace kernseal::emulator {

// Runs a block's threads on fibres, one at a time, each until it ends or has to wait. A fibre runs
// unstarted threads one after another, so a thread costs a fibre only once it has to wait.
//
// A kernel's fault leaves Run by longjmp, so no object with a destructor may be alive, in Run or on
// a fibre, while a kernel runs. The next Start forgets the abandoned threads.
//
// Not thread-safe. The fibres' stacks belong to the process, so only one scheduler may be in use.
// It aborts if it cannot map a stack.
class Scheduler {
 public:
  // Prepares a block of the library's blockDim. The library and the arguments must outlive Run.
  void Start(const kernseal_emulation::Library& library, kernseal_emulation::Entry kernel,
             void* const* arguments);

  // Returns once all threads have ended, or none can move. In a grid that has other blocks, it also
  // gives up on threads that keep yielding.
  std::optional<Failure> Run(bool has_other_blocks);

  // The running thread calls these, through kernseal_emulation::Hooks. Each lets other threads run
  // before it returns.
  kernseal_emulation::BarrierResult Barrier(bool predicate);
  kernseal_emulation::WarpResult Exchange(unsigned mask, uint64_t value, unsigned source);
  unsigned ActiveMask();
  void Yield();

 private:
  using Fibre = boost::context::detail::fcontext_t;

  static constexpr unsigned kMaxThreads = 1024;

  struct Thread {
    // Where it goes on, while it waits.
    Fibre fibre;
    kernseal_emulation::Index index;

    // What it brought to its latest exchange.
    unsigned mask;
    unsigned source;
    uint64_t value;

    // What it gets when it is released.
    kernseal_emulation::WarpResult result;
    kernseal_emulation::BarrierResult barrier;
  };

  // Sets of lanes, with one bit for each.
  struct Warp {
    // Those that have not ended, whether or not they have started.
    unsigned alive = 0;
    // Those that wait in Exchange, and in ActiveMask.
    unsigned exchanging = 0;
    unsigned querying = 0;
  };

  static char* StackTop(unsigned index);

  // These run on the stack of Run's caller.
  void ResumeReadyThread();
  void StartFibre();
  void SwitchTo(Fibre fibre);
  bool ReleaseMaskQueries();
  std::string DescribeDeadlock() const;

  // These run on a fibre.
  static void FibreMain(boost::context::detail::transfer_t from);
  void RunNextThread();
  void AdvanceNextIndex();
  void EndThread(unsigned id);
  void Suspend();
  void ReleaseBarrierIfComplete();
  void ReleaseExchangeIfComplete(unsigned warp_index, unsigned mask);

  kernseal_emulation::Entry kernel_ = nullptr;
  void* const* arguments_ = nullptr;
  // The library's threadIdx, which is set whenever another thread runs.
  kernseal_emulation::Index* thread_index_ = nullptr;
  kernseal_emulation::Index block_size_{};
  // Of the first unstarted thread.
  kernseal_emulation::Index next_index_{};

  // Numbers of threads. Their ids count up from 0, in the order in which they start.
  unsigned count_ = 0;
  unsigned alive_ = 0;
  unsigned started_ = 0;

  unsigned fibres_ = 0;
  // The id of the running thread.
  unsigned current_ = 0;
  // How many of the threads at the barrier gave a true predicate.
  unsigned agreed_ = 0;
  unsigned yields_ = 0;
  // A thread gave way, so an unstarted one goes before those that are ready.
  bool yielded_ = false;
  // Where Run goes on, while a fibre runs.
  Fibre run_loop_ = nullptr;

  std::deque<unsigned> ready_;
  std::vector<unsigned> at_barrier_;
  std::array<Thread, kMaxThreads> threads_{};
  std::array<Warp, kMaxThreads / kernseal_emulation::kWarpLanes> warps_{};
};

}  // namespace kernseal::emulator

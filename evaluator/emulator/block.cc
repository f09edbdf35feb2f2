#include "evaluator/emulator/block.h"

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstddef>

#include "evaluator/emulator/scheduler.h"

namespace kernseal::emulator {
namespace {

using kernseal_emulation::BarrierResult;
using kernseal_emulation::Index;
using kernseal_emulation::WarpResult;

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
constexpr int kNoSignal = 0;
constexpr size_t kSignalStackBytes = 64 << 10;

// Signal handlers and a kernel's hooks take no context, so there is one of these for the process.
struct Machine {
  Scheduler scheduler;

  // Leads back into RunBlock. The jump runs no destructor, so nothing on the way may have one.
  sigjmp_buf escape{};
  // Why the jump was made: a signal with its address, or else the kernel's own message.
  int signal = kNoSignal;
  uint64_t address = 0;
  std::string stop_message;

  std::array<struct sigaction, kSignals.size()> previous_actions{};
  // The handler cannot use a fibre's stack, which may be what has overflowed.
  std::array<char, kSignalStackBytes> signal_stack{};
};

Machine& TheMachine() {
  static auto* const machine = new Machine;
  return *machine;
}

thread_local bool running_kernel = false;

void OnSignal(int signal, siginfo_t* info, void* /*context*/) {
  if (!running_kernel) {
    // Not a kernel's fault: the instruction runs again and ends the process.
    std::signal(signal, SIG_DFL);
    return;
  }

  Machine& machine = TheMachine();
  machine.signal = signal;
  machine.address = reinterpret_cast<uint64_t>(info->si_addr);
  siglongjmp(machine.escape, 1);
}

BarrierResult OnBarrier(bool predicate) { return TheMachine().scheduler.Barrier(predicate); }

WarpResult OnExchange(unsigned mask, unsigned long long value, unsigned source) {
  return TheMachine().scheduler.Exchange(mask, value, source);
}

unsigned OnActiveMask() { return TheMachine().scheduler.ActiveMask(); }

void OnYield() { TheMachine().scheduler.Yield(); }

void OnStop(const char* message) {
  Machine& machine = TheMachine();
  machine.signal = kNoSignal;
  machine.stop_message = message;
  siglongjmp(machine.escape, 1);
}

constexpr kernseal_emulation::Hooks kHooks = {
    .barrier = &OnBarrier,
    .exchange = &OnExchange,
    .active_mask = &OnActiveMask,
    .yield = &OnYield,
    .stop = &OnStop,
};

bool HasSeveralBlocks(const kernseal_emulation::Library& library) {
  const Index& grid = *static_cast<const Index*>(library.grid_size);
  return grid.x > 1 || grid.y > 1 || grid.z > 1;
}

Failure ExplainEscape(const Machine& machine) {
  if (machine.signal == kNoSignal) return Failure{.message = machine.stop_message};
  if (machine.signal == SIGFPE) return Failure{.message = "an integer division by zero"};
  if (machine.signal == SIGILL) return Failure{.message = "the kernel trapped"};
  return Failure{Failure::Kind::kBadAccess, "an illegal memory access", machine.address};
}

}  // namespace

SignalGuard::SignalGuard() {
  Machine& machine = TheMachine();
  const stack_t stack{machine.signal_stack.data(), 0, machine.signal_stack.size()};
  sigaltstack(&stack, nullptr);

  // The escape restores no signal mask, so the signal must not be blocked in its handler.
  struct sigaction action{};
  action.sa_sigaction = &OnSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], &action, &machine.previous_actions[i]);
  }
}

SignalGuard::~SignalGuard() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], &TheMachine().previous_actions[i], nullptr);
  }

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
    std::optional<Failure> failure = machine.scheduler.Run(HasSeveralBlocks(library));
    running_kernel = false;
    return failure;
  }

  // OnSignal or OnStop has jumped here.
  running_kernel = false;
  return ExplainEscape(machine);
}

}  // namespace kernseal::emulator

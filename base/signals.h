// Turns SIGINT and SIGTERM into a request to stop, which any thread can wait for.
#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/synchronization/notification.h"

namespace kernseal {
namespace signals_internal {

inline void AwaitSignals(sigset_t signals, absl::Notification* interrupted) {
  // A shell reports a death by a signal as this plus the signal's number.
  constexpr int kSignalExitBase = 128;

  int signal = 0;
  sigwait(&signals, &signal);
  interrupted->Notify();

  sigwait(&signals, &signal);
  std::_Exit(kSignalExitBase + signal);
}

// The result is never freed, since the thread that notifies it never ends.
inline const absl::Notification* StartAwaitingSignals() {
  auto* interrupted = new absl::Notification;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::thread(AwaitSignals, signals, interrupted).detach();
  return interrupted;
}

}  // namespace signals_internal

// Notified at the first SIGINT or SIGTERM. A second one ends the process. It lives as long as the
// process does.
//
// First call this before any thread starts: it blocks the two signals in the calling thread, and
// only later threads inherit that.
inline const absl::Notification& Interruption() {
  static const absl::Notification* const notification = signals_internal::StartAwaitingSignals();
  return *notification;
}

}  // namespace kernseal

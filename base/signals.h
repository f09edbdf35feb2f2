#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/synchronization/notification.h"

namespace kernseal {

// Notified at the first SIGINT or SIGTERM. A second one ends the process. First call this before
// any thread starts.
inline const absl::Notification& Interruption() {
  static const absl::Notification* const notification = [] {
    auto* interrupted = new absl::Notification;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread([signals, interrupted] {
      int signal = 0;
      sigwait(&signals, &signal);
      interrupted->Notify();
      sigwait(&signals, &signal);
      std::_Exit(128 + signal);
    }).detach();
    return interrupted;
  }();
  return *notification;
}

}  // namespace kernseal

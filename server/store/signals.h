// Wakes those who wait for a change in the store.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>

#include "absl/time/time.h"

namespace kernseal {

// A signal may come without a change, and one from another server can be lost, so a waiter also
// looks now and then. Thread-safe.
class Signals {
 public:
  // Grows whenever the topic is raised.
  uint64_t Version(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    return SlotOf(topic).version;
  }

  void Raise(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    ++SlotOf(topic).version;
    SlotOf(topic).raised.notify_all();
  }

  // Returns whether the version came to differ from `seen` in that time.
  bool Await(const std::string& topic, uint64_t seen, absl::Duration limit) {
    std::unique_lock lock(mutex_);
    Slot& slot = SlotOf(topic);
    return slot.raised.wait_for(lock, absl::ToChronoMicroseconds(limit),
                                [&] { return slot.version != seen; });
  }

 private:
  struct Slot {
    uint64_t version = 0;
    std::condition_variable raised;
  };

  Slot& SlotOf(const std::string& topic) {
    return slots_[std::hash<std::string>()(topic) % slots_.size()];
  }

  std::mutex mutex_;
  std::array<Slot, 4096> slots_;
};

}  // namespace kernseal

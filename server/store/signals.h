// Wakes those who wait for a change in the store.
#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "absl/time/time.h"

namespace kernseal {

// A version for each topic, which grows when the topic is raised. A waiter takes the version, then
// reads the store, and then awaits another version, so that no signal slips in between.
//
// A signal may come without a change, and one from another server can be lost, so a waiter also
// looks now and then. Thread-safe. It must outlive its waiters.
class Signals {
 public:
  uint64_t Version(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    return SlotOf(topic).version;
  }

  // Wakes the topic's waiters in this process. Session::Announce reaches the other servers too.
  void Raise(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    Slot& slot = SlotOf(topic);
    ++slot.version;
    slot.raised.notify_all();
  }

  // Returns whether the version came to differ from `seen` within `limit`.
  bool Await(const std::string& topic, uint64_t seen, absl::Duration limit) {
    std::unique_lock lock(mutex_);
    Slot& slot = SlotOf(topic);
    const auto has_changed = [&] { return slot.version != seen; };
    return slot.raised.wait_for(lock, absl::ToChronoMicroseconds(limit), has_changed);
  }

 private:
  // Topics share slots by their hashes, so nothing is kept for a topic that is no longer in use.
  static constexpr size_t kSlots = 4096;

  struct Slot {
    uint64_t version = 0;
    std::condition_variable raised;
  };

  Slot& SlotOf(const std::string& topic) {
    const size_t hash = std::hash<std::string>()(topic);
    return slots_[hash % kSlots];
  }

  std::mutex mutex_;
  std::array<Slot, kSlots> slots_;
};

}  // namespace kernseal

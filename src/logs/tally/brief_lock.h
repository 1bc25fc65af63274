#pragma once

#include <mutex>
#include <thread>

namespace capplan::logs {

/// Locks a mutex that is held for microseconds. It tries for a while first, since being woken takes longer than that.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_briefly(std::mutex& mutex) {
  constexpr int kTries = 200;
  for (int i = 0; i < kTries; ++i) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    std::this_thread::yield();
  }
  return std::unique_lock(mutex);
}

}  // namespace capplan::logs

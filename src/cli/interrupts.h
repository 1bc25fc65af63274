// Lets long work, such as a measurement, end in good order when the user interrupts it.
#pragma once

#include <array>
#include <csignal>

namespace capplan::cli {

/// While one lives, Ctrl-C, SIGTERM and a closed terminal only set a flag. Its destructor restores their handlers.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  /// Says whether one of those signals has arrived since the latest guard was made.
  static bool was_interrupted();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace capplan::cli

#pragma once

#include <array>
#include <csignal>

namespace capplan::cli {

/// While one lives, Ctrl-C, SIGTERM and a closed terminal only set a flag, so that work can end in good order.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  static bool came();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace capplan::cli

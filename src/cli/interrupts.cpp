#include "cli/interrupts.h"

#include <atomic>

namespace capplan::cli {
namespace {

std::atomic<bool> interrupt_has_arrived = false;

void note_interrupt(int /*signal*/) { interrupt_has_arrived = true; }

}  // namespace

InterruptGuard::InterruptGuard() {
  interrupt_has_arrived = false;
  struct sigaction action{};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals.at(i), &action, &previous_.at(i));

    // Under nohup, the user has asked for the work to outlast the terminal.
    const bool is_under_nohup = kSignals.at(i) == SIGHUP && previous_.at(i).sa_handler == SIG_IGN;
    if (is_under_nohup) sigaction(SIGHUP, &previous_.at(i), nullptr);
  }
}

InterruptGuard::~InterruptGuard() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &previous_.at(i), nullptr);
}

bool InterruptGuard::was_interrupted() { return interrupt_has_arrived; }

}  // namespace capplan::cli

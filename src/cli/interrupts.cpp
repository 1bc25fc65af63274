#include "cli/interrupts.h"

#include <atomic>

namespace capplan::cli {
namespace {

std::atomic<bool> interrupt_came = false;

void note_interrupt(int /*signal*/) { interrupt_came = true; }

}  // namespace

Interrupts::Interrupts() {
  interrupt_came = false;
  struct sigaction action{};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals.at(i), &action, &before_.at(i));
    const bool under_nohup = kSignals.at(i) == SIGHUP && before_.at(i).sa_handler == SIG_IGN;
    if (under_nohup) sigaction(SIGHUP, &before_.at(i), nullptr);
  }
}

Interrupts::~Interrupts() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &before_.at(i), nullptr);
}

bool Interrupts::came() { return interrupt_came; }

}  // namespace capplan::cli

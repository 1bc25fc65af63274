#include "cli/output/temporary_files.h"

#include <unistd.h>

#include <array>
#include <vector>

namespace capplan::cli {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// The handler reads this list, so it changes only while the signals are blocked.
std::vector<std::string> temporary_paths;

void remove_temporary_files_and_end(int signal) {
  for (const std::string& path : temporary_paths) unlink(path.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

SignalBlocker::SignalBlocker() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : kEndingSignals) {
    sigaddset(&ending, signal);
    struct sigaction current{};
    if (sigaction(signal, nullptr, &current) == 0 && current.sa_handler == SIG_DFL) {
      std::signal(signal, remove_temporary_files_and_end);
    }
  }
  pthread_sigmask(SIG_BLOCK, &ending, &previous_mask_);
}

SignalBlocker::~SignalBlocker() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

void track_temporary_file(const std::string& path) {
  const SignalBlocker blocker;
  temporary_paths.push_back(path);
}

void forget_temporary_file(const std::string& path) {
  const SignalBlocker blocker;
  std::erase(temporary_paths, path);
}

void remove_temporary_file(const std::string& path) {
  const SignalBlocker blocker;
  unlink(path.c_str());
  forget_temporary_file(path);
}

}  // namespace capplan::cli

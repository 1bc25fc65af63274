#include "cli/output/temporary_files.h"

#include <unistd.h>

#include <array>
#include <vector>

namespace capplan::cli {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// The handler reads this list, so it changes only while the signals are held.
std::vector<std::string> temporary_paths;

void remove_temporary_files_and_end(int signal) {
  for (const std::string& path : temporary_paths) unlink(path.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

SignalsHeld::SignalsHeld() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : kEndingSignals) {
    sigaddset(&ending, signal);
    struct sigaction now{};
    if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler == SIG_DFL)
      std::signal(signal, remove_temporary_files_and_end);
  }
  pthread_sigmask(SIG_BLOCK, &ending, &before_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void track_temporary_file(const std::string& path) {
  const SignalsHeld held;
  temporary_paths.push_back(path);
}

void forget_temporary_file(const std::string& path) {
  const SignalsHeld held;
  std::erase(temporary_paths, path);
}

void remove_temporary_file(const std::string& path) {
  const SignalsHeld held;
  unlink(path.c_str());
  forget_temporary_file(path);
}

}  // namespace capplan::cli

// Removes capplan's temporary files when a signal ends the program.
#pragma once

#include <csignal>
#include <string>

namespace capplan::cli {

/// Holds back the signals that end the program, for as long as it lives. It also installs the handler that removes the
/// tracked files, for each of those signals that still has its default action.
class SignalBlocker {
 public:
  SignalBlocker();
  SignalBlocker(const SignalBlocker&) = delete;
  SignalBlocker& operator=(const SignalBlocker&) = delete;
  ~SignalBlocker();

 private:
  sigset_t previous_mask_{};
};

/// Has the file removed if a signal ends the program.
void track_temporary_file(const std::string& path);

/// Stops tracking a file that has been renamed or has to stay.
void forget_temporary_file(const std::string& path);

/// Removes the file now, and stops tracking it.
void remove_temporary_file(const std::string& path);

}  // namespace capplan::cli

// Removes capplan's temporary files when a signal ends the program.
#pragma once

#include <csignal>
#include <string>

namespace capplan::cli {

/// Holds back the signals that end the program, for as long as it lives.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

/// From now on, a signal that ends the program removes this file first.
void track_temporary_file(const std::string& path);
/// Undoes that, for a file that has been renamed or has to stay.
void forget_temporary_file(const std::string& path);
/// Removes the file now, and forgets it.
void remove_temporary_file(const std::string& path);

}  // namespace capplan::cli

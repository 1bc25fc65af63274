#include "cli/output_files.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

#include "capplan/core/diagnostic.h"

namespace capplan::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_write(const std::string& path, int error) {
  refuse(path, fmt::format("cannot write it: {}", std::strerror(error)),
         error == ENOENT                     ? "create its folder first"
         : error == ENOSPC || error == EFBIG ? "free some space"
                                             : "check the path and the permissions of its folder");
}

mode_t mode_for(const fs::path& target) {
  struct stat old{};
  if (stat(target.c_str(), &old) == 0) return old.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

/// 0, or the errno of the step that failed.
int write_and_close(int descriptor, std::string_view text, mode_t mode) {
  int error = 0;
  while (!text.empty() && error == 0) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else {
      error = errno == EINTR ? 0 : errno;
    }
  }
  static_cast<void>(fchmod(descriptor, mode));  // some file systems have no modes
  if (error == 0 && fsync(descriptor) != 0) error = errno;
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

// A signal that ends the program first removes what was staged. The names change only while it is blocked.
constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
std::vector<std::string> staged_names;

void remove_staged_and_end(int signal) {
  for (const std::string& name : staged_names) unlink(name.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Holds those signals back for as long as it lives.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : kEndingSignals) {
      sigaddset(&ending, signal);
      struct sigaction now{};
      if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler == SIG_DFL)
        std::signal(signal, remove_staged_and_end);
    }
    pthread_sigmask(SIG_BLOCK, &ending, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

OutputFiles::OutputFiles(const std::vector<std::pair<std::string, std::string>>& contents, const Strings& inputs) {
  for (const auto& [path, text] : contents) {
    std::error_code error;
    for (const std::string& input : inputs) {
      if (fs::equivalent(path, input, error))
        refuse(path, "this is an input, and capplan never overwrites one", "give -o another name");
    }
    if (fs::exists(path, error) && !fs::is_regular_file(path, error))
      refuse(path, "this is not a regular file", "give -o the name of a file, or redirect standard output");
    const fs::path target = fs::weakly_canonical(path, error);
    outputs_.push_back({path, error ? fs::path(path) : target, text});
  }
}

OutputFiles::~OutputFiles() {
  if (outputs_.empty()) return;
  const SignalsHeld held;
  staged_names.clear();
  for (const Output& output : outputs_) {
    if (!output.staged.empty()) unlink(output.staged.c_str());
  }
}

Strings OutputFiles::stale() const {
  Strings messages;
  for (const Output& output : outputs_) {
    std::ifstream file(output.target, std::ios::binary);
    std::string old(2 * output.text.size() + 1, '\0');
    old.resize(file.read(old.data(), std::ssize(old)).gcount());
    old = replaced(std::move(old), "\r\n", "\n");  // git may check it out so
    if (old == output.text) continue;
    const auto line = 1 + std::count(old.begin(), std::ranges::mismatch(old, output.text).in1, '\n');
    messages.push_back(file.is_open()
                           ? fmt::format("{}:{}: stale: it differs from what its inputs give now", output.path, line)
                           : output.path + ": stale: it is missing");
  }
  return messages;
}

void OutputFiles::stage() {
  for (Output& output : outputs_) {
    const SignalsHeld held;
    if (access(output.target.c_str(), W_OK) != 0 && errno != ENOENT) refuse_write(output.path, errno);
    std::string name = (output.target.parent_path() / ".capplan-XXXXXX").string();
    const int descriptor = mkstemp(name.data());
    if (descriptor < 0) refuse_write(output.path, errno);
    staged_names.push_back(output.staged = name);
    if (const int error = write_and_close(descriptor, output.text, mode_for(output.target)))
      refuse_write(output.path, error);
  }
}

void OutputFiles::commit() {
  if (outputs_.empty()) return;
  const SignalsHeld held;
  for (Output& output : outputs_) {
    if (std::rename(output.staged.c_str(), output.target.c_str()) != 0) refuse_write(output.path, errno);
    output.staged.clear();
  }
}

}  // namespace capplan::cli

#include "cli/output/output_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "capplan/util/diagnostic.h"
#include "cli/output/temporary_files.h"

namespace capplan::cli {
namespace {

namespace fs = std::filesystem;

/// Gives a new file the owner and mode of `target`, or the default mode. Returns false if it cannot have that owner.
bool copy_owner_and_mode(int descriptor, const fs::path& target) {
  struct stat old{};
  bool has_owner = true;
  if (stat(target.c_str(), &old) == 0) {
    has_owner = fchown(descriptor, old.st_uid, old.st_gid) == 0;
  } else {
    const mode_t mask = umask(0);
    umask(mask);
    old.st_mode = 0666 & ~mask;
  }
  static_cast<void>(fchmod(descriptor, old.st_mode & 07777));  // Some file systems have no modes.
  return has_owner;
}

/// Returns 0, or the errno of the step that failed. That may be the `open` that gave the descriptor.
int write_and_close(int descriptor, std::string_view text) {
  if (descriptor < 0) return errno;
  int error = 0;
  while (!text.empty() && error == 0) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else {
      error = errno == EINTR ? 0 : errno;
    }
  }
  if (error == 0 && fsync(descriptor) != 0 && errno != EINVAL) error = errno;  // A stream cannot be synced.
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code error;
  return fs::is_fifo(path, error) || fs::is_character_file(path, error) || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

fs::path follow_links(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target);
  return target;
}

std::string read_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void refuse_write(const std::string& path, int error) {
  refuse(path, fmt::format("cannot write it: {}", std::strerror(error)),
         error == ENOENT                     ? "create its folder first"
         : error == ENOSPC || error == EFBIG ? "free some space"
                                             : "check the path and the permissions of its folder");
}

OutputFiles::OutputFiles(std::vector<OutputFile> files, const Strings& inputs) {
  for (OutputFile& file : files) {
    const std::string path = file.path;
    std::error_code error;
    const bool is_file = fs::is_regular_file(path, error);
    const auto is_same = [&](const std::string& input) { return fs::equivalent(path, input, error); };
    if (is_file && !file.updates && std::ranges::any_of(inputs, is_same))
      refuse(path, "this is an input, and capplan never overwrites one", "give -o another name");
    if (fs::exists(path, error) && !is_file && !is_stream(path))
      refuse(path, "this is not a regular file", "give -o the name of a file, or redirect standard output");
    outputs_.push_back({std::move(file), follow_links(path), is_stream(path)});
  }
}

OutputFiles::~OutputFiles() {
  for (const Output& output : outputs_) {
    if (!output.staged.empty()) remove_temporary_file(output.staged);
  }
}

Strings OutputFiles::stale() const {
  Strings messages;
  for (const Output& output : outputs_) {
    if (output.is_stream)
      refuse(output.path, "--verify compares files, and this is not a regular file", "give -o the name of a file");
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

void OutputFiles::check() const {
  for (const Output& output : outputs_) {
    if (output.is_stream) continue;
    if (!output.updates) {
      check_replaceable(output.path, output.kind);
    } else if (read_bytes(output.path) != *output.updates) {
      refuse(output.path, "it was changed while capplan ran, so capplan has left it as it is", "run the command again");
    }
  }
}

void OutputFiles::stage() {
  for (Output& output : outputs_) {
    if (output.is_stream) continue;
    const SignalsHeld held;
    if (access(output.target.c_str(), W_OK) != 0 && errno != ENOENT) refuse_write(output.path, errno);
    std::string name = (output.target.parent_path() / ".capplan-XXXXXX").string();
    const int descriptor = mkstemp(name.data());
    if (descriptor < 0) refuse_write(output.path, errno);
    track_temporary_file(output.staged = name);
    output.has_owner = copy_owner_and_mode(descriptor, output.target);
    if (const int error = write_and_close(descriptor, output.text)) refuse_write(output.path, error);
  }
}

void OutputFiles::commit() {
  // A pipe may wait long for its reader, so streams come before the last check.
  for (const Output& output : outputs_) {
    if (!output.is_stream) continue;
    if (const int error = write_and_close(open(output.path.c_str(), O_WRONLY | O_APPEND), output.text))
      refuse_write(output.path, error);
  }
  check();
  const SignalsHeld held;
  for (Output& output : outputs_) {
    if (!output.is_stream) move_into_place(output);
  }
}

void OutputFiles::move_into_place(Output& output) {
  if (output.has_owner) {
    if (std::rename(output.staged.c_str(), output.target.c_str()) != 0) refuse_write(output.path, errno);
    return forget_temporary_file(std::exchange(output.staged, ""));
  }
  // Only root can give a file away, so another user's file keeps its owner only if it is written over.
  if (const int error = write_and_close(open(output.target.c_str(), O_WRONLY | O_TRUNC), output.text)) {
    const std::string copy = std::exchange(output.staged, "");
    forget_temporary_file(copy);
    refuse(output.path, fmt::format("cannot write it: {}", std::strerror(error)),
           fmt::format("its whole new text is in {}; copy that over it", copy));
  }
}

}  // namespace capplan::cli

#include "cli/output/output_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "capplan/util/diagnostic.h"
#include "cli/output/temporary_files.h"

namespace capplan::cli {
namespace {

namespace fs = std::filesystem;

/// Returns the mode that a newly created file gets. The mask can be read only by setting it.
mode_t find_default_file_mode() {
  constexpr mode_t kReadAndWriteForAll = 0666;
  const mode_t mask = umask(0);
  umask(mask);
  return kReadAndWriteForAll & ~mask;
}

/// Gives a new file the owner and mode of `target`, or the default mode. Returns false if it cannot have that owner.
bool copy_owner_and_mode(int descriptor, const fs::path& target) {
  constexpr mode_t kPermissionBits = 07777;
  struct stat existing{};
  const bool exists = stat(target.c_str(), &existing) == 0;
  const bool has_owner = !exists || fchown(descriptor, existing.st_uid, existing.st_gid) == 0;

  const mode_t mode = exists ? existing.st_mode & kPermissionBits : find_default_file_mode();
  static_cast<void>(fchmod(descriptor, mode));  // Some file systems have no modes.
  return has_owner;
}

/// Returns 0, or the errno of the step that failed.
int write_and_sync(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(written);
  }
  if (fsync(descriptor) != 0 && errno != EINVAL) return errno;  // A stream cannot be synced.
  return 0;
}

/// Returns 0, or the errno of the first step that failed. That may be the `open` that gave the descriptor.
int write_and_close(int descriptor, std::string_view text) {
  if (descriptor < 0) return errno;
  const int write_error = write_and_sync(descriptor, text);
  if (close(descriptor) != 0 && write_error == 0) return errno;
  return write_error;
}

void check_output_path(const OutputFile& file, const Strings& inputs) {
  std::error_code error;
  if (fs::is_regular_file(file.path, error)) {
    const auto is_same_file = [&](const std::string& input) { return fs::equivalent(file.path, input, error); };
    if (!file.expected_text && std::ranges::any_of(inputs, is_same_file)) {
      refuse(file.path, "this is an input file, and capplan never overwrites its inputs", "give -o another name");
    }
  } else if (fs::exists(file.path, error) && !is_stream(file.path)) {
    refuse(file.path, "this is not a regular file", "give -o the name of a file, or redirect standard output");
  }
}

/// Returns an empty string if the file holds `text`. Line ends do not count, because git may check a file out with
/// CRLF.
std::string describe_staleness(const std::string& path, const std::string& text) {
  std::ifstream file(path, std::ios::binary);
  // Even with every line end doubled, a file that is longer than this cannot match.
  std::string on_disk(2 * text.size() + 1, '\0');
  on_disk.resize(file.read(on_disk.data(), std::ssize(on_disk)).gcount());
  on_disk = replace_all(std::move(on_disk), "\r\n", "\n");

  if (on_disk == text) return "";
  if (!file.is_open()) return path + ": stale: the file is missing";
  const auto line = 1 + std::count(on_disk.begin(), std::ranges::mismatch(on_disk, text).in1, '\n');
  return fmt::format("{}:{}: stale: the file differs from what capplan would write now", path, line);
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
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

std::string read_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void refuse_write(const std::string& path, int error) {
  std::string fix = "check the path and the permissions of its folder";
  if (error == ENOENT) fix = "create its folder first";
  if (error == ENOSPC || error == EFBIG) fix = "free some disk space";
  refuse(path, fmt::format("cannot write this file: {}", std::strerror(error)), fix);
}

OutputFiles::OutputFiles(std::vector<OutputFile> files, const Strings& inputs) {
  for (OutputFile& file : files) {
    check_output_path(file, inputs);
    const std::string path = file.path;
    outputs_.push_back({std::move(file), follow_links(path), is_stream(path)});
  }
}

OutputFiles::~OutputFiles() {
  for (const Output& output : outputs_) {
    if (!output.staged_path.empty()) remove_temporary_file(output.staged_path);
  }
}

Strings OutputFiles::describe_stale_files() const {
  Strings messages;
  for (const Output& output : outputs_) {
    if (output.is_stream) {
      refuse(output.path, "--verify compares files, and this is not a regular file", "give -o the name of a file");
    }
    std::string message = describe_staleness(output.path, output.text);
    if (!message.empty()) messages.push_back(std::move(message));
  }
  return messages;
}

void OutputFiles::check() const {
  for (const Output& output : outputs_) {
    if (output.is_stream) continue;
    if (!output.expected_text) {
      check_replaceable(output.path, output.kind);
    } else if (read_bytes(output.path) != *output.expected_text) {
      refuse(output.path, "this file was changed while capplan ran, so capplan has not overwritten it",
             "run the command again");
    }
  }
}

void OutputFiles::stage() {
  for (Output& output : outputs_) {
    if (output.is_stream) continue;

    // No signal may end the program between creating the temporary file and tracking it.
    const SignalBlocker blocker;
    if (access(output.target.c_str(), W_OK) != 0 && errno != ENOENT) refuse_write(output.path, errno);
    std::string name = (output.target.parent_path() / ".capplan-XXXXXX").string();
    const int descriptor = mkstemp(name.data());
    if (descriptor < 0) refuse_write(output.path, errno);
    output.staged_path = name;
    track_temporary_file(name);

    output.has_owner = copy_owner_and_mode(descriptor, output.target);
    if (const int error = write_and_close(descriptor, output.text)) refuse_write(output.path, error);
  }
}

void OutputFiles::commit() {
  // A pipe may wait long for its reader, so streams come before the last check.
  for (const Output& output : outputs_) {
    if (!output.is_stream) continue;
    const int error = write_and_close(open(output.path.c_str(), O_WRONLY | O_APPEND), output.text);
    if (error != 0) refuse_write(output.path, error);
  }
  check();

  // A signal between two renames would leave some files new and some old.
  const SignalBlocker blocker;
  for (Output& output : outputs_) {
    if (!output.is_stream) move_into_place(output);
  }
}

void OutputFiles::move_into_place(Output& output) {
  assert(!output.staged_path.empty());
  if (output.has_owner) {
    if (std::rename(output.staged_path.c_str(), output.target.c_str()) != 0) refuse_write(output.path, errno);
    return forget_temporary_file(std::exchange(output.staged_path, ""));
  }

  // Only root can give a file away, so another user's file keeps its owner only if it is written over.
  if (const int error = write_and_close(open(output.target.c_str(), O_WRONLY | O_TRUNC), output.text)) {
    const std::string copy = std::exchange(output.staged_path, "");
    forget_temporary_file(copy);
    refuse(output.path, fmt::format("cannot write this file: {}", std::strerror(error)),
           fmt::format("the complete new contents are in {}. Copy that file over this one", copy));
  }
}

}  // namespace capplan::cli

// Keeps two runs of capplan from changing one file at the same time.
#pragma once

#include <functional>
#include <string>

namespace capplan::cli {

/// An advisory lock on a path, held for as long as the object lives. The file may be missing, and is replaced by
/// renaming, so the lock is on a hidden file beside it. The system releases it if the program is killed.
class FileLock {
 public:
  /// If another run has the lock, calls `on_busy` and then waits. `on_busy` may throw instead. Throws InputError if
  /// the hidden file cannot be created.
  FileLock(const std::string& path, const std::function<void()>& on_busy);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::string lock_path_;
  int descriptor_ = -1;
};

}  // namespace capplan::cli

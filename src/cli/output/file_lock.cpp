#include "cli/output/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "cli/output/output_files.h"
#include "cli/output/temporary_files.h"

namespace capplan::cli {
namespace {

bool is_still_at(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// Another user's lock file cannot be opened for writing, which only NFS needs for a lock.
int open_lock_file(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor >= 0 || errno != EACCES) return descriptor;
  const int read_only = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  errno = EACCES;
  return read_only;
}

/// Returns false if another run has the lock. On a file system without locks it returns true and the run goes on, since
/// the file is compared again before it is replaced.
bool try_to_lock(int descriptor, bool should_wait) {
  if (flock(descriptor, should_wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0) return true;
  return errno != EWOULDBLOCK && errno != EINTR;
}

}  // namespace

FileLock::FileLock(const std::string& path, const std::function<void()>& on_busy) {
  const std::filesystem::path target = follow_links(path);
  lock_path_ = (target.parent_path() / (".capplan-lock-" + compute_digest(target.filename().string()))).string();

  bool should_wait = false;
  while (true) {
    descriptor_ = open_lock_file(lock_path_);
    if (descriptor_ < 0) refuse_write(path, errno);
    const bool is_busy = !try_to_lock(descriptor_, should_wait);

    // A run removes its lock file when it ends, and a lock on a removed file keeps nobody out.
    if (!is_busy && is_still_at(descriptor_, lock_path_)) break;
    close(descriptor_);
    if (is_busy && !should_wait) {
      should_wait = true;
      on_busy();
    }
  }
  track_temporary_file(lock_path_);
}

FileLock::~FileLock() {
  remove_temporary_file(lock_path_);
  close(descriptor_);
}

}  // namespace capplan::cli

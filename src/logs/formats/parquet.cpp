#include "logs/formats/parquet.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it

namespace capplan::logs {
namespace {

/// The file is descriptor 3, so that its name needs no quoting and is no glob. Nothing is fetched or configured.
constexpr const char* kQuery =
    "SET autoinstall_known_extensions = false; SET enable_progress_bar = false; "
    "COPY (SELECT * FROM read_parquet('/dev/fd/3')) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)";

class DuckDbRows : public ByteSource {
 public:
  explicit DuckDbRows(std::string path) : path_(std::move(path)) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) refuse(path_, "cannot make a pipe for duckdb", "allow more open files");
    output_ = ends[0];
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, 3, path_.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);  // its errors may quote rows
    std::array<const char*, 8> arguments = {"duckdb", "-init", "/dev/null", "-batch", "-bail", "-c", kQuery, nullptr};
    if (posix_spawnp(&child_, "duckdb", &actions, nullptr, const_cast<char* const*>(arguments.data()), environ) != 0)
      child_ = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (child_ != 0) return;
    close(output_);
    refuse(path_, "Parquet is read through the program duckdb, which is not installed",
           "get it from duckdb.org or conda-forge (duckdb-cli), and put it on the PATH; or export CSV");
  }

  ~DuckDbRows() override {
    close(output_);
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  size_t read(char* into, size_t most) override {
    ssize_t count = 0;
    while ((count = ::read(output_, into, most)) < 0 && errno == EINTR) {
    }
    if (count > 0 || child_ == 0) return std::max<ssize_t>(0, count);
    int status = 0;
    waitpid(std::exchange(child_, 0), &status, 0);
    if (count < 0 || status != 0)
      refuse(path_, "duckdb cannot read it as Parquet", "copy or write the file again; it may be cut off");
    return 0;
  }

 private:
  std::string path_;
  int output_ = -1;
  pid_t child_ = 0;
};

}  // namespace

std::unique_ptr<TextStream> parquet_as_json_lines(const InputFile& file) {
  if (file.spool) refuse(file.path, "Parquet cannot be read from a pipe", "name the file itself");
  return std::make_unique<TextStream>(std::make_unique<DuckDbRows>(file.path));
}

}  // namespace capplan::logs

#include "logs/formats/parquet.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it

namespace capplan::logs {
namespace {

/// The file is given to duckdb as this descriptor, so that its name needs no quoting and is not taken for a glob.
constexpr int kParquetDescriptor = 3;
/// Nothing is fetched, and the user's configuration is not read.
constexpr const char* kParquetQuery =
    "SET autoinstall_known_extensions = false; SET enable_progress_bar = false; "
    "COPY (SELECT * FROM read_parquet('/dev/fd/3')) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)";

/// Starts duckdb on the file, writing to the descriptor `output`. Returns its process id, or 0 if it does not start.
pid_t spawn_duckdb(const std::string& path, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, kParquetDescriptor, path.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Its errors may quote rows, which may hold prompts.
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

  const std::array<const char*, 8> arguments = {"duckdb", "-init", "/dev/null",   "-batch",
                                                "-bail",  "-c",    kParquetQuery, nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, "duckdb", &actions, nullptr, const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : 0;
}

/// The output of a duckdb process, which is killed if its output is not read to the end.
class DuckDbOutput : public ByteSource {
 public:
  explicit DuckDbOutput(std::string path) : path_(std::move(path)) {
    std::array<int, 2> pipe_ends{};
    if (pipe(pipe_ends.data()) != 0)
      refuse(path_, "cannot make a pipe for duckdb", "raise the limit on open files (ulimit -n)");
    for (const int end : pipe_ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    output_ = pipe_ends[0];

    child_ = spawn_duckdb(path_, pipe_ends[1]);
    close(pipe_ends[1]);
    if (child_ != 0) return;
    close(output_);
    refuse(path_, "capplan needs the program duckdb to read Parquet, and duckdb is not installed",
           "install it from duckdb.org or conda-forge (duckdb-cli) and put it on the PATH, or export the log as CSV");
  }

  ~DuckDbOutput() override {
    close(output_);
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  size_t read(char* into, size_t most) override {
    ssize_t count = 0;
    do {
      count = ::read(output_, into, most);
    } while (count < 0 && errno == EINTR);
    if (count > 0) return count;
    if (child_ == 0) return 0;

    int status = 0;
    waitpid(std::exchange(child_, 0), &status, 0);
    if (count < 0 || status != 0) {
      refuse(path_, "duckdb cannot read this file as Parquet",
             "copy or write the file again, because it may be incomplete");
    }
    return 0;
  }

 private:
  std::string path_;
  int output_ = -1;
  pid_t child_ = 0;  ///< 0 once it has ended
};

}  // namespace

bool is_parquet(TextStream& stream) {
  constexpr std::string_view kMagic = "PAR1";
  return stream.peek(kMagic.size()) == kMagic;
}

std::unique_ptr<TextStream> open_parquet_as_json_lines(const InputFile& file) {
  if (file.spool) refuse(file.path, "Parquet cannot be read from a pipe", "pass the path of the file instead");
  return std::make_unique<TextStream>(std::make_unique<DuckDbOutput>(file.path));
}

}  // namespace capplan::logs

#include "capplan/io/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "capplan/util/text.h"

namespace capplan {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

/// What has come through a pipe so far: the start in memory, the rest in a temporary file that has no name.
class Spool {
 public:
  explicit Spool(std::istream& stream) : stream_(&stream) {}
  explicit Spool(const std::string& path) : pipe_(path, std::ios::binary), stream_(&pipe_) {}

  size_t read_at(size_t offset, char* into, size_t most) {
    if (offset < head_.size()) return head_.copy(into, most, offset);
    if (offset < size_) {
      check(std::fseek(rest_.get(), static_cast<long>(offset - head_.size()), SEEK_SET) == 0);
      const size_t count = std::fread(into, 1, std::min(most, size_ - offset), rest_.get());
      check(count > 0);
      return count;
    }
    stream_->read(into, static_cast<std::streamsize>(most));
    const auto count = static_cast<size_t>(stream_->gcount());
    if (size_ < 8 * kMiB) {
      head_.append(into, count);
    } else {
      if (!rest_) rest_.reset(std::tmpfile());
      check(rest_ && std::fseek(rest_.get(), 0, SEEK_END) == 0 && std::fwrite(into, 1, count, rest_.get()) == count);
    }
    size_ += count;
    return count;
  }

 private:
  static void check(bool ok) {
    if (ok) return;
    refuse("", fmt::format("cannot keep piped input in a temporary file: {}", std::strerror(errno)),
           "free some space, or name the file itself");
  }

  std::ifstream pipe_;
  std::istream* stream_;
  std::string head_;
  OpenFile rest_;
  size_t size_ = 0;
};

namespace {

class SpoolBytes : public ByteSource {
 public:
  explicit SpoolBytes(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}
  size_t read(char* into, size_t most) override {
    const size_t count = spool_->read_at(offset_, into, most);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<Spool> spool_;
  size_t offset_ = 0;
};

class FileBytes : public ByteSource {
 public:
  explicit FileBytes(const InputFile& file)
      : path_(file.path), size_(file.size), file_(std::fopen(path_.c_str(), "rb")) {
    if (!file_) fail();
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }
  size_t read(char* into, size_t most) override {
    const size_t count = std::fread(into, 1, most, file_.get());
    if (std::ferror(file_.get()) != 0) fail();
    if (count < most && std::ftell(file_.get()) < size_)
      refuse(path_, "it became shorter while it was read, as when a log is rotated", "read a copy of it");
    return count;
  }
  void discard(size_t bytes) override {
    if (std::fseek(file_.get(), static_cast<long>(bytes), SEEK_CUR) != 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const int error = errno;
    refuse(path_, fmt::format("cannot read it: {}", std::strerror(error)),
           error == EISDIR ? "name a file in this folder" : "check the path and its permissions");
  }

  std::string path_;
  Count size_;
  OpenFile file_;
};

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    if (!is_hidden(entry.path())) entries.push_back(folder / entry.path().filename());
  }
  if (error == std::errc::permission_denied)
    refuse(folder.string(), "cannot list this folder", "check its permissions");
  std::ranges::sort(entries);
  return entries;
}

void collect(const fs::path& path, bool in_folder, InputFiles& files) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    if (in_folder ? !fs::is_regular_file(path, error) : !fs::exists(path, error)) return;
    files.push_back(InputFile::at(path.string()));
    files.back().in_folder = in_folder;
  } else if (!in_folder || !fs::is_symlink(path, error)) {  // a linked folder could loop
    for (const fs::path& entry : entries_of(path)) collect(entry, true, files);
  }
}

void expand(const fs::path& done, fs::path::const_iterator part, const fs::path& pattern, InputFiles& files) {
  if (part == pattern.end()) return collect(done, false, files);
  const std::string glob = part->string();
  if (glob.find_first_of("*?") == std::string::npos) return expand(done / *part, std::next(part), pattern, files);
  if (glob == "**" && std::next(part) != pattern.end()) expand(done, std::next(part), pattern, files);
  for (const fs::path& entry : entries_of(done)) {
    std::error_code error;
    const bool deeper = glob == "**" && std::next(part) != pattern.end();
    if (deeper && !fs::is_symlink(entry, error)) expand(entry, part, pattern, files);
    if (!deeper && glob_match(glob, entry.filename().string())) expand(entry, std::next(part), pattern, files);
  }
}

std::string identity_of(const InputFile& file) {
  std::error_code error;
  return file.spool ? file.path : fs::weakly_canonical(file.path, error).string();
}

}  // namespace

void ByteSource::discard(size_t bytes) {
  std::string block(std::min(bytes, kMiB / 4), '\0');
  while (bytes > 0) {
    const size_t count = read(block.data(), std::min(bytes, block.size()));
    if (count == 0) return;
    bytes -= count;
  }
}

InputFile InputFile::at(const std::string& path) {
  std::error_code error;
  const bool once = fs::is_fifo(path, error) || fs::is_character_file(path, error);
  const auto size = static_cast<Count>(fs::file_size(path, error));
  return {.path = path, .spool = once ? std::make_shared<Spool>(path) : nullptr, .size = error ? 0 : size};
}

InputFile InputFile::of_stream(std::istream& stream) {
  return {.path = "<stdin>", .spool = std::make_shared<Spool>(stream)};
}

std::string InputFile::name() const { return fs::path(path).filename().string(); }

InputFiles files_at(const fs::path& base, const std::string& pattern) {
  InputFiles files;
  const fs::path written(pattern);
  if (!pattern.empty()) expand(base, written.begin(), written, files);
  return files;
}

InputFiles find_files(const fs::path& base, const std::string& pattern, const Place& place) {
  InputFiles files = files_at(base, pattern);
  if (files.empty()) {
    refuse(place, fmt::format("no file at {}", (base / pattern).string()),
           "check the path; in a plan it starts at the plan's folder, on the command line at the working folder");
  }
  return files;
}

std::string path_for_plan(const std::string& path, const std::string& plan) {
  const fs::path home = fs::absolute(plan).lexically_normal().parent_path();
  const std::string relative = fs::absolute(path).lexically_normal().lexically_relative(home).generic_string();
  return fs::path(path).is_absolute() && relative.starts_with("..") ? path : relative;
}

InputFiles distinct_files(const Strings& names, const std::function<InputFiles(const std::string&)>& find) {
  InputFiles files;
  std::set<std::string> known;
  for (const std::string& name : names) {
    for (const InputFile& file : find(name)) {
      if (known.insert(identity_of(file)).second) files.push_back(file);
    }
  }
  return files;
}

std::unique_ptr<ByteSource> open_bytes(const InputFile& file) {
  if (file.spool) return std::make_unique<SpoolBytes>(file.spool);
  return std::make_unique<FileBytes>(file);
}

}  // namespace capplan

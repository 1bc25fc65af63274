// Reads the bytes of files and pipes. file_search.cpp has the part of files.h that finds files.
#include "capplan/io/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <utility>

namespace capplan {

/// Closes a C stream for a unique_ptr.
struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using FileHandle = std::unique_ptr<std::FILE, FileCloser>;

/// Keeps what has come through a pipe, so that it can be read again. The start is kept in memory, and the rest in a
/// temporary file that has no name.
class Spool {
 public:
  explicit Spool(std::istream& stream) : stream_(&stream) {}
  explicit Spool(const std::string& path) : named_pipe_(path, std::ios::binary), stream_(&named_pipe_) {}

  /// Copies up to `most` bytes from `offset` on, and returns their number. All earlier bytes must have been read.
  size_t read_at(size_t offset, char* into, size_t most) {
    assert(offset <= size_);
    if (offset < in_memory_.size()) return in_memory_.copy(into, most, offset);
    if (offset < size_) return read_from_disk(offset - in_memory_.size(), into, std::min(most, size_ - offset));

    stream_->read(into, static_cast<std::streamsize>(most));
    const auto count = static_cast<size_t>(stream_->gcount());
    keep(into, count);
    return count;
  }

 private:
  static constexpr size_t kMaxBytesInMemory = 8 * kMiB;

  static void check_disk(bool succeeded) {
    if (succeeded) return;
    refuse("", fmt::format("cannot keep piped input in a temporary file: {}", std::strerror(errno)),
           "free some disk space, or pass the path of the file instead of piping it");
  }

  size_t read_from_disk(size_t offset, char* into, size_t most) {
    check_disk(std::fseek(on_disk_.get(), static_cast<long>(offset), SEEK_SET) == 0);
    const size_t count = std::fread(into, 1, most, on_disk_.get());
    check_disk(count > 0);
    return count;
  }

  void keep(const char* bytes, size_t count) {
    if (size_ < kMaxBytesInMemory) {
      in_memory_.append(bytes, count);
    } else {
      if (!on_disk_) on_disk_.reset(std::tmpfile());
      check_disk(on_disk_ != nullptr);
      check_disk(std::fseek(on_disk_.get(), 0, SEEK_END) == 0);
      check_disk(std::fwrite(bytes, 1, count, on_disk_.get()) == count);
    }
    size_ += count;
  }

  std::ifstream named_pipe_;  ///< not open for standard input
  std::istream* stream_;
  std::string in_memory_;
  FileHandle on_disk_;
  size_t size_ = 0;  ///< the bytes that are kept in both
};

namespace {

/// One pass over a pipe. Each pass has its own position.
class SpoolSource : public ByteSource {
 public:
  explicit SpoolSource(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  size_t read(char* into, size_t most) override {
    const size_t count = spool_->read_at(offset_, into, most);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<Spool> spool_;
  size_t offset_ = 0;
};

/// One pass over a regular file.
class FileSource : public ByteSource {
 public:
  explicit FileSource(const InputFile& file)
      : path_(file.path), size_when_found_(file.size), file_(std::fopen(path_.c_str(), "rb")) {
    if (!file_) refuse_unreadable();
    // Callers read large blocks, so a buffer would only add a copy.
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }

  size_t read(char* into, size_t most) override {
    const size_t count = std::fread(into, 1, most, file_.get());
    if (std::ferror(file_.get()) != 0) refuse_unreadable();

    const bool is_at_end = count < most;
    if (is_at_end && std::ftell(file_.get()) < size_when_found_) {
      refuse(path_, "the file became shorter while capplan was reading it, which happens when a log is rotated",
             "copy the file, and run capplan on the copy");
    }
    return count;
  }

  void discard(size_t bytes) override {
    if (std::fseek(file_.get(), static_cast<long>(bytes), SEEK_CUR) != 0) refuse_unreadable();
  }

 private:
  [[noreturn]] void refuse_unreadable() const {
    const int error = errno;
    const char* const fix = error == EISDIR ? "name a file in this folder" : "check the path and its permissions";
    refuse(path_, fmt::format("cannot read this file: {}", std::strerror(error)), fix);
  }

  std::string path_;
  Count size_when_found_;
  FileHandle file_;
};

}  // namespace

InputFile InputFile::at(const std::string& path) {
  InputFile file{.path = path};

  std::error_code error;
  const bool is_readable_once =
      std::filesystem::is_fifo(path, error) || std::filesystem::is_character_file(path, error);
  if (is_readable_once) file.spool = std::make_shared<Spool>(path);

  const auto bytes = std::filesystem::file_size(path, error);
  if (!error) file.size = static_cast<Count>(bytes);
  return file;
}

InputFile InputFile::from_stream(std::istream& stream) {
  return {.path = "<stdin>", .spool = std::make_shared<Spool>(stream)};
}

std::string InputFile::name() const { return std::filesystem::path(path).filename().string(); }

void ByteSource::discard(size_t bytes) {
  constexpr size_t kMaxBlockBytes = kMiB / 4;
  std::string block(std::min(bytes, kMaxBlockBytes), '\0');
  while (bytes > 0) {
    const size_t count = read(block.data(), std::min(bytes, block.size()));
    if (count == 0) return;
    bytes -= count;
  }
}

std::unique_ptr<ByteSource> open_bytes(const InputFile& file) {
  if (file.spool) return std::make_unique<SpoolSource>(file.spool);
  return std::make_unique<FileSource>(file);
}

}  // namespace capplan

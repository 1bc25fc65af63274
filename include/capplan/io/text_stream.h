#pragma once

#include <functional>
#include <string_view>

#include "capplan/io/files.h"

namespace capplan {

/// A source that can be looked into before it is read.
class TextStream : public ByteSource {
 public:
  explicit TextStream(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  /// The next `bytes`, or all that is left.
  std::string_view peek(size_t bytes);
  void skip(size_t peeked_bytes) { start_ += peeked_bytes; }
  size_t read(char* into, size_t most) override;
  void discard(size_t bytes) override;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t start_ = 0;
};

/// Appends what `input` turns into to `output` and returns how much of it was used. `input` is empty at the end.
using Transform = std::function<size_t(std::string_view input, std::string& output)>;
std::unique_ptr<TextStream> transformed(std::unique_ptr<ByteSource> source, Transform transform);
std::unique_ptr<TextStream> stream_of(std::string text);

/// The file's text, by its content: gzip and zstd undone, UTF-16 as UTF-8, no byte-order mark, no bare CR line ends.
std::unique_ptr<TextStream> open_text(const InputFile& file);
/// As much of its start as it takes to recognise a file.
constexpr size_t kHeadBytes = size_t{64} * 1024;
std::string read_head(const InputFile& file);
/// The whole of it. `kind` ("a plan") names it in the refusal of a file past `limit` bytes.
std::string read_text(const InputFile& file, size_t limit, std::string_view kind);
std::string read_text(ByteSource& source, const std::string& path, size_t limit, std::string_view kind);

}  // namespace capplan

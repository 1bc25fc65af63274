// Reads a file as text, whatever its compression and encoding. The steps are streams that feed one another a block at a
// time, so a large file is never in memory as a whole.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "capplan/io/files.h"

namespace capplan {

/// A source whose next bytes can be looked at before they are read.
class TextStream : public ByteSource {
 public:
  explicit TextStream(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  /// Returns the next `bytes` bytes, or all that are left, without moving past them. The view is valid until the next
  /// call of `peek`.
  std::string_view peek(size_t bytes);

  /// Moves past bytes that `peek` has returned.
  void skip(size_t peeked_bytes) { start_ += peeked_bytes; }

  size_t read(char* into, size_t most) override;
  void discard(size_t bytes) override;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;  ///< bytes that were taken from the source for `peek`
  size_t start_ = 0;    ///< the first byte of the buffer that has not been read
};

/// One step of a stream, such as decompression. It appends what `input` turns into to `output`, and returns how many
/// bytes of the input it used. The others are offered again. `input` is empty at the end, and the stream ends when a
/// call uses nothing and appends nothing.
using Transform = std::function<size_t(std::string_view input, std::string& output)>;

/// Returns a stream of what `transform` makes of the source.
std::unique_ptr<TextStream> transform_stream(std::unique_ptr<ByteSource> source, Transform transform);

/// Returns a stream of a text that is in memory.
std::unique_ptr<TextStream> open_string(std::string text);

/// Opens the file as text. It goes by the content and not by the name: gzip and zstd are decompressed, UTF-16 becomes
/// UTF-8, byte-order marks are dropped, and if lines end in a bare CR, that becomes LF. Parquet is left as it is.
///
/// Windows-1252 is left for the reader to convert with `to_valid_utf8`, so that a log's threads can share that work.
/// Throws InputError if the file cannot be read, or is compressed in another way.
std::unique_ptr<TextStream> open_text(const InputFile& file);

/// How much of the start of a file is looked at to recognise its format.
constexpr size_t kHeadBytes = size_t{64} * 1024;

/// Returns the first `kHeadBytes` of the file's text.
std::string read_head(const InputFile& file);

/// Returns the whole of the file's text. Throws InputError if that has more than `limit` bytes. `kind` says in that
/// error what the file was meant to be, such as "a plan".
std::string read_text(const InputFile& file, size_t limit, std::string_view kind);

/// Returns the rest of a source that is already open, with the same limit. `path` names it in the error.
std::string read_text(ByteSource& source, const std::string& path, size_t limit, std::string_view kind);

}  // namespace capplan

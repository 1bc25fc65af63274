#include "capplan/io/text_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "capplan/util/encoding.h"
#include "io/decompress.h"

namespace capplan {
namespace {

constexpr size_t kStreamBlockBytes = size_t{64} * 1024;

/// Runs a Transform over a source, one block each time that its last output has been read.
class TransformSource : public ByteSource {
 public:
  TransformSource(std::unique_ptr<ByteSource> source, Transform transform)
      : input_(std::move(source)), transform_(std::move(transform)) {}

  size_t read(char* into, size_t most) override {
    while (position_ == output_.size() && !has_ended_) transform_next_block();

    const size_t count = output_.copy(into, most, position_);
    position_ += count;
    return count;
  }

 private:
  void transform_next_block() {
    output_.clear();
    position_ = 0;
    const size_t used = transform_(input_.peek(kStreamBlockBytes), output_);
    input_.skip(used);
    has_ended_ = used == 0 && output_.empty();
  }

  TextStream input_;
  Transform transform_;
  std::string output_;
  size_t position_ = 0;  ///< in `output_`
  bool has_ended_ = false;
};

class StringSource : public ByteSource {
 public:
  explicit StringSource(std::string text) : text_(std::move(text)) {}

  size_t read(char* into, size_t most) override {
    const size_t count = text_.copy(into, most, position_);
    position_ += count;
    return count;
  }

 private:
  std::string text_;
  size_t position_ = 0;
};

Transform make_utf16_transform(Utf16Decoder decoder) {
  return [decoder = std::move(decoder)](std::string_view input, std::string& output) mutable {
    output += decoder.decode(input);
    return input.size();
  };
}

/// Returns whether the lines end in a bare CR, as on classic Mac OS. Such a file may still have a few LFs inside
/// quotes.
bool has_bare_cr_line_ends(std::string_view head) {
  // A CR at the end of a full block may be the first half of a CRLF.
  if (head.size() == kStreamBlockBytes && head.ends_with('\r')) head.remove_suffix(1);
  return has(head, "\r") && std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n');
}

size_t replace_cr_with_lf(std::string_view input, std::string& output) {
  std::ranges::replace_copy(input, std::back_inserter(output), '\r', '\n');
  return input.size();
}

}  // namespace

std::string_view TextStream::peek(size_t bytes) {
  if (buffer_.size() - start_ < bytes) {
    buffer_.erase(0, std::exchange(start_, 0));

    // The buffer grows in steps, so that a long peek into a short file takes little memory.
    constexpr size_t kMaxStepBytes = 4 * kStreamBlockBytes;
    while (buffer_.size() < bytes) {
      const size_t filled = buffer_.size();
      const size_t wanted = std::min(bytes - filled, kMaxStepBytes);
      buffer_.resize(filled + wanted);
      const size_t count = source_->read(buffer_.data() + filled, wanted);
      buffer_.resize(filled + count);
      if (count == 0) break;
    }
  }
  return std::string_view(buffer_).substr(start_, bytes);
}

size_t TextStream::read(char* into, size_t most) {
  if (start_ == buffer_.size()) return source_->read(into, most);

  const size_t count = buffer_.copy(into, most, start_);
  start_ += count;
  return count;
}

void TextStream::discard(size_t bytes) {
  const size_t buffered = std::min(bytes, buffer_.size() - start_);
  start_ += buffered;
  source_->discard(bytes - buffered);
}

std::unique_ptr<TextStream> transform_stream(std::unique_ptr<ByteSource> source, Transform transform) {
  return std::make_unique<TextStream>(std::make_unique<TransformSource>(std::move(source), std::move(transform)));
}

std::unique_ptr<TextStream> open_string(std::string text) {
  return std::make_unique<TextStream>(std::make_unique<StringSource>(std::move(text)));
}

std::unique_ptr<TextStream> open_text(const InputFile& file) {
  constexpr size_t kMagicBytes = 8;
  auto stream = std::make_unique<TextStream>(open_bytes(file));
  const bool is_parquet = stream->peek(kMagicBytes).starts_with("PAR1");
  if (is_parquet) return stream;

  if (Transform decompress = find_decompressor(stream->peek(kMagicBytes), file.path)) {
    stream = transform_stream(std::move(stream), std::move(decompress));
  }
  if (std::optional<Utf16Decoder> decoder = Utf16Decoder::detect(stream->peek(kMagicBytes))) {
    stream = transform_stream(std::move(stream), make_utf16_transform(std::move(*decoder)));
  }

  while (stream->peek(kByteOrderMark.size()) == kByteOrderMark) stream->skip(kByteOrderMark.size());
  if (has_bare_cr_line_ends(stream->peek(kStreamBlockBytes)))
    return transform_stream(std::move(stream), replace_cr_with_lf);
  return stream;
}

std::string read_head(const InputFile& file) { return std::string(open_text(file)->peek(kHeadBytes)); }

std::string read_text(const InputFile& file, size_t limit, std::string_view kind) {
  return read_text(*open_text(file), file.path, limit, kind);
}

std::string read_text(ByteSource& source, const std::string& path, size_t limit, std::string_view kind) {
  std::string text;
  std::string block(kStreamBlockBytes, '\0');
  while (const size_t count = source.read(block.data(), block.size())) {
    if (text.size() + count > limit) {
      refuse(path, fmt::format("the file is larger than {} MiB, which is the limit for {}", limit / kMiB, kind),
             "check that this is the right file");
    }
    text.append(block, 0, count);
  }
  return text;
}

}  // namespace capplan

#include "capplan/io/text_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"
#include "io/decompress.h"

namespace capplan {
namespace {

constexpr size_t kBlock = size_t{64} * 1024;

class Transformed : public ByteSource {
 public:
  Transformed(std::unique_ptr<ByteSource> source, Transform transform)
      : input_(std::move(source)), transform_(std::move(transform)) {}

  size_t read(char* into, size_t most) override {
    while (start_ == output_.size() && !ended_) {
      output_.clear();
      start_ = 0;
      const std::string_view input = input_.peek(kBlock);
      const size_t used = transform_(input, output_);
      input_.skip(used);
      ended_ = used == 0 && output_.empty();
    }
    const size_t count = output_.copy(into, most, start_);
    start_ += count;
    return count;
  }

 private:
  TextStream input_;
  Transform transform_;
  std::string output_;
  size_t start_ = 0;
  bool ended_ = false;
};

class StringBytes : public ByteSource {
 public:
  explicit StringBytes(std::string text) : text_(std::move(text)) {}
  size_t read(char* into, size_t most) override {
    const size_t count = text_.copy(into, most, start_);
    start_ += count;
    return count;
  }

 private:
  std::string text_;
  size_t start_ = 0;
};

size_t with_line_feeds(std::string_view input, std::string& output) {
  std::ranges::replace_copy(input, std::back_inserter(output), '\r', '\n');
  return input.size();
}

}  // namespace

std::string_view TextStream::peek(size_t bytes) {
  if (buffer_.size() - start_ < bytes) {
    buffer_.erase(0, std::exchange(start_, 0));
    for (size_t count = 1; count > 0 && buffer_.size() < bytes;) {
      const size_t held = buffer_.size();
      buffer_.resize(held + std::min(bytes - held, 4 * kBlock));
      count = source_->read(buffer_.data() + held, buffer_.size() - held);
      buffer_.resize(held + count);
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
  const size_t peeked = std::min(bytes, buffer_.size() - start_);
  start_ += peeked;
  source_->discard(bytes - peeked);
}

std::unique_ptr<TextStream> transformed(std::unique_ptr<ByteSource> source, Transform transform) {
  return std::make_unique<TextStream>(std::make_unique<Transformed>(std::move(source), std::move(transform)));
}

std::unique_ptr<TextStream> stream_of(std::string text) {
  return std::make_unique<TextStream>(std::make_unique<StringBytes>(std::move(text)));
}

std::unique_ptr<TextStream> open_text(const InputFile& file) {
  auto stream = std::make_unique<TextStream>(open_bytes(file));
  if (stream->peek(4) == "PAR1") return stream;  // Parquet, which is no text
  if (Transform decompress = decompressor_for(stream->peek(8), file.path))
    stream = transformed(std::move(stream), std::move(decompress));
  if (std::optional<Utf16Decoder> decoder = Utf16Decoder::detect(stream->peek(4))) {
    stream = transformed(std::move(stream), [decoder](std::string_view input, std::string& output) mutable {
      output += decoder->decode(input);
      return input.size();
    });
  }
  while (stream->peek(kByteOrderMark.size()) == kByteOrderMark) stream->skip(kByteOrderMark.size());
  const std::string_view head = stream->peek(kBlock);
  const bool old_mac =
      has(head, "\r") && std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n') +
                                                              (head.ends_with('\r') && head.size() == kBlock ? 1 : 0);
  return old_mac ? transformed(std::move(stream), with_line_feeds) : std::move(stream);
}

std::string read_head(const InputFile& file) { return std::string(open_text(file)->peek(kHeadBytes)); }

std::string read_text(const InputFile& file, size_t limit, std::string_view kind) {
  return read_text(*open_text(file), file.path, limit, kind);
}

std::string read_text(ByteSource& source, const std::string& path, size_t limit, std::string_view kind) {
  std::string text;
  std::string block(kBlock, '\0');
  while (const size_t count = source.read(block.data(), block.size())) {
    if (text.size() + count > limit) {
      refuse(path, fmt::format("larger than {} MiB, the limit for {}", limit / kMiB, kind),
             "check that this is the right file");
    }
    text.append(block, 0, count);
  }
  return text;
}

}  // namespace capplan

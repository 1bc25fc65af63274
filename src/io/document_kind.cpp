// Recognises the JSON documents that capplan writes. It puts `kind` and `format_version` first, but a tool such as
// `jq -S` may move them behind megabytes of other values, so they are found by parsing.
#include <fmt/format.h>

#include <istream>
#include <nlohmann/json.hpp>
#include <streambuf>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// No reader takes a larger document.
constexpr size_t kMaxDocumentBytes = 64 * kMiB;

/// Listens to nlohmann's parser for the two keys at the top level, and keeps nothing else. An event returns false to
/// stop the parser, as soon as both are found or the text cannot be such a document.
class DocumentKindFinder final : public nlohmann::json_sax<Json> {
 public:
  /// Parses a string or a stream, up to the end of its first value.
  template <typename Input>
  void parse(Input& input) {
    Json::sax_parse(input, this, Json::input_format_t::json, /*strict=*/false, /*ignore_comments=*/true);
  }

  /// Returns "" unless both keys were found.
  [[nodiscard]] std::string kind() const { return has_version_ ? kind_ : ""; }

  /// Returns whether the keys may still come, because the text ended inside the top-level object.
  [[nodiscard]] bool needs_more_than(size_t bytes) const { return depth_ > 0 && bytes_before_error_ > bytes; }

  bool start_object(size_t /*size*/) override { return ++depth_ <= kMaxJsonDepth; }
  bool start_array(size_t size) override { return depth_ > 0 && start_object(size); }
  bool end_object() override { return --depth_ > 0; }
  bool end_array() override { return --depth_ > 0; }

  bool key(string_t& name) override {
    if (depth_ != 1) return true;
    is_in_kind_ = name == "kind";
    if (name == "format_version") has_version_ = true;
    return kind().empty();
  }

  bool string(string_t& value) override {
    if (depth_ == 1 && is_in_kind_) kind_ = value;
    return kind().empty();
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    bytes_before_error_ = position;
    return false;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

 private:
  int depth_ = 0;
  bool is_in_kind_ = false;  ///< the last top-level key was "kind"
  bool has_version_ = false;
  std::string kind_;
  size_t bytes_before_error_ = 0;  ///< the parser counts the end of the text as one more byte
};

/// Offers the first `kMaxDocumentBytes` of a file's text to a std::istream, a block at a time.
class DocumentBuffer : public std::streambuf {
 public:
  explicit DocumentBuffer(const InputFile& file) : text_(open_text(file)) {}

 protected:
  int_type underflow() override {
    if (bytes_read_ >= kMaxDocumentBytes) return traits_type::eof();
    const size_t count = text_->read(block_.data(), block_.size());
    if (count == 0) return traits_type::eof();

    bytes_read_ += count;
    setg(block_.data(), block_.data(), block_.data() + count);
    return traits_type::to_int_type(block_.front());
  }

 private:
  std::unique_ptr<TextStream> text_;
  std::string block_ = std::string(kHeadBytes, '\0');
  size_t bytes_read_ = 0;
};

/// Searches for the key at any depth, which is many times faster than parsing, and rules out other tools' reports.
bool mentions_format_version(TextStream& text) {
  constexpr std::string_view kQuotedKey = "\"format_version\"";
  for (size_t searched = 0; searched < kMaxDocumentBytes; searched += kHeadBytes) {
    // The blocks overlap, in case the key lies across the end of one.
    const std::string_view block = text.peek(kHeadBytes + kQuotedKey.size());
    if (has(block, kQuotedKey)) return true;
    if (block.size() <= kHeadBytes) break;
    text.skip(kHeadBytes);
  }
  return false;
}

}  // namespace

std::string read_document_kind(const InputFile& file) {
  // The head decides for a document as capplan wrote it, for JSON Lines, for a list, and for anything that is not JSON.
  const std::unique_ptr<TextStream> text = open_text(file);
  const std::string_view head = text->peek(kHeadBytes);
  DocumentKindFinder in_head;
  in_head.parse(head);
  if (!in_head.needs_more_than(head.size())) return in_head.kind();

  if (file.size > static_cast<Count>(kMaxDocumentBytes) || !mentions_format_version(*text)) return "";

  DocumentBuffer buffer(file);
  std::istream stream(&buffer);
  DocumentKindFinder in_file;
  in_file.parse(stream);
  return in_file.kind();
}

std::string document_kind(std::string_view text) {
  DocumentKindFinder finder;
  finder.parse(text);
  return finder.kind();
}

void check_document(const Json& json, const std::string& kind, const std::string& file) {
  constexpr size_t kMaxQuotedBytes = 40;

  const std::string found_kind = text_at(json, "kind");
  if (found_kind != kind) {
    refuse(file,
           fmt::format("this document is of kind \"{}\", but capplan needs a saved {} here",
                       truncate_text(found_kind, kMaxQuotedBytes), kind),
           fmt::format("save one with `capplan {} ... -o FILE.json`", kind));
  }

  const std::string version = text_at(json, "format_version");
  const std::string major_version = version.substr(0, version.find('.'));
  if (major_version != "1") {
    refuse(file,
           fmt::format("the file's format_version is \"{}\", but this version of capplan reads only 1.x",
                       truncate_text(version, kMaxQuotedBytes)),
           "use a newer version of capplan");
  }
}

}  // namespace capplan

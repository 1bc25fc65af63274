// Parses JSON within limits on depth and memory. nlohmann's parser reads the text, and its events build the values.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr const char* kCheckTheFile = "check that this is the right file";

/// A text in the form that a strict parser takes: valid UTF-8 without comments, and with NaN and Infinity in quotes.
/// It is converted a block at a time, so that a large text is never copied.
class StrictJsonText {
 public:
  /// The parser copies its iterators, so the position stays in the text. An iterator without a text is the end.
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    StrictJsonText* text = nullptr;

    char operator*() const { return text->block_[text->next_]; }
    Iterator& operator++() {
      ++text->next_;
      return *this;
    }
    bool operator==(const Iterator& /*end*/) const { return !text->has_more(); }
  };

  explicit StrictJsonText(std::string_view text) : rest_(text) {}

  /// Skips white space, and says whether anything follows it.
  bool find_value() {
    while (has_more() && std::string_view(" \t\r\n").find(block_[next_]) != std::string_view::npos) ++next_;
    return has_more();
  }
  /// Whether a character past the last one was asked for.
  [[nodiscard]] bool ran_out() const { return block_.empty(); }
  /// The line of the last character that was read.
  [[nodiscard]] long line() const {
    return line_ + std::ranges::count(std::string_view(block_).substr(0, std::max<size_t>(next_, 1) - 1), '\n');
  }

 private:
  static bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

  bool has_more() {
    if (next_ == block_.size()) convert_block();
    return next_ < block_.size();
  }

  void convert_block() {
    constexpr size_t kBlockBytes = size_t{64} * 1024;
    line_ += std::ranges::count(block_, '\n');
    block_.clear();
    next_ = 0;
    // A block never ends inside a character.
    while (!rest_.empty() && (block_.size() < kBlockBytes || !is_ascii(rest_[0]))) convert_next();
    if (!std::ranges::all_of(block_, is_ascii)) block_ = valid_utf8(block_);
  }

  void convert_next() {
    const char c = rest_[0];
    if (!in_string_ && (c == '/' || c == 'N' || c == 'I' || c == '-') && convert_extension()) return;
    if (c == '"' && !is_escaped_) in_string_ = !in_string_;
    is_escaped_ = in_string_ && c == '\\' && !is_escaped_;
    block_ += c;
    rest_.remove_prefix(1);
  }

  /// Drops a comment or quotes a number that is not finite. Returns false if neither comes next.
  bool convert_extension() {
    if (rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      return true;
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!rest_.starts_with(word)) continue;
      block_ += fmt::format("\"{}\"", word);
      rest_.remove_prefix(word.size());
      return true;
    }
    return false;
  }

  std::string_view rest_;
  std::string block_;
  size_t next_ = 0;
  long line_ = 1;  ///< of the start of the block
  bool in_string_ = false;
  bool is_escaped_ = false;
};

using JsonMembers = std::vector<std::pair<std::string, Json>>;

/// Makes an object in which the last of equal keys counts. Adding the keys to it one by one would take quadratic time,
/// and would copy every value each time that the object grew.
Json make_json_object(JsonMembers members, bool sorts_keys) {
  std::vector<size_t> order(members.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const auto key_at = [&](size_t index) -> const std::string& { return members[index].first; };
  std::ranges::stable_sort(order, {}, key_at);
  order.erase(std::ranges::unique(order, {}, key_at).begin(), order.end());
  if (!sorts_keys) std::ranges::sort(order);
  Json object = Json::object();
  auto& entries = object.get_ref<Json::object_t&>();
  entries.reserve(order.size());
  for (const size_t index : order)
    entries.emplace_back(std::move(members[index].first), std::move(members[index].second));
  return object;
}

/// Reads the values of a text one after another.
class JsonReader final : public nlohmann::json_sax<Json> {
 public:
  JsonReader(std::string_view text, const std::string& file, const JsonOptions& options)
      : text_(text),
        file_(file),
        options_(options),
        max_bytes_(std::max(256 * kMiB, options.memory_factor * text.size())) {}

  bool has_value() { return text_.find_value(); }
  Json read_value() {
    Json::sax_parse(StrictJsonText::Iterator{&text_}, StrictJsonText::Iterator{}, this, Json::input_format_t::json,
                    /*strict=*/false);
    return std::move(value_);
  }
  /// Says that the values read so far no longer take memory.
  void release_values() { bytes_ = 0; }

  bool null() override { return add_scalar(nullptr); }
  bool boolean(bool value) override { return add_scalar(value); }
  bool number_integer(number_integer_t value) override { return add_scalar(value); }
  bool number_unsigned(number_unsigned_t value) override { return add_scalar(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add_scalar(value); }
  bool string(string_t& value) override { return add_scalar(value, kHeapBytes + value.size()); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(true); }
  bool start_array(size_t /*size*/) override { return open(false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    if (skipped_depth_ > 0) return true;
    bytes_ += sizeof(std::string) / 2 + name.size();
    open_.back().members.emplace_back(name, nullptr);
    return true;
  }

  /// The parser's own message quotes the file, which may hold prompts or keys.
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    if (error.id == kNumberOverflow) fail("a number in this JSON is too large", kCheckTheFile);
    if (text_.ran_out()) fail("the JSON is cut off", "copy or write the file again");
    fail("this is not valid JSON", "look for a stray comma or quote, or a merge conflict");
  }

 private:
  // Memory is estimated, so that a file is refused alike on every machine. A value counts twice, since lists have spare
  // room, and the library needs a second list to destroy one.
  static constexpr size_t kValueBytes = 32;
  static constexpr size_t kHeapBytes = 48;  // for the header of a string, a list or an object

  /// A list or an object whose end is still to come.
  struct Container {
    bool is_object = false;
    bool may_skip = false;
    size_t bytes_before = 0;
    size_t values = 0;  ///< at any depth, but not inside containers that have to be kept
    Json::array_t items;
    JsonMembers members;
  };

  [[noreturn]] void fail(std::string message, std::string fix) const {
    refuse(Place{file_, text_.line()}, std::move(message), std::move(fix));
  }

  [[nodiscard]] bool may_skip_next() const {
    if (options_.large_keys.empty() || open_.empty()) return false;
    const Container& parent = open_.back();
    if (!parent.is_object) return parent.may_skip;
    return std::ranges::count(options_.large_keys, parent.members.back().first) == 0;
  }

  bool open(bool is_object) {
    if (open_.size() + skipped_depth_ >= kMaxJsonDepth)
      fail(fmt::format("nested more than {} deep", kMaxJsonDepth), kCheckTheFile);
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
    } else {
      open_.push_back({.is_object = is_object, .may_skip = may_skip_next(), .bytes_before = bytes_});
      bytes_ += kHeapBytes;
    }
    return true;
  }

  bool close() {
    if (skipped_depth_ > 0) {
      if (--skipped_depth_ == 0) add(Json::array({"too large to read"}), 1);
      return true;
    }
    Container done = std::move(open_.back());
    open_.pop_back();
    add(done.is_object ? make_json_object(std::move(done.members), options_.is_wide) : Json(std::move(done.items)),
        done.may_skip ? done.values + 1 : 1);
    return true;
  }

  template <typename Scalar>
  bool add_scalar(const Scalar& value, size_t heap_bytes = 0) {
    if (skipped_depth_ > 0) return true;
    bytes_ += heap_bytes;
    add(Json(value), 1);
    return true;
  }

  /// Adds a finished value, which stands for `count` values, to the innermost container.
  void add(Json value, size_t count) {
    bytes_ += kValueBytes;
    if (bytes_ > max_bytes_)
      fail(fmt::format("its values would take more than {} MiB of memory", max_bytes_ / kMiB), kCheckTheFile);
    if (open_.empty()) {
      value_ = std::move(value);
      return;
    }
    Container& parent = open_.back();
    if (parent.is_object) {
      parent.members.back().second = std::move(value);
    } else {
      parent.items.push_back(std::move(value));
    }
    parent.values += count;
    limit_innermost_container();
  }

  void limit_innermost_container() {
    const Container& container = open_.back();
    const size_t max_keys = options_.is_wide ? 1'000'000 : 10'000;
    const size_t max_unused_values = container.is_object ? 100'000 : 10'000;
    const bool has_too_many_keys = container.members.size() > max_keys;
    if (container.may_skip && (has_too_many_keys || container.values > max_unused_values)) {
      bytes_ = container.bytes_before;
      open_.pop_back();
      skipped_depth_ = 1;
    } else if (has_too_many_keys) {
      fail(fmt::format("an object has more than {} keys", show::count(max_keys)), kCheckTheFile);
    }
  }

  StrictJsonText text_;
  const std::string& file_;
  const JsonOptions& options_;
  size_t max_bytes_;
  size_t bytes_ = 0;
  size_t skipped_depth_ = 0;  ///< the open containers that are being skipped
  std::vector<Container> open_;
  Json value_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file, const JsonOptions& options) {
  JsonReader reader(text, file, options);
  if (!reader.has_value()) refuse(file, "the file is empty", kCheckTheFile);
  Json value = reader.read_value();
  if (!reader.has_value()) return value;
  reader.read_value();  // What follows may be no JSON at all, and that error has a line.
  refuse(file, "more than one JSON value", kCheckTheFile);
}

Json parse_json(std::string_view text, const std::string& file) {
  // Other programs write denser JSON than capplan does: a reply of Prometheus takes up to twelve times its size.
  const bool is_own_document = !document_kind(text.substr(0, kHeadBytes)).empty();
  return parse_json(text, file, is_own_document ? JsonOptions() : JsonOptions{.memory_factor = 12});
}

std::vector<Json> parse_json_values(std::string_view text, const std::string& file, const JsonOptions& options) {
  JsonReader reader(text, file, options);
  std::vector<Json> values;
  while (reader.has_value()) values.push_back(reader.read_value());
  return values;
}

void visit_json_values(std::string_view text, const std::string& file, const JsonOptions& options,
                       const std::function<void(const Json&)>& visit) {
  JsonReader reader(text, file, options);
  while (reader.has_value()) {
    visit(reader.read_value());
    reader.release_values();
  }
}

}  // namespace capplan

// Parses JSON within limits on depth and memory. nlohmann's parser reads the text, and its events build the values.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/show.h"
#include "io/json_input.h"

namespace capplan {
namespace {

constexpr const char* kCheckTheFile = "check that this is the right file";

using JsonMembers = std::vector<std::pair<std::string, Json>>;

/// Makes an object in which the last of equal keys counts. Adding the keys to it one by one would take quadratic time,
/// and would copy every value each time that the object grew.
Json make_json_object(JsonMembers members, bool sorts_keys) {
  // The indexes start in reverse, so that the first of equal keys after a stable sort is the last in the text.
  std::vector<size_t> order(members.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const auto key_at = [&](size_t index) -> const std::string& { return members[index].first; };
  std::ranges::stable_sort(order, {}, key_at);
  order.erase(std::ranges::unique(order, {}, key_at).begin(), order.end());
  if (!sorts_keys) std::ranges::sort(order);

  Json object = Json::object();
  auto& entries = object.get_ref<Json::object_t&>();
  entries.reserve(order.size());
  for (const size_t index : order) {
    entries.emplace_back(std::move(members[index].first), std::move(members[index].second));
  }
  return object;
}

/// Reads the values of a text one after another. The overrides are the parser's events, and return true to go on.
class JsonReader final : public nlohmann::json_sax<Json> {
 public:
  JsonReader(std::string_view text, const std::string& file, const JsonOptions& options)
      : input_(text),
        file_(file),
        options_(options),
        max_bytes_(std::max(kMinMemoryLimit, options.memory_factor * text.size())) {}

  /// Returns whether the text has anything left but white space and comments.
  bool has_value() { return input_.skip_to_value(); }

  /// Parses the next value. Throws InputError if it is invalid or past a limit.
  Json read_value() {
    Json::sax_parse(JsonInput::Iterator{&input_}, JsonInput::Iterator{}, this, Json::input_format_t::json,
                    /*strict=*/false, /*ignore_comments=*/true);
    return std::move(value_);
  }

  /// Returns the part of the value that had been read when `read_value` failed.
  Json take_partial_value() {
    is_limited_ = false;
    while (!open_.empty()) close();
    return std::move(value_);
  }

  /// Notes that the values read so far no longer take memory.
  void release_values() { bytes_ = 0; }

  bool null() override { return add_scalar(nullptr); }
  bool boolean(bool value) override { return add_scalar(value); }
  bool number_integer(number_integer_t value) override { return add_scalar(value); }
  bool number_unsigned(number_unsigned_t value) override { return add_scalar(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add_scalar(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(/*is_object=*/true); }
  bool start_array(size_t /*size*/) override { return open(/*is_object=*/false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool string(string_t& value) override {
    input_.end_string();
    return add_scalar(value, kHeapBytes + value.size());
  }

  bool key(string_t& name) override {
    input_.end_string();
    if (skipped_depth_ > 0) return true;

    bytes_ += kKeyBytes + name.size();
    open_.back().members.emplace_back(name, nullptr);
    return true;
  }

  /// The parser's own message is not used, because it quotes the file, which may hold prompts or keys.
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    if (error.id == kNumberOverflow) fail("a number in this JSON is too large", kCheckTheFile);
    if (input_.has_run_out()) fail("the JSON is cut off", "copy or write the file again");
    fail("this is not valid JSON", "look for a stray comma or quote, or a merge conflict");
  }

 private:
  // Memory is estimated, so that a file is refused alike on every machine. A value counts twice, since lists have spare
  // room, and the library needs a second list to destroy one.
  static constexpr size_t kValueBytes = 32;
  static constexpr size_t kKeyBytes = 16;
  static constexpr size_t kHeapBytes = 48;  // for the header of a string, a list or an object

  // JsonOptions explains these limits.
  static constexpr size_t kMinMemoryLimit = 256 * kMiB;
  static constexpr size_t kMaxKeys = 10'000;
  static constexpr size_t kMaxKeysIfWide = 1'000'000;
  static constexpr size_t kMaxUnusedValuesInList = 10'000;
  static constexpr size_t kMaxUnusedValuesInObject = 100'000;

  /// A list or an object whose end is still to come.
  struct Container {
    bool is_object = false;
    bool may_skip = false;    ///< the reader does not need it if it is large
    size_t bytes_before = 0;  ///< the memory in use when it was opened
    size_t values = 0;        ///< at any depth, but not inside containers that have to be kept
    Json::array_t items;      ///< of a list
    JsonMembers members;      ///< of an object
  };

  [[noreturn]] void fail(std::string message, std::string fix) const {
    refuse(Place{file_, input_.count_lines_read()}, std::move(message), std::move(fix));
  }

  /// Returns whether the container that is being opened may be skipped. An item of a list follows its list.
  [[nodiscard]] bool may_skip_next() const {
    if (options_.large_keys.empty() || open_.empty()) return false;

    const Container& parent = open_.back();
    if (!parent.is_object) return parent.may_skip;
    const std::string& name = parent.members.back().first;
    return std::ranges::find(options_.large_keys, name) == options_.large_keys.end();
  }

  bool open(bool is_object) {
    if (open_.size() + skipped_depth_ >= kMaxJsonDepth) {
      fail(fmt::format("the JSON is nested more than {} levels deep", kMaxJsonDepth), kCheckTheFile);
    }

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
      --skipped_depth_;
      if (skipped_depth_ == 0) add(Json::array({"too large to read"}), 1);
      return true;
    }

    Container closed = std::move(open_.back());
    open_.pop_back();

    // What has to be kept does not count towards skipping the container around it.
    const size_t count = closed.may_skip ? closed.values + 1 : 1;
    if (closed.is_object) {
      add(make_json_object(std::move(closed.members), options_.is_wide), count);
    } else {
      add(Json(std::move(closed.items)), count);
    }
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
    if (is_limited_ && bytes_ > max_bytes_) {
      fail(fmt::format("the values in this JSON would take more than {} MiB of memory", max_bytes_ / kMiB),
           kCheckTheFile);
    }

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
    if (is_limited_) limit_innermost_container();
  }

  /// Starts to skip the innermost container if it is large and not needed, and refuses one that has too many keys.
  void limit_innermost_container() {
    const Container& container = open_.back();
    const size_t max_keys = options_.is_wide ? kMaxKeysIfWide : kMaxKeys;
    const size_t max_unused_values = container.is_object ? kMaxUnusedValuesInObject : kMaxUnusedValuesInList;
    const bool has_too_many_keys = container.members.size() > max_keys;

    if (container.may_skip && (has_too_many_keys || container.values > max_unused_values)) {
      bytes_ = container.bytes_before;
      open_.pop_back();
      skipped_depth_ = 1;
    } else if (has_too_many_keys) {
      fail(fmt::format("an object has more than {} keys", show::count(max_keys)), kCheckTheFile);
    }
  }

  JsonInput input_;
  const std::string& file_;
  const JsonOptions& options_;
  size_t max_bytes_;
  size_t bytes_ = 0;             ///< the estimated memory of the values so far
  bool is_limited_ = true;       ///< false while a partial value is closed, which must not fail again
  size_t skipped_depth_ = 0;     ///< the number of open containers that are being skipped
  std::vector<Container> open_;  ///< from the outermost to the innermost
  Json value_;                   ///< the last value that was finished at the top level
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file, const JsonOptions& options) {
  JsonReader reader(text, file, options);
  if (!reader.has_value()) refuse(file, "the file is empty", kCheckTheFile);
  Json value = reader.read_value();
  if (!reader.has_value()) return value;

  reader.read_value();  // What follows may be no JSON at all, and that error has a line.
  refuse(file, "the file has more than one JSON value", kCheckTheFile);
}

Json parse_json(std::string_view text, const std::string& file) {
  // Other programs write denser JSON than capplan does: a reply of Prometheus takes up to twelve times its size.
  constexpr size_t kForeignMemoryFactor = 12;

  JsonOptions options;
  const bool is_own_document = !document_kind(text.substr(0, kHeadBytes)).empty();
  if (!is_own_document) options.memory_factor = kForeignMemoryFactor;
  return parse_json(text, file, options);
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

Json parse_json_head(std::string_view head) {
  const std::string no_file;
  const JsonOptions options;
  JsonReader reader(head, no_file, options);
  try {
    return reader.read_value();
  } catch (const InputError&) {
    return reader.take_partial_value();
  }
}

std::vector<Json> parse_json_head_values(std::string_view head) {
  const std::string no_file;
  const JsonOptions options;
  JsonReader reader(head, no_file, options);
  std::vector<Json> values;
  try {
    while (reader.has_value()) values.push_back(reader.read_value());
  } catch (const InputError&) {
    values.push_back(reader.take_partial_value());
  }
  return values;
}

}  // namespace capplan

#include "logs/formats/json/json_rows.h"

#include <simdjson.h>

#include <cstring>

#include "capplan/util/encoding.h"
#include "logs/formats/json/json_records.h"
#include "logs/formats/json/json_shape.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

constexpr Problem kNotJson{"it is not one whole JSON object", "export the log again, with one object on each line"};

}  // namespace

/// A key that has been met, and what it means.
struct JsonKey {
  std::string quoted;  ///< as written, with its closing quote
  std::string path;
  std::vector<Binding> bindings;
  bool leads_on = false;
  bool holds_json = false;
  std::vector<std::unique_ptr<JsonKey>> children;
};

class JsonRows::Walker {
 public:
  Walker(const Columns& columns, RowSink& sink) : columns_(columns), sink_(sink) {}

  size_t read(Chunk& chunk) {
    std::string_view text(chunk.begin(), chunk.size);
    // Text in another encoding is no reason to lose a row.
    if (!simdjson::validate_utf8(text.data(), text.size())) text = sink_.keep(valid_utf8(text));
    end_ = text.data() + text.size();
    size_t line = 0;
    for (const char* at = text.data(); at < end_;) {
      const char* next = read_by_shape(at);
      if (next != at) {
        table_.first_line = std::exchange(line, line + table_.lines);
        sink_.accept_all(table_, chunk.cut && next == end_);
      } else {
        next = static_cast<const char*>(std::memchr(at, '\n', end_ - at)) + 1;
        read_line({at, next - 1}, line++, chunk.cut && next == end_);
      }
      at = next;
    }
    return line;
  }

  void read_nested(JsonKey& key, std::string_view text, Cells& cells) {
    if (!has(text, "{") || nested_) return;
    const std::string_view padded = sink_.keep(std::string(text.substr(text.find('{'))));
    const char* const outer_end = std::exchange(end_, padded.data() + padded.size());
    nested_ = true;
    read_object(nested_parser_, padded, key, cells);
    nested_ = false;
    end_ = outer_end;
  }

  JsonKey& column(const std::string& name) {
    const auto [entry, fresh] = columns_of_json_.try_emplace(name);
    if (fresh) entry->second.path = name;
    return entry->second;
  }

 private:
  /// Its bit in `filled_` stands for all later slots too.
  static constexpr size_t kLastFlaggedSlot = 63;

  void clear_cells() {
    for (std::uint64_t left = std::exchange(filled_, 0); left != 0; left &= left - 1) {
      const auto slot = static_cast<size_t>(std::countr_zero(left));
      cells_[slot] = {};
      if (slot == kLastFlaggedSlot) std::fill(cells_.begin() + slot, cells_.end(), Cell());
    }
  }

  /// Fills `table_` with the lines from `at` on that have one known shape, and returns what follows them.
  const char* read_by_shape(const char* at) {
    for (const JsonShape& shape : shapes_) {
      if (const char* next = shape.read(at, end_, table_); next != at) return next;
    }
    return at;
  }

  /// Keeps the latest few. Where lines are all unlike, it soon tries only now and then.
  void learn_shape(std::string_view line) {
    constexpr size_t kMostShapes = 4;
    if (!has_shape_) return;
    ++parsed_;
    if (parsed_ > 16 && parsed_ % 256 != 0) return;
    auto shape = JsonShape::of(line, found_);
    if (!shape) return;
    if (shapes_.size() == kMostShapes) shapes_.erase(shapes_.begin());
    shapes_.push_back(std::move(*shape));
  }

  void read_line(std::string_view text, size_t line, bool cut) {
    const std::string_view whole_line = text;
    if (!text.starts_with('{') || !text.ends_with('}')) {
      if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
      text = trim(text);
      if (text.ends_with(',')) text.remove_suffix(1);
      if (text.empty() || text.starts_with('#') || text.starts_with("//")) return;
      if (const size_t prefix = json_prefix_bytes(text); prefix > 0) return read_behind_prefix(text, prefix, line, cut);
    }
    if (read_whole(text)) {
      learn_shape(whole_line);
      return sink_.accept(cells_, line, cut);
    }
    sink_.reject(kNotJson, line, cut);
  }

  /// A container's runtime puts its own time and stream before each line, and passes on what is no JSON too.
  void read_behind_prefix(std::string_view text, size_t prefix, size_t line, bool cut) {
    static constexpr Binding kTimeOfThePrefix{kTime};
    if (prefix == text.size()) return;
    if (!read_whole(text.substr(prefix))) return sink_.reject(kNotJson, line, cut);
    if (cells_[kTime].binding == nullptr && cells_[kDate].binding == nullptr) {
      cells_[kTime] = {text.substr(0, text.find(' ')), &kTimeOfThePrefix};
      filled_ |= 1U << kTime;
      sink_.saw(kTime);
    }
    sink_.accept(cells_, line, cut);
  }

  bool read_whole(std::string_view text) {
    clear_cells();
    found_.clear();
    has_shape_ = true;
    return read_object(parser_, text, root_, cells_);
  }

  bool read_object(ondemand::parser& parser, std::string_view text, JsonKey& key, Cells& cells) {
    ondemand::document document;
    ondemand::object object;
    if (!text.ends_with('}') && !trim(text).ends_with('}')) return false;
    if (parser.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING).get(document) !=
        simdjson::SUCCESS)
      return false;
    if (document.get_object().get(object) != simdjson::SUCCESS || !walk(object, key, cells, 0)) return false;
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;  // nothing follows the object
  }

  [[nodiscard]] bool is_key(const JsonKey& key, const char* raw) const {
    return end_ - raw >= std::ssize(key.quoted) && std::memcmp(raw, key.quoted.data(), key.quoted.size()) == 0;
  }

  /// Rows mostly repeat the order of their keys, so the search starts after the key before. Null for a key of no use.
  JsonKey* find_key(JsonKey& parent, const char* raw, size_t& next) {
    const size_t known = parent.children.size();
    for (size_t tried = 0; tried < known; ++tried, ++next) {
      if (next >= known) next = 0;
      if (is_key(*parent.children[next], raw)) return parent.children[next++].get();
    }
    const char* close = raw;
    while (*close != '"') close += *close == '\\' ? 2 : 1;
    auto key = std::make_unique<JsonKey>(JsonKey{std::string(raw, close + 1)});
    key->path = (parent.path.empty() ? "" : parent.path + ".") + std::string(raw, close);
    key->bindings = columns_.bindings_of(key->path);
    key->leads_on = columns_.leads_to_columns(key->path);
    for (const Binding& binding : key->bindings) sink_.saw(binding.slot);
    key->holds_json = std::erase_if(key->bindings, [](const Binding& b) { return b.slot == kNestedJson; }) > 0;
    key->leads_on = key->leads_on || key->holds_json;
    constexpr size_t kMostRemembered = 256;
    if (known >= kMostRemembered && key->bindings.empty() && !key->leads_on) return nullptr;
    return parent.children.emplace_back(std::move(key)).get();
  }

  /// A scalar without its quotes, or an array as it is written. Null is empty.
  bool text_of(ondemand::value& value, std::string_view token, std::string_view& text) {
    if (token[0] == '[') {
      ondemand::array array;
      return value.get_array().get(array) == simdjson::SUCCESS && array.raw_json().get(text) == simdjson::SUCCESS;
    }
    while (token.size() > 1 && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
    if (token[0] != '"') {
      text = token[0] == '{' || token == "null" ? "" : token;
      return true;
    }
    text = token.substr(1, token.size() - 2);
    if (std::memchr(text.data(), '\\', text.size()) == nullptr) return true;
    if (value.get_string().get(text) != simdjson::SUCCESS) return false;
    text = sink_.keep(std::string(text));
    return true;
  }

  bool walk(ondemand::object& object, JsonKey& parent, Cells& cells, int depth) {
    constexpr int kDeepest = 8;
    size_t next = 0;
    for (auto entry : object) {
      ondemand::field field;
      if (std::move(entry).get(field) != simdjson::SUCCESS) return false;
      JsonKey* key = find_key(parent, field.key().raw(), next);
      if (key == nullptr || (key->bindings.empty() && !key->leads_on)) continue;
      ondemand::value& value = field.value();
      const std::string_view token = value.raw_json_token();
      if (token.empty()) return false;
      if (key->holds_json && token[0] != '{') has_shape_ = false;  // the next line may have an object in a string here
      if (token[0] == '{') {
        ondemand::object inner;
        if (!key->leads_on || depth == kDeepest) continue;
        if (value.get_object().get(inner) != simdjson::SUCCESS || !walk(inner, *key, cells, depth + 1)) return false;
      } else if (!key->bindings.empty() || (key->holds_json && token[0] == '"')) {
        std::string_view text;
        if (!text_of(value, token, text)) return false;
        if (key->holds_json) {
          read_nested(*key, text, cells);
        } else {
          for (const Binding& binding : key->bindings) {
            fill_cell(cells[binding.slot], text, binding);
            filled_ |= std::uint64_t{1} << std::min(binding.slot, kLastFlaggedSlot);
          }
        }
        if (!nested_) found_.push_back({&token.front(), &key->bindings});
      }
    }
    return true;
  }

  const Columns& columns_;
  RowSink& sink_;
  ondemand::parser parser_;
  ondemand::parser nested_parser_;
  JsonKey root_;
  std::map<std::string, JsonKey> columns_of_json_;
  Cells cells_{};
  std::uint64_t filled_ = 0;
  const char* end_ = nullptr;
  bool nested_ = false;
  std::vector<JsonShape> shapes_;
  FieldTable table_;
  std::vector<FoundValue> found_;
  bool has_shape_ = false;
  size_t parsed_ = 0;
};

JsonRows::JsonRows(const Columns& columns, RowSink& sink) : walker_(std::make_unique<Walker>(columns, sink)) {}
JsonRows::~JsonRows() = default;

size_t JsonRows::read(Chunk& chunk) { return walker_->read(chunk); }

void JsonRows::read_nested(const std::string& name, std::string_view text, Cells& cells) {
  walker_->read_nested(walker_->column(name), text, cells);
}

}  // namespace capplan::logs

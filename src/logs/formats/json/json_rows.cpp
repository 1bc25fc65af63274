#include "logs/formats/json/json_rows.h"

#include <cstring>

#include "capplan/util/encoding.h"
#include "logs/formats/json/json_object.h"
#include "logs/formats/json/json_records.h"

namespace capplan::logs {
namespace {

constexpr Problem kNotJson{"it is not one complete JSON object", "export the log again, with one object on each line"};

/// Removes a byte-order mark, white space, and the comma that follows an element of an array.
std::string_view strip_json_line(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = trim(text);
  if (text.ends_with(',')) text.remove_suffix(1);
  return text;
}

}  // namespace

JsonRows::JsonRows(const Columns& columns, RowSink& sink)
    : sink_(sink),
      line_reader_(std::make_unique<JsonObjectReader>(columns, sink, true)),
      field_reader_(std::make_unique<JsonObjectReader>(columns, sink, false)) {}

JsonRows::~JsonRows() = default;

size_t JsonRows::read(Chunk& chunk) {
  // Text in another encoding is no reason to lose a row.
  std::string_view text(chunk.begin(), chunk.size);
  if (!simdjson::validate_utf8(text.data(), text.size())) text = sink_.keep(to_valid_utf8(text));

  JsonLineCursor cursor{.next = text.data(), .end = text.data() + text.size(), .is_last_cut_off = chunk.is_cut_off};
  while (cursor.next < cursor.end) {
    if (read_by_shapes(cursor)) continue;
    const auto* line_feed = static_cast<const char*>(std::memchr(cursor.next, '\n', cursor.end - cursor.next));
    parse_line({cursor.next, line_feed}, cursor.line, line_feed + 1 == cursor.end && chunk.is_cut_off);
    cursor.next = line_feed + 1;
    ++cursor.line;
  }
  return cursor.line;
}

void JsonRows::read_nested(const std::string& name, std::string_view text, Cells& cells) {
  const auto [entry, is_new] = field_keys_.try_emplace(name);
  if (is_new) entry->second.path = name;
  field_reader_->read_from_text(text, entry->second, cells);
}

/// Lets each known shape read the lines that it can, and returns whether any did.
bool JsonRows::read_by_shapes(JsonLineCursor& cursor) {
  const size_t first_line = cursor.line;
  for (JsonShape& shape : shapes_) shape.read_lines(cursor, sink_);
  return cursor.line > first_line;
}

void JsonRows::parse_line(std::string_view text, size_t line, bool is_cut_off) {
  std::string_view object = text;
  if (!text.starts_with('{') || !text.ends_with('}')) {
    object = strip_json_line(text);
    if (object.empty() || object.starts_with('#') || object.starts_with("//")) return;
    const size_t prefix_bytes = measure_json_prefix(object);
    if (prefix_bytes > 0) return parse_behind_prefix(object, prefix_bytes, line, is_cut_off);
  }

  if (!parse_object(object)) return sink_.reject(kNotJson, line, is_cut_off);
  learn_shape(text);
  sink_.accept(cells_, line, is_cut_off);
}

/// A container's runtime puts its own time and stream before each line. It also passes on lines that are not JSON,
/// which are skipped.
void JsonRows::parse_behind_prefix(std::string_view text, size_t prefix_bytes, size_t line, bool is_cut_off) {
  if (prefix_bytes == text.size()) return;
  if (!parse_object(text.substr(prefix_bytes))) return sink_.reject(kNotJson, line, is_cut_off);

  if (cells_[kTime].binding == nullptr && cells_[kDate].binding == nullptr) {
    static constexpr Binding kTimeOfPrefix{kTime};
    cells_[kTime] = {text.substr(0, text.find(' ')), &kTimeOfPrefix};
    sink_.note_column(kTime);
  }
  sink_.accept(cells_, line, is_cut_off);
}

/// Replaces `cells_` by those of the object. Returns false unless the text is one whole object.
bool JsonRows::parse_object(std::string_view text) {
  // Few cells are filled, so only those are cleared. The time may have come from a prefix.
  cells_[kTime] = {};
  for (const FoundValue& value : line_reader_->found()) {
    for (const Binding& binding : value.key->bindings) cells_[binding.slot] = {};
  }
  return line_reader_->read(text, line_keys_, cells_);
}

/// Keeps the shape of the line that was just parsed, among the latest few.
void JsonRows::learn_shape(std::string_view text) {
  constexpr size_t kMostShapes = 4;
  constexpr size_t kFirstLinesTried = 16;
  constexpr size_t kLinesBetweenTries = 256;
  if (line_reader_->may_have_json_text()) return;

  // Where lines are all unlike, learning from each would only cost time.
  ++parsed_lines_;
  if (parsed_lines_ > kFirstLinesTried && parsed_lines_ % kLinesBetweenTries != 0) return;

  std::optional<JsonShape> shape = JsonShape::learn(text, line_reader_->found());
  if (!shape) return;
  if (shapes_.size() == kMostShapes) shapes_.erase(shapes_.begin());
  shapes_.push_back(std::move(*shape));
}

}  // namespace capplan::logs

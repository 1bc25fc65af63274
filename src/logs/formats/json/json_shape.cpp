#include "logs/formats/json/json_shape.h"

#include <bit>

#include "logs/formats/sixteen_bytes.h"

namespace capplan::logs {
namespace {

/// Returns whether the byte can be a part of a number, or of true, false or null.
bool is_bare_scalar_byte(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '+'; }

/// Returns the first byte from `text` on that `flag` flags. It has to flag a line feed, so that the search ends.
template <typename Flag>
const char* find_first_flagged(const char* text, Flag flag) {
  for (;; text += sizeof(SixteenBytes)) {
    const std::uint32_t bits = flags_to_bits(flag(load_sixteen(text)));
    if (bits != 0) return text + static_cast<unsigned>(std::countr_zero(bits));
  }
}

/// Returns the first quote, backslash or control character.
inline const char* skip_plain_characters(const char* text) {
  return find_first_flagged(text, [](SixteenBytes bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); });
}

/// Returns the end of the number or the word at `start`, or null if there is none.
inline const char* skip_bare_scalar(const char* start) {
  const char* end = find_first_flagged(start, [](SixteenBytes bytes) {
    const auto characters = reinterpret_cast<SixteenFlags>(bytes);  // SSE2 compares signed bytes in one step.
    return (characters < '0') | (characters > '9');
  });
  while (*end != ',' && is_bare_scalar_byte(*end)) ++end;
  return end == start ? nullptr : end;
}

/// Returns the end of the scalar at `start`, or null if there is none, or if it is a string that is not closed.
inline const char* skip_json_scalar(const char* start) {
  if (*start != '"') return skip_bare_scalar(start);
  const char* stop = skip_plain_characters(start + 1);
  while (*stop == '\\' && static_cast<unsigned char>(stop[1]) >= ' ') stop = skip_plain_characters(stop + 2);
  return *stop == '"' ? stop + 1 : nullptr;
}

/// Sets `text` to the scalar at `start`, without its quotes. A null is empty. Returns the end of the scalar, or null if
/// there is none or it has an escape.
inline const char* read_plain_scalar(const char* start, std::string_view& text) {
  if (*start == '"') {
    const char* const stop = skip_plain_characters(start + 1);
    text = {start + 1, stop};
    return *stop == '"' ? stop + 1 : nullptr;
  }
  const char* const end = skip_bare_scalar(start);
  if (end == nullptr) return nullptr;
  text = {start, end};
  if (*start == 'n' && text == "null") text = "";
  return end;
}

}  // namespace

JsonShape::Literal::Literal(std::string_view text) : text_(text) {
  const size_t head_bytes = text.copy(head_.data(), head_.size());
  head_bits_ = (std::uint64_t{1} << head_bytes) - 1;
}

[[gnu::always_inline]] inline bool JsonShape::Literal::is_at(const char* position, const char* end) const {
  constexpr size_t kHalf = sizeof(SixteenBytes);
  std::uint32_t equal_bits = flags_to_bits(load_sixteen(position) == load_sixteen(head_.data()));
  if (size() <= kHalf) return (equal_bits & head_bits_) == head_bits_;

  equal_bits |= flags_to_bits(load_sixteen(position + kHalf) == load_sixteen(head_.data() + kHalf)) << kHalf;
  if ((equal_bits & head_bits_) != head_bits_) return false;
  return size() <= head_.size() || std::string_view(position, end).starts_with(text_);
}

void JsonShape::assign_slots() {
  std::array<int, kMaxSlots> claims{};
  for (const Value& value : values_) {
    if (value.key == nullptr) continue;
    for (const Binding& binding : value.key->bindings) ++claims.at(binding.slot);
  }

  for (Value& value : values_) {
    if (value.key == nullptr) continue;
    const std::vector<Binding>& bindings = value.key->bindings;
    if (bindings.size() == 1 && claims.at(bindings[0].slot) == 1) {
      value.own_slot = bindings[0].slot;
      cells_[bindings[0].slot].binding = bindings.data();
    } else {
      for (const Binding& binding : bindings) shared_slots_.push_back(binding.slot);
    }
  }
}

std::optional<JsonShape> JsonShape::learn(std::string_view line, const std::vector<FoundValue>& found) {
  constexpr size_t kMostValues = 64;
  const char* const end = line.data() + line.size();
  const auto starts_scalar = [](char c) { return c == '"' || is_bare_scalar_byte(c); };

  JsonShape shape;
  auto next_found = found.begin();
  const char* literal_start = line.data();
  const char* scalar = std::find_if(literal_start, end, starts_scalar);
  while (scalar != end) {
    const char* const scalar_end = skip_json_scalar(scalar);
    if (scalar_end == nullptr || scalar_end >= end || scalar == literal_start) return std::nullopt;
    if (shape.values_.size() == kMostValues) return std::nullopt;

    // A key is a part of the literal before the next value.
    const bool is_key = trim({scalar_end, end}).starts_with(':');
    if (!is_key) {
      const JsonKey* key = nullptr;
      if (next_found != found.end() && next_found->start == scalar) key = (next_found++)->key;
      shape.values_.push_back({Literal({literal_start, scalar}), key});
      literal_start = scalar_end;
    }
    scalar = std::find_if(scalar_end, end, starts_scalar);
  }

  if (next_found != found.end()) return std::nullopt;
  shape.ending_ = Literal({literal_start, end + 1});
  shape.assign_slots();
  return shape;
}

/// If the line has this shape, fills the cells and returns the start of the next line. Otherwise returns null.
[[gnu::always_inline]] inline const char* JsonShape::match(const char* line, const char* end) {
  for (const size_t slot : shared_slots_) cells_[slot] = {};

  const char* next = line;
  for (const Value& value : values_) {
    if (!value.before.is_at(next, end)) return nullptr;
    next += value.before.size();

    if (value.own_slot) {
      next = read_plain_scalar(next, cells_[*value.own_slot].text);
    } else if (value.key == nullptr) {
      next = skip_json_scalar(next);
    } else {
      std::string_view text;
      next = read_plain_scalar(next, text);
      for (const Binding& binding : value.key->bindings) offer_to_cell(cells_[binding.slot], text, binding);
    }
    if (next == nullptr) return nullptr;
  }
  return ending_.is_at(next, end) ? next + ending_.size() : nullptr;
}

void JsonShape::read_lines(JsonLineCursor& cursor, RowSink& sink) {
  // The loop works on a copy, which can stay in registers.
  JsonLineCursor place = cursor;
  for (; place.next < place.end; ++place.line) {
    const char* const next_line = match(place.next, place.end);
    if (next_line == nullptr) break;
    place.next = next_line;
    sink.accept(cells_, place.line, place.next == place.end && place.is_last_cut_off);
  }
  cursor = place;
}

}  // namespace capplan::logs

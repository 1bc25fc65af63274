#include "logs/formats/json/json_shape.h"

#include "logs/formats/sixteen_bytes.h"

namespace capplan::logs {
namespace {

bool is_bare_scalar_byte(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '+'; }

/// The first byte from `at` on that `stops` marks. A line feed has to be among those.
template <typename Stops>
const char* first_stop(const char* at, Stops stops) {
  for (;; at += 16) {
    if (const std::uint32_t marks = bits_of(stops(sixteen_at(at)))) return at + std::countr_zero(marks);
  }
}

/// After the scalar at `at`, or null.
inline const char* after_scalar(const char* at) {
  if (*at != '"') {
    const char* end = first_stop(at, [](SixteenBytes bytes) { return (bytes < '0') | (bytes > '9'); });
    while (*end != ',' && is_bare_scalar_byte(*end)) ++end;
    return end == at ? nullptr : end;
  }
  for (++at;; at += 2) {
    at = first_stop(
        at, [](SixteenBytes bytes) { return (bytes == '"') | (bytes == '\\') | ((bytes < ' ') & (bytes >= 0)); });
    if (*at == '"') return at + 1;
    if (*at != '\\' || static_cast<unsigned char>(at[1]) < ' ') return nullptr;
  }
}

}  // namespace

void JsonShape::add_part(std::string_view before, const std::vector<Binding>* bindings) {
  if (bindings != nullptr) {
    for (const Binding& binding : *bindings) bound_.emplace_back(width_, binding);
    ++width_;
  }
  Part& part = parts_.emplace_back(Part{.text = std::string(before), .is_wanted = bindings != nullptr});
  const size_t bytes = before.copy(part.head.data(), part.head.size());
  part.head_bits = (std::uint64_t{1} << bytes) - 1;
}

std::optional<JsonShape> JsonShape::of(std::string_view line, const std::vector<FoundValue>& found) {
  constexpr size_t kMostValues = 64;
  JsonShape shape;
  size_t matched = 0;
  const char* before = line.data();
  const char* const end = line.data() + line.size();
  for (const char* at = before; at < end;) {
    if (*at != '"' && !is_bare_scalar_byte(*at)) {
      ++at;
      continue;
    }
    const char* after = after_scalar(at);
    if (after == nullptr || at == before || after >= end || shape.parts_.size() == kMostValues) return std::nullopt;
    if (!trim({after, end}).starts_with(':')) {
      const bool is_column = matched < found.size() && found[matched].start == at;
      shape.add_part({before, at}, is_column ? found[matched++].bindings : nullptr);
      before = after;
    }
    at = after;
  }
  shape.add_part({before, end + 1}, nullptr);  // with the line feed
  return matched == found.size() ? std::optional(std::move(shape)) : std::nullopt;
}

inline bool JsonShape::Part::is_at(const char* at, const char* end) const {
  std::uint32_t same = bits_of(sixteen_at(at) == sixteen_at(head.data()));
  if (text.size() <= 16) return (same & head_bits) == head_bits;
  same |= bits_of(sixteen_at(at + 16) == sixteen_at(head.data() + 16)) << 16;
  return (same & head_bits) == head_bits && (text.size() <= head.size() || std::string_view(at, end).starts_with(text));
}

inline const char* JsonShape::read_line(const char* at, const char* end, std::string_view* fields) const {
  for (const Part& part : std::span(parts_).first(parts_.size() - 1)) {
    if (!part.is_at(at, end)) return nullptr;
    const char* const value = at + part.text.size();
    if (part.is_wanted && *value == '"') {
      at = first_stop(value + 1, [](SixteenBytes bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); });
      if (*at != '"') return nullptr;  // only simdjson reads escapes and what is past ASCII
      *fields++ = {value + 1, at++};
      continue;
    }
    at = after_scalar(value);
    if (at == nullptr) return nullptr;
    if (part.is_wanted)
      *fields++ = *value == 'n' && std::string_view(value, at) == "null" ? "" : std::string_view(value, at);
  }
  return parts_.back().is_at(at, end) ? at + parts_.back().text.size() : nullptr;
}

const char* JsonShape::read(const char* at, const char* end, FieldTable& table) const {
  table.bound = bound_;
  table.width = width_;
  table.fields.resize(std::max(table.fields.size(), width_ * FieldTable::kMostLines));
  size_t lines = 0;
  for (std::string_view* fields = table.fields.data(); lines < FieldTable::kMostLines && at < end;
       ++lines, fields += width_) {
    const char* const next = read_line(at, end, fields);
    if (next == nullptr) break;
    at = next;
  }
  table.lines = lines;
  return at;
}

}  // namespace capplan::logs

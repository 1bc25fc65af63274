#include "evidence/traffic/json_shape.h"

#include "evidence/traffic/words.h"

namespace capplan::logs {
namespace {

bool is_bare_scalar_byte(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '+'; }

/// The first byte from `at` on that `stops` marks. A line feed has to be among those.
template <typename Stops>
const char* first_stop(const char* at, Stops stops) {
  for (;; at += 8) {
    if (const std::uint64_t marks = stops(word_at(at))) return at + std::countr_zero(marks) / 8;
  }
}

/// After the scalar at `at`, or null. Text that is wanted has to be ASCII without escapes.
inline const char* after_scalar(const char* at, bool wanted) {
  if (*at != '"') {
    const char* end = first_stop(at, non_digits);
    while (is_bare_scalar_byte(*end)) ++end;
    return end == at ? nullptr : end;
  }
  const std::uint64_t non_ascii = wanted ? kEachByte * 0x80 : 0;
  for (++at;; at += 2) {
    at = first_stop(at, [&](std::uint64_t word) {
      return bytes_equal(word, '"') | bytes_equal(word, '\\') | bytes_below(word, ' ') | (word & non_ascii);
    });
    if (*at == '"') return at + 1;
    if (*at != '\\' || wanted || static_cast<unsigned char>(at[1]) < ' ') return nullptr;
  }
}

}  // namespace

void JsonShape::add_part(std::string_view before, const std::vector<Binding>* bindings) {
  parts_.push_back({words_.size(), before.size(), bindings});
  for (size_t at = 0; at < before.size(); at += 8)
    words_.push_back(first_bytes(word_at(before.data() + at), std::min<size_t>(8, before.size() - at)));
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
    const char* after = after_scalar(at, false);
    if (after == nullptr || after >= end || shape.parts_.size() == kMostValues) return std::nullopt;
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

const char* JsonShape::read(const char* at, const char* end, Cells& cells, std::uint64_t& filled) const {
  for (const Part& part : parts_) {
    if (static_cast<size_t>(end - at) < part.bytes) return nullptr;
    const std::uint64_t* word = words_.data() + part.first_word;
    std::uint64_t difference = 0;
    size_t done = 0;
    for (; done + 8 < part.bytes; done += 8) difference |= word_at(at + done) ^ *word++;
    if (part.bytes == 0 || (difference | (first_bytes(word_at(at + done), part.bytes - done) ^ *word)) != 0)
      return nullptr;
    at += part.bytes;
    if (&part == &parts_.back()) break;
    const char* after = after_scalar(at, part.bindings != nullptr);
    if (after == nullptr) return nullptr;
    if (part.bindings != nullptr) {
      const std::string_view text = *at == '"' ? std::string_view(at + 1, after - 1) : std::string_view(at, after);
      fill_cells(*part.bindings, *at == 'n' && text == "null" ? "" : text, cells, filled);
    }
    at = after;
  }
  return at - 1;
}

}  // namespace capplan::logs

#include "logs/rows/token_counts.h"

#include <cassert>
#include <charconv>
#include <cmath>

#include "capplan/io/cell_numbers.h"

namespace capplan::logs {
namespace {

/// Returns whether the text is a negative number, or is too long a word to mean "missing" as "null" does.
bool is_plainly_no_count(std::string_view text) {
  constexpr size_t kLongestWordForMissing = 4;
  if (text[0] == '-') return is_all_digits(text.substr(1, 1));
  return is_letter(text[0]) && trim(text).size() > kLongestWordForMissing;
}

std::optional<Count> parse_token_number(std::string_view text, TokenStyle style) {
  constexpr double kMostTokens = 1e15;
  const CellNumber number = read_cell_number(text, {.decimal_comma = style.decimal_comma, .whole = true});
  if (number.state == CellNumber::State::kMissing) return kUnknownTokens;
  if (number.state != CellNumber::State::kNumber) return std::nullopt;
  if (!is_one_of(number.unit, {"", "tokens"}) || number.value > kMostTokens) return std::nullopt;
  if (style.must_be_whole && number.value != std::round(number.value)) return std::nullopt;
  return std::llround(number.value);
}

/// Returns the tokens in a block. Some formats have an id for the last, partial block of a prompt, and some do not.
Count infer_block_tokens(const Cells& cells, Count prompt) {
  constexpr Count kQwenBailianBlock = 16;
  constexpr Count kMooncakeBlock = 512;
  const Count usual = cells[kChatId].binding != nullptr ? kQwenBailianBlock : kMooncakeBlock;
  const Count ids = std::ranges::count(cells[kHashIds].text, ',') + 1;
  for (const Count block : std::array<Count, 8>{usual, 64, 16, 32, 128, 256, 512, 1024}) {
    if (prompt / block == ids || divide_up(prompt, block) == ids) return block;
  }
  return usual;
}

}  // namespace

[[gnu::noinline]] std::optional<Count> read_formatted_token_count(std::string_view text, TokenStyle style) {
  assert(!text.empty());
  // Reading every way to write a number is slow, so the usual odd counts are settled first: -1, a sentence, and 12.5.
  if (is_plainly_no_count(text)) return std::nullopt;
  const bool has_one_decimal = text.size() > 2 && text[text.size() - 2] == '.' && is_digit(text.back());
  std::uint64_t whole_part = 0;
  if (style.must_be_whole && has_one_decimal && read_short_number(text.substr(0, text.size() - 2), whole_part)) {
    if (text.back() != '0') return std::nullopt;
    return static_cast<Count>(whole_part);
  }
  return parse_token_number(text, style);
}

[[gnu::noinline]] TokenCounts add_prompt_parts(TokenCounts counts, const Cells& cells, TokenStyle style) {
  bool has_readable_parts = true;
  const auto read_part = [&](size_t slot) {
    return has_readable_parts ? read_token_count(cells[slot].text, style, has_readable_parts) : kUnknownTokens;
  };
  const Count input = read_part(kInput);
  const Count cache_read = read_part(kCacheRead);
  const Count cache_write = read_part(kCacheWrite);
  if (!has_readable_parts) counts.is_readable = false;

  // The prompt is the sum of its parts, so it stays unknown if any of them cannot be read.
  const bool input_includes_cache = counts.cached >= 0;
  if (counts.prompt < 0 && input >= 0 && has_readable_parts) {
    counts.prompt = input;
    if (!input_includes_cache) counts.prompt += std::max<Count>(0, cache_read) + std::max<Count>(0, cache_write);
  }
  if (counts.cached < 0 && cells[kCacheRead].binding != nullptr) {
    counts.cached = cache_read >= 0 ? cache_read : kNullTokens;
  }
  return counts;
}

[[gnu::noinline]] void add_prefix_blocks(const Cells& cells, Count prompt, size_t file,
                                         std::vector<PrefixBlock>& blocks) {
  // An agent's trace is known by the vague name of its time.
  constexpr int kBitsOfIdInFile = 40;
  const bool ids_start_anew = cells[kTime].binding != nullptr && cells[kTime].binding->is_vague;
  const std::uint64_t scope = ids_start_anew ? std::uint64_t{file} << kBitsOfIdInFile : 0;

  const Count block_tokens = infer_block_tokens(cells, prompt);
  const char* next = cells[kHashIds].text.data();
  const char* const end = next + cells[kHashIds].text.size();
  for (Count tokens_left = prompt; tokens_left > 0; tokens_left -= block_tokens) {
    next = std::find_if(next, end, is_digit);
    if (next == end) return;
    std::uint64_t id = 0;
    next = std::from_chars(next, end, id).ptr;
    blocks.push_back({id ^ scope, static_cast<std::uint32_t>(std::min(block_tokens, tokens_left))});
  }
}

}  // namespace capplan::logs

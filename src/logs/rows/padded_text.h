// Reads short texts eight bytes at a time, as 64-bit words. The fields of a log have unpredictable lengths, so a loop
// over their bytes would mispredict a branch for each field. A word may reach past the end of its text, which is why
// texts are padded.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace capplan::logs {

/// Every chunk, and every cell that is not empty, is followed by at least so many readable bytes.
constexpr size_t kPadding = 128;
constexpr size_t kWordBytes = sizeof(std::uint64_t);

/// Returns the eight bytes at `bytes` as a word whose lowest byte is the first.
inline std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  if constexpr (std::endian::native == std::endian::big) word = __builtin_bswap64(word);
  return word;
}

/// Returns a word with all but its first `count` bytes cleared. `count` is from 0 to 8.
constexpr std::uint64_t first_bytes(std::uint64_t word, size_t count) {
  // There are two shifts because one shift by 64 bits is undefined.
  const std::uint64_t later_bytes = ~std::uint64_t{0} << (4 * count) << (4 * count);
  return word & ~later_bytes;
}

/// Reads a padded text of one to eight digits into `number`. Returns false for any other text.
[[gnu::always_inline]] inline bool read_short_number(std::string_view text, std::uint64_t& number) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  if (text.empty() || text.size() > kWordBytes) return false;

  // Each digit becomes its value. The shift drops what follows the text, and puts zeros before it.
  std::uint64_t word = (word_at(&text.front()) ^ (kEachByte * '0')) << (64 - 8 * text.size());
  const std::uint64_t bytes_above_nine = ((word + kEachByte * (0x80 - 10)) | word) & (kEachByte * 0x80);
  if (bytes_above_nine != 0) return false;

  // Neighbours are joined into four numbers of two digits, then two of four, and then one of eight.
  word = (word * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
  word = (word * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
  number = (word * (std::uint64_t{10000} << 32 | 1)) >> 32;
  return true;
}

}  // namespace capplan::logs

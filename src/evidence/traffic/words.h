#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

/// Eight bytes at a time. Short fields have unpredictable lengths, and a loop over their bytes mispredicts on each.
namespace capplan::logs {

/// Every chunk, and every cell that is not empty, is followed by at least so many readable bytes.
constexpr size_t kPadding = 128;
constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// The first byte is the lowest.
inline std::uint64_t word_at(const char* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

/// The first `bytes` of a word, from 0 to 8.
inline std::uint64_t first_bytes(std::uint64_t word, size_t bytes) {
  return word & ~(~std::uint64_t{0} << (4 * bytes) << (4 * bytes));
}

/// The top bit of the first byte that is below `limit` (at most 128), and perhaps of later ones.
inline std::uint64_t bytes_below(std::uint64_t word, unsigned limit) {
  return (word - kEachByte * limit) & ~word & (kEachByte * 0x80);
}
inline std::uint64_t bytes_equal(std::uint64_t word, char c) { return bytes_below(word ^ (kEachByte * c), 1); }
/// The top bit of the first byte that is no digit, and perhaps of later ones.
inline std::uint64_t non_digits(std::uint64_t word) {
  return ((word + kEachByte * 0x46) | (word - kEachByte * '0')) & (kEachByte * 0x80);
}

/// The number in a text of one to eight digits; false for any other text.
[[gnu::always_inline]] inline bool read_short_number(std::string_view text, std::uint64_t& number) {
  if (text.size() - 1 >= 8) return false;
  std::uint64_t word = word_at(&text.front());
  if (first_bytes(non_digits(word), text.size()) != 0) return false;
  word = (word & (kEachByte * 0x0F)) << (64 - 8 * text.size());
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  number = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
  return true;
}

}  // namespace capplan::logs

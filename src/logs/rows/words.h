#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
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

/// The number in a text of one to eight digits; false for any other text.
[[gnu::always_inline]] inline bool read_short_number(std::string_view text, std::uint64_t& number) {
  if (text.size() - 1 >= 8) return false;
  // The shift drops what follows the text, and leads it with zeros.
  std::uint64_t word = (word_at(&text.front()) ^ (kEachByte * '0')) << (64 - 8 * text.size());
  if ((((word + kEachByte * (0x80 - 10)) | word) & (kEachByte * 0x80)) != 0) return false;
  word = (word * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
  word = (word * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
  number = (word * (std::uint64_t{10000} << 32 | 1)) >> 32;
  return true;
}

/// Calls visit(index, place) for each of `places`. They are loaded four at a time, because a processor without
/// speculative store bypass holds back each load until the addresses of all earlier stores are known.
template <typename Visit>
[[gnu::always_inline]] inline void each_place(std::span<const std::uint16_t> places, Visit visit) {
  size_t i = 0;
  for (; i + 4 <= places.size(); i += 4) {
    const std::array<size_t, 4> four = {places[i], places[i + 1], places[i + 2], places[i + 3]};
    for (size_t k = 0; k < four.size(); ++k) visit(i + k, four[k]);
  }
  for (; i < places.size(); ++i) visit(i, places[i]);
}

}  // namespace capplan::logs

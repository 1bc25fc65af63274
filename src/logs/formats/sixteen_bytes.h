// Compares sixteen bytes at once, to find the ends of fields. It uses the vector types of GCC and Clang, which compile
// for any processor. SSE2 is a part of every x86-64.
#pragma once

#include <cstdint>
#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace capplan::logs {

/// Operators work on each byte by itself.
using SixteenBytes = unsigned char __attribute__((vector_size(16)));
/// The result of a comparison, with -1 for each byte of which it is true and 0 for the others.
using SixteenFlags = signed char __attribute__((vector_size(16)));

/// Returns the sixteen bytes that start at `text`.
inline SixteenBytes load_sixteen(const char* text) {
  SixteenBytes bytes{};
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

/// Returns a bit for each flag. The lowest is that of the first byte.
inline std::uint32_t flags_to_bits(SixteenFlags flags) {
#ifdef __SSE2__
  return _mm_movemask_epi8(reinterpret_cast<__m128i>(flags));
#else
  std::uint32_t bits = 0;
  for (int i = 0; i < 16; ++i) bits |= std::uint32_t{flags[i] < 0} << i;
  return bits;
#endif
}

}  // namespace capplan::logs

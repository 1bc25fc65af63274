#pragma once

#include <cstdint>
#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace capplan::logs {

/// Comparing gives -1 in each byte for which it holds. A byte past ASCII is negative.
using SixteenBytes = signed char __attribute__((vector_size(16)));

inline SixteenBytes sixteen_at(const char* at) {
  SixteenBytes bytes{};
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

/// A bit for each negative byte, the first byte's lowest.
inline std::uint32_t bits_of(SixteenBytes bytes) {
#ifdef __SSE2__
  return _mm_movemask_epi8(reinterpret_cast<__m128i>(bytes));
#else
  std::uint32_t bits = 0;
  for (int i = 0; i < 16; ++i) bits |= std::uint32_t{bytes[i] < 0} << i;
  return bits;
#endif
}

}  // namespace capplan::logs

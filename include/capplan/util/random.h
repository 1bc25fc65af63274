#pragma once

#include <cstdint>

/// Pseudo-random numbers that are the same on every platform, which the standard's distributions do not promise.
namespace capplan {

/// SplitMix64's output function: close numbers give unrelated ones.
constexpr std::uint64_t scrambled(std::uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// From 0 up to, and not including, 1.
constexpr double share_from(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

}  // namespace capplan

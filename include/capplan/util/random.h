// Pseudo-random numbers that are the same on every platform, which the standard's distributions do not promise.
#pragma once

#include <cstdint>

namespace capplan {

/// Returns the first output of the SplitMix64 generator for this seed. Close seeds give unrelated results, so it serves
/// both as a hash and as a random number for each index.
constexpr std::uint64_t splitmix64(std::uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// Turns random bits into a number from 0 up to, but not including, 1. It uses the top 53, which fit in a double.
constexpr double to_unit_interval(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

}  // namespace capplan

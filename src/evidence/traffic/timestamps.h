#pragma once

#include <array>
#include <string_view>

#include "capplan/evidence/traffic.h"

namespace capplan::logs {

constexpr Count kMicros = 1'000'000;

/// What the dates that were read say about whether the day or the month comes first.
struct OrderEvidence {
  bool day_first = false;
  bool month_first = false;
  bool ambiguous = false;
};

/// Reads times as microseconds since 1970, or since the start of a trace.
class TimeReader {
 public:
  enum class Outcome { kRead, kNotATime, kNeedsUnit };

  explicit TimeReader(const LogOptions& options);

  /// `format_unit` is the seconds in one unit of a relative time where the file's format tells, or else 0.
  Outcome read(std::string_view text, double format_unit, Count& micros);
  [[nodiscard]] const OrderEvidence& evidence() const { return evidence_; }

 private:
  bool read_iso(std::string_view text, Count& micros);
  Outcome read_other(std::string_view text, double format_unit, Count& micros);
  bool read_any_date(std::string_view text, Count& micros);
  MaybeDate in_order(int first, int second, int year, bool dotted);
  Outcome read_number(std::string_view text, double format_unit, Count& micros) const;

  double unit_;
  bool order_given_;
  bool month_first_;
  OrderEvidence evidence_;
  std::array<char, 10> cached_date_{};
  Count cached_seconds_ = 0;
};

}  // namespace capplan::logs

#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <string_view>

#include "capplan/logs/read_logs.h"

namespace capplan::logs {

constexpr Count kMicros = 1'000'000;
/// A time that is further than this from the others is a stray.
constexpr Count kStrayDays = 183;

/// What the dates that were read say about whether the day or the month comes first.
struct OrderEvidence {
  bool day_first = false;
  bool month_first = false;
  bool ambiguous = false;
};

/// Whether clocks go back in that hour somewhere in Europe, the Americas or Australasia, if it is a local time.
bool may_be_repeated_hour(Count second);

/// Reads times as microseconds since 1970, or since the start of a trace.
class TimeReader {
 public:
  enum class Outcome { kRead, kNotATime, kNeedsUnit, kNeedsZone };

  explicit TimeReader(const LogOptions& options);

  /// `format_unit` is the seconds in one unit of a relative time where the file's format tells, or else 0.
  Outcome read(std::string_view text, double format_unit, Count& micros);
  /// For the time that was read last, if the clocks went back over it: the seconds to its second occurrence. Else 0.
  [[nodiscard]] Count repeats_after() const { return repeats_after_; }
  /// Whether any time named no zone, and was taken for UTC.
  [[nodiscard]] bool assumed_utc() const { return assumed_utc_; }
  [[nodiscard]] const OrderEvidence& evidence() const { return evidence_; }

 private:
  bool read_iso_minute(std::string_view text);
  bool read_iso(std::string_view text, Count& micros);
  Outcome read_other(std::string_view text, double format_unit, Count& micros);
  bool apply_zone(std::string_view text, Count& micros);
  bool add_clock(std::string_view text, Count& micros);
  void from_local(const cctz::time_zone& zone, Count& micros);
  bool read_any_date(std::string_view text, Count& micros);
  MaybeDate in_order(int first, int second, int year, bool dotted);
  Outcome read_number(std::string_view text, double format_unit, Count& micros);

  std::optional<cctz::time_zone> zone_;
  std::map<std::string, std::optional<cctz::time_zone>, std::less<>> named_zones_;
  Count repeats_after_ = 0;
  bool assumed_utc_ = false;
  bool needs_zone_ = false;
  double unit_;
  bool order_given_;
  bool month_first_;
  OrderEvidence evidence_;
  std::string last_minute_ = "1970-01-01T00:00";
  Count last_day_seconds_ = 0;
  Count last_minute_seconds_ = 0;
};

}  // namespace capplan::logs

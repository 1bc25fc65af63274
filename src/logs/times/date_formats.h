// Reads the dates and clock times that are not in ISO 8601, such as "Oct 1, 2026 @ 09:30:00.000" (Kibana) and
// "01/Oct/2026:09:30:00" (nginx), with cctz::parse over tables of formats.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "capplan/util/date.h"

namespace capplan::logs {

/// What the dates that were read so far say about whether the day or the month comes first.
struct DateOrderEvidence {
  bool day_first = false;    ///< some date, such as 25/03/2026, can only have its day first
  bool month_first = false;  ///< some date, such as 03/25/2026, can only have its month first
  bool ambiguous = false;    ///< some date, such as 03/04/2026, can be read either way
};

/// A written time, cut before its hour.
struct DateAndClock {
  std::string_view date;
  std::string_view clock;  ///< includes any zone; only the zone or nothing where the text has no clock time
};

/// Cuts a text such as "Oct 1, 2026 @ 09:30 PDT" into "Oct 1, 2026" and "09:30 PDT". It checks neither part.
DateAndClock split_date_and_clock(std::string_view text);

/// A clock time, and the text that follows it.
struct ClockTime {
  Count micros = 0;  ///< since midnight
  std::string_view zone;
};

/// Reads a time such as "9:30", "09:30:00,250" or "9:30:00 PM" from the front of `text`. Returns nothing if the text
/// does not begin with a valid time.
std::optional<ClockTime> parse_clock(std::string_view text);

/// Reads the dates of one log, and collects evidence on the order of their days and months.
class DateParser {
 public:
  /// `date_order` is "dmy", "mdy", or "" if the user has not said.
  explicit DateParser(std::string date_order);

  /// Reads a day, a month and a year, after any weekday. Returns nothing if the text is no valid date. An ambiguous
  /// date is read with its day first unless the user has given the order, so the caller has to check `evidence`.
  MaybeDate parse(std::string_view text);

  /// Returns what the dates have shown so far. It stays empty if the user has given the order.
  [[nodiscard]] const DateOrderEvidence& evidence() const { return evidence_; }

 private:
  MaybeDate parse_unambiguous(const std::string& fields);
  MaybeDate parse_day_and_month(const std::string& fields, bool is_dotted);

  std::string date_order_;
  DateOrderEvidence evidence_;
  size_t last_format_ = 0;  ///< the format that worked last, which is tried first
  // Neighbouring rows nearly always have the same date, so the last answer is kept.
  std::string last_text_;
  MaybeDate last_date_;
};

}  // namespace capplan::logs

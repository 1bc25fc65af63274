#pragma once

#include <array>

#include "capplan/evidence/traffic.h"

namespace capplan::logs {

/// What a column can mean. Columns that only `by` or `where` name get the slots from kFirstNamed on.
enum Slot : size_t {
  kTime,
  kDate,
  kPrompt,  ///< includes cached tokens
  kInput,   ///< includes them with OpenAI's details, and excludes them beside Anthropic's cache counts
  kOutput,
  kCached,
  kCacheRead,
  kCacheWrite,
  kRequests,
  kFailedRequests,
  kRps,
  kValue,  ///< a count or a rate; only the user knows
  kStatus,
  kResponseCacheHit,
  kHashIds,
  kChatId,
  kSpanId,
  kObject,
  kRequestId,
  kNestedJson,
  kModel,
  kTenant,
  kPriority,
  kFirstNamed
};

constexpr size_t kMaxSlots = kFirstNamed + 40;  // each has a bit in a 64-bit mask

/// One column's claim on a slot. The lowest rank wins.
struct Binding {
  size_t slot = 0;
  int rank = 0;
  double seconds_per_unit =
      0;  ///< of a numeric time, or of the range that a rate is counted over, where the name tells
  bool zero_is_failure = false;    ///< BurstGPT's response tokens
  bool null_is_not_model = false;  ///< Envoy logs MCP calls with no model
  bool is_hour = false;            ///< a time, or the hour of the day beside a date
};

struct Cell {
  std::string_view text;
  const Binding* binding = nullptr;  ///< null when the row has no such column
};

using Cells = std::array<Cell, kMaxSlots>;

/// Knows the field names of every supported format, and those that the user gave.
class Columns {
 public:
  Columns(const LogOptions& options, const std::vector<LogFilter>& filters);

  /// The slots of a column, or of a dotted path into JSON.
  [[nodiscard]] std::vector<Binding> bindings_of(std::string_view path) const;
  /// Whether a JSON object at `path` can hold such a column.
  [[nodiscard]] bool leads_to_columns(std::string_view path) const;
  /// The slot of a column that `by` or `where` names.
  [[nodiscard]] size_t slot_of(const std::string& name) const;
  [[nodiscard]] size_t slots() const { return kFirstNamed + named_.size(); }
  [[nodiscard]] const std::map<size_t, std::string>& given() const { return given_; }

 private:
  [[nodiscard]] std::optional<Binding> known_binding(std::string_view path) const;

  std::map<size_t, std::string> given_;
  Strings named_;
};

}  // namespace capplan::logs

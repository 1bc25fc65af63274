#pragma once

#include <array>
#include <set>

#include "capplan/logs/read_logs.h"

namespace capplan::logs {

constexpr size_t kMostLabels = 6;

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
  kEnd,
  kFirstToken,  ///< a time
  kTtftColumn,
  kE2eColumn,
  kReplicas,
  kError,
  kResponseCacheHit,
  kHashIds,
  kChatId,
  kSpanId,
  kTraceId,
  kParentId,
  kObject,
  kRequestId,
  kNestedJson,
  // These, and the named ones, tell the series of a rollup apart.
  kOperation,
  kMethod,
  kPath,
  kStatus,
  kOtherStatus,  ///< where a log has two, such as a word and an HTTP code
  kModel,
  kTenant,
  kPriority,
  kSeries,  ///< the name of a column, where each series has its own
  kFirstLabel,
  kFirstNamed = kFirstLabel + kMostLabels
};

constexpr size_t kMaxSlots = kFirstNamed + 40;

/// One column's claim on a slot. The lowest rank wins.
struct Binding {
  size_t slot = 0;
  int rank = 0;
  double seconds_per_unit =
      0;  ///< of a numeric time or a latency, or of the range that a rate is counted over, where the name tells
  bool zero_is_failure = false;    ///< BurstGPT's response tokens, and Envoy's response code
  bool null_is_not_model = false;  ///< Envoy logs MCP calls with no model
  bool is_hour = false;            ///< a time, or the hour of the day beside a date
  bool is_mean = false;            ///< tokens of a rollup, for each request and not for all
  bool is_end = false;             ///< a time that was stamped when the request completed
  bool is_counter = false;         ///< requests since the server started
  bool may_be_counter = false;     ///< by its name
  bool is_vague = false;           ///< a name such as "type", which may mean anything
};

struct Cell {
  std::string_view text;
  const Binding* binding = nullptr;  ///< null when the row has no such column
};
using Cells = std::array<Cell, kMaxSlots>;

/// What the first rows showed that the names of their columns do not.
struct Lessons {
  std::map<std::string, std::optional<Binding>, std::less<>> bindings;  ///< by path; none for a name that misleads
  bool has_tokens = false;
  bool is_rollup = false;
  bool has_ttft = false;
  bool has_e2e = false;
  bool is_stamped_at_end = false;
  Strings latencies_without_unit;
};

/// Gives each column its slots: those that the user named, those that the rows showed, and those of its name.
class Columns {
 public:
  Columns(const LogOptions& options, const std::vector<LogFilter>& filters);

  void learn(Lessons lessons) { lessons_ = std::move(lessons); }
  /// Null until the first rows have been looked at.
  [[nodiscard]] const Lessons* lessons() const { return lessons_ ? &*lessons_ : nullptr; }

  /// The slots of a column, or of a dotted path into JSON.
  [[nodiscard]] std::vector<Binding> bindings_of(std::string_view path) const;
  /// Whether a JSON object at `path` can hold such a column.
  [[nodiscard]] bool leads_to_columns(std::string_view path) const;
  /// The slot of a column that `by` or `where` names.
  [[nodiscard]] size_t slot_of(const std::string& name) const;
  [[nodiscard]] size_t slots() const { return kFirstNamed + named_.size(); }
  /// By slot, without those that were given as "none".
  [[nodiscard]] const std::map<size_t, std::string>& given() const { return given_; }
  /// Whether the user has said what fills the slot, or that nothing does.
  [[nodiscard]] bool is_settled(size_t slot) const { return settled_.contains(slot); }

 private:
  [[nodiscard]] std::optional<Binding> known_binding(std::string_view path) const;

  std::map<size_t, std::string> given_;
  std::map<size_t, Binding> given_as_;
  std::set<size_t> settled_;
  Strings named_;
  std::optional<Lessons> lessons_;
};

/// The role that a user would give for this binding, or "".
std::string role_of(const Binding& binding);

}  // namespace capplan::logs

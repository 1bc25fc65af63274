#include "logs/formats/csv/csv_header.h"

#include <fmt/format.h>

#include <cassert>
#include <map>

#include "capplan/io/csv.h"
#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"

namespace capplan::logs {
namespace {

bool has_field_for(const CsvLayout& layout, size_t slot) {
  return std::ranges::any_of(layout.bound, [&](const BoundField& bound) { return bound.binding.slot == slot; });
}

CsvLayout build_layout(Strings names, char separator, const Columns& columns) {
  CsvLayout layout{separator, std::move(names)};
  std::vector<BoundField> claims;
  for (size_t field = 0; field < layout.names.size(); ++field) {
    if (!layout.names[field].empty()) layout.least_fields = field + 1;
    for (const Binding& binding : columns.find_bindings(layout.names[field])) claims.push_back({field, binding});
  }

  // Of the fields that claim a slot, the first with the lowest rank gets it.
  std::map<size_t, BoundField> best_by_slot;
  for (const BoundField& claim : claims) {
    BoundField& best = best_by_slot.try_emplace(claim.binding.slot, claim).first->second;
    if (claim.binding.rank < best.binding.rank) best = claim;
  }
  for (const auto& [slot, best] : best_by_slot) layout.bound.push_back(best);

  // But all fields that count requests equally well are series, which are added up.
  const size_t count_slot = best_by_slot.contains(kRequests) ? kRequests : kRps;
  for (const BoundField& claim : claims) {
    if (claim.binding.slot == count_slot && claim.binding.rank == best_by_slot.at(count_slot).binding.rank) {
      layout.series_fields.push_back(claim.field);
    }
  }
  return layout;
}

/// Returns " (it has a, b and c)" for a message. If the file has no header, the names are the fields of a row, so only
/// those are shown that cannot be a prompt or an API key.
std::string list_harmless_names(const Strings& names) {
  constexpr size_t kLongestName = 24;
  constexpr size_t kMostNames = 12;
  Strings shown;
  for (const std::string& name : names) {
    const bool is_short_word = !name.empty() && name.size() <= kLongestName && is_letter(name[0]) && !has(name, " ");
    if (is_short_word && !name.starts_with("sk-")) shown.push_back(name);
  }
  if (shown.empty()) return "";
  return fmt::format(" (the header has {})", format_short_list(shown, kMostNames));
}

void check_given_columns(const CsvLayout& layout, const Columns& columns, const Place& place) {
  // A dotted name may lead into a cell that holds JSON, and only the first rows can show which cells do.
  const bool may_hold_json = has_field_for(layout, kNestedJson) || columns.inferred_schema() == nullptr;
  for (const auto& [slot, name] : columns.given()) {
    if (has_field_for(layout, slot) || (has(name, ".") && may_hold_json)) continue;
    refuse(place, fmt::format("no column is named \"{}\"{}", name, list_harmless_names(layout.names)),
           "correct the name in --column");
  }
}

/// Only the columns that a user could name have to be unique, and series may share a name.
void check_unique_names(const CsvLayout& layout, const Place& place) {
  for (const auto& [field, binding] : layout.bound) {
    const bool is_series = layout.series_fields.size() > 1 && binding.slot >= kRequests && binding.slot <= kRps;
    const bool can_be_named = !find_role_name(binding).empty() || binding.slot >= kFirstNamed;
    if (is_series || !can_be_named) continue;
    if (std::ranges::count(layout.names, normalize_name(layout.names[field]), normalize_name) > 1) {
      refuse(place,
             fmt::format("two columns are named \"{}\", so it is ambiguous which one to read", layout.names[field]),
             "remove or rename one of the two columns");
    }
  }
}

void check_layout(const CsvLayout& layout, const Columns& columns, const Place& place) {
  check_given_columns(layout, columns, place);
  check_unique_names(layout, place);
}

/// Returns a score by which lines compete to be the header. A line such as "Date,1 October" above the table has a value
/// where a header has another name.
std::pair<size_t, Count> score_header(const CsvLayout& layout) {
  const auto is_word = [](const std::string& name) { return !name.empty() && !is_digit(name[0]); };
  return {layout.bound.size(), std::ranges::count_if(layout.names, is_word)};
}

/// Returns the line and the separator that give the most known columns, among them a time.
std::optional<CsvHeader> find_best_header(const Strings& lines, const Columns& columns) {
  constexpr size_t kMostTitleLines = 50;
  std::optional<CsvHeader> best;
  size_t bytes = 0;
  for (size_t line = 0; line < std::min(lines.size(), kMostTitleLines); ++line) {
    bytes += lines[line].size() + 1;
    for (const char separator : kCsvSeparators) {
      if (separator != ',' && !has(lines[line], {&separator, 1})) continue;
      CsvLayout layout = build_layout(split_csv_line(lines[line], separator), separator, columns);
      if (!has_field_for(layout, kTime) && !has_field_for(layout, kDate)) continue;
      if (!best || score_header(layout) > score_header(best->layout)) best = {std::move(layout), bytes, line + 1};
    }
  }
  return best;
}

/// Takes the first line for the header, if it holds only names and has a row below it.
std::optional<CsvHeader> try_first_line_as_header(const Strings& lines, const Columns& columns) {
  const char separator =
      *std::ranges::max_element(kCsvSeparators, {}, [&](char c) { return std::ranges::count(lines[0], c); });
  CsvLayout layout = build_layout(split_csv_line(lines[0], separator), separator, columns);
  const auto is_value = [](const std::string& name) { return !name.empty() && (is_digit(name[0]) || has(name, ": ")); };
  if (lines.size() < 2 || std::ranges::any_of(layout.names, is_value)) return std::nullopt;
  return CsvHeader{std::move(layout), lines[0].size() + 1, 1};
}

void refuse_engine_log(std::string_view head, const std::string& path) {
  const auto is_in_head = [&](std::string_view text) { return has(head, text); };
  if (std::ranges::none_of(std::array{"INFO:     ", "Received request ", "Avg prompt throughput", "Prefill batch"},
                           is_in_head))
    return;
  refuse(path, "this is an inference engine's own log, which does not record the time and the lengths of each request",
         "use the request log of your gateway instead, or read the engine's metrics with --prometheus");
}

[[noreturn]] void refuse_missing_header(const std::string& first_line, const Columns& columns,
                                        const std::string& path) {
  Strings most_names;
  for (const char separator : kCsvSeparators) {
    if (separator != ',' && !has(first_line, {&separator, 1})) continue;
    Strings names = split_csv_line(first_line, separator);
    if (names.size() > most_names.size()) most_names = std::move(names);
  }
  const std::string time = columns.given().contains(kTime) ? double_quoted(columns.given().at(kTime)) : "time";
  refuse(Place{path, 1}, fmt::format("found no header with a {} column{}", time, list_harmless_names(most_names)),
         "add a header line, or name the time column with --column (traffic.columns in a plan)");
}

/// Rewrites each record below a later header, so that its fields are in the order of the first header.
class CsvRealigner {
 public:
  CsvRealigner(const CsvLayout& layout, const Columns& columns) : layout_(&layout), columns_(&columns) {}

  void operator()(const CsvRecord& record, std::string_view text, std::string& output) {
    if (is_header_again(*layout_, record.fields)) {
      follow_header({record.fields.begin(), record.fields.end()});
      output += '\n';
    } else if (sources_.empty() || record.fields.size() < 2) {
      output += text;
    } else {
      write_realigned(record, output);
    }
  }

 private:
  void follow_header(const Strings& names) {
    sources_.clear();
    for (const std::string& name : layout_->names) {
      sources_.push_back(std::ranges::find(names, normalize_name(name), normalize_name) - names.begin());
    }

    // A column that was renamed is found by its role.
    const CsvLayout later = build_layout(names, layout_->separator, *columns_);
    for (const auto& [field, binding] : later.bound) {
      const std::string role = find_role_name(binding);
      const auto original = std::ranges::find(layout_->bound, role,
                                              [](const BoundField& bound) { return find_role_name(bound.binding); });
      if (role.empty() || original == layout_->bound.end()) continue;
      if (sources_[original->field] == names.size()) sources_[original->field] = field;
    }
  }

  void write_realigned(const CsvRecord& record, std::string& output) const {
    for (const size_t source : sources_) {
      const std::string field(source < record.fields.size() ? record.fields[source] : "");
      output += fmt::format("\"{}\"{}", replace_all(field, "\"", "\"\""), layout_->separator);
    }
    output.back() = '\n';
  }

  const CsvLayout* layout_;
  const Columns* columns_;
  /// For each field of the first header, its index in the current one, which is past the end if it has gone. This is
  /// empty below the first header.
  std::vector<size_t> sources_;
};

}  // namespace

CsvHeader find_csv_header(std::string_view head, const Columns& columns, const std::string& path) {
  const std::string_view start = head.substr(0, 512);
  if (start.find('\0') != std::string_view::npos && !has(start, "\n")) {
    refuse(path, "this is not a text file", "use a log in CSV, TSV or JSON format");
  }

  const Strings lines = split(head, '\n');
  std::optional<CsvHeader> header = find_best_header(lines, columns);
  // At the first look, the time may still be found by its values, under a name that is not known.
  const bool may_infer_time = columns.inferred_schema() == nullptr && !columns.is_settled(kTime);
  if (!header) refuse_engine_log(head, path);
  if (!header && may_infer_time) header = try_first_line_as_header(lines, columns);
  if (!header) refuse_missing_header(lines[0], columns, path);

  header->bytes = std::min(header->bytes, head.size());
  check_layout(header->layout, columns, {path, static_cast<long>(header->lines)});
  return std::move(*header);
}

CsvLayout build_checked_layout(const Strings& names, const Columns& columns, const Place& place) {
  CsvLayout layout = build_layout(names, ',', columns);
  check_layout(layout, columns, place);
  return layout;
}

bool is_header_again(const CsvLayout& layout, std::span<const std::string_view> fields) {
  assert(!layout.bound.empty());
  const std::string& time_name = layout.names[layout.bound.front().field];
  const auto is_number = [](std::string_view field) { return !field.empty() && is_digit(field[0]); };
  const auto is_time_name = [&](std::string_view field) {
    return is_same_name(field, time_name) || names_a_time(field);
  };
  return fields.size() >= std::min<size_t>(2, layout.names.size()) && std::ranges::none_of(fields, is_number) &&
         std::ranges::any_of(fields, is_time_name);
}

Transform make_csv_realigner(const CsvLayout& layout, const Columns& columns) {
  return make_csv_transform(layout.separator, CsvRealigner(layout, columns));
}

}  // namespace capplan::logs

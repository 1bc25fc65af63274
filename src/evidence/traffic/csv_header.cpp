#include "evidence/traffic/csv_header.h"

#include <fmt/format.h>

#include "evidence/csv.h"
#include "evidence/traffic/rows.h"

namespace capplan::logs {
namespace {

constexpr size_t kMostTitleLines = 50;

const Binding* binding_for(const CsvLayout& layout, size_t slot) {
  const auto found = std::ranges::find_if(layout.bound, [&](const auto& bound) { return bound.second.slot == slot; });
  return found == layout.bound.end() ? nullptr : &found->second;
}

bool has_time(const CsvLayout& layout) {
  return binding_for(layout, kTime) != nullptr || binding_for(layout, kDate) != nullptr;
}

CsvLayout layout_of(Strings names, char separator, const Columns& columns) {
  CsvLayout layout{separator, std::move(names)};
  std::map<size_t, std::pair<size_t, Binding>> best;
  std::multimap<std::pair<size_t, int>, size_t> series;
  for (size_t field = 0; field < layout.names.size(); ++field) {
    if (!layout.names[field].empty()) layout.least_fields = field + 1;
    for (const Binding& binding : columns.bindings_of(layout.names[field])) {
      const auto [entry, fresh] = best.try_emplace(binding.slot, field, binding);
      if (!fresh && binding.rank < entry->second.second.rank) entry->second = {field, binding};
      if (binding.slot == kRequests || binding.slot == kRps)
        series.emplace(std::pair(binding.slot, binding.rank), field);
    }
  }
  for (const auto& [slot, bound] : best) layout.bound.push_back(bound);
  const size_t counted = best.contains(kRequests) ? kRequests : kRps;
  if (!best.contains(counted)) return layout;
  const auto [first, last] = series.equal_range({counted, best[counted].second.rank});
  for (auto one = first; one != last; ++one) layout.summed.push_back(one->second);
  return layout;
}

/// Names that cannot be a prompt, should the file have no header.
std::string harmless_names(const Strings& names) {
  Strings shown;
  for (const std::string& name : names) {
    if (!name.empty() && name.size() <= 24 && is_letter(name[0]) && !has(name, " ") && !name.starts_with("sk-"))
      shown.push_back(name);
  }
  return shown.empty() ? "" : fmt::format(" (it has {})", listed_first(shown, 12));
}

/// Beside token counts, other numbers are usually latencies and prices.
bool may_count_requests(const std::string& column) {
  const std::string name = folded(column);
  return is_one_of(name, {"n", "hits", "volume", "value"}) || name.ends_with("requests") || name.ends_with("reqs") ||
         (name.ends_with("calls") && !has(name, "tool"));
}

/// A time and a column of numbers may be a series. Grafana's units say so; anything else is remembered for later.
void explain_numbers(CsvLayout& layout, const std::string& first_row) {
  if (binding_for(layout, kRequests) != nullptr || binding_for(layout, kRps) != nullptr) return;
  const bool has_lengths = std::ranges::any_of(
      layout.bound, [](const auto& bound) { return bound.second.slot >= kPrompt && bound.second.slot <= kOutput; });
  const Strings cells = split_csv_line(first_row, layout.separator);
  for (size_t field = 0; field < std::min(cells.size(), layout.names.size()); ++field) {
    const auto has_role = [&](const auto& bound) { return bound.first == field && bound.second.slot != kValue; };
    bool missing = false;
    bool per_second = false;
    if (std::ranges::any_of(layout.bound, has_role) || (has_lengths && !may_count_requests(layout.names[field])))
      continue;
    if (!read_amount(cells[field], layout.separator != ',', false, missing, per_second) && !missing) continue;
    if (per_second || (missing && !layout.summed.empty())) {
      layout.summed.push_back(field);
    } else if (layout.unexplained.empty() && !layout.names[field].empty()) {
      layout.unexplained = layout.names[field];
    }
  }
  if (!layout.summed.empty()) layout.bound.push_back({layout.summed[0], {kRps}});
}

void check_header(const CsvLayout& layout, const Columns& columns, const Place& place) {
  for (const auto& [slot, name] : columns.given()) {
    if (binding_for(layout, slot) != nullptr || (has(name, ".") && binding_for(layout, kNestedJson) != nullptr))
      continue;
    refuse(place, fmt::format("no column is named \"{}\"{}", name, harmless_names(layout.names)),
           "correct the name in --column");
  }
  for (const auto& [field, binding] : layout.bound) {
    const std::string name = folded(layout.names[field]);
    if (layout.summed.size() > 1 && binding.slot >= kRequests && binding.slot <= kRps) continue;
    if (std::ranges::count(layout.names, name, folded) > 1) {
      refuse(place, fmt::format("two columns are named \"{}\", which is ambiguous", layout.names[field]),
             "remove or rename one");
    }
  }
}

}  // namespace

CsvLayout checked_layout(const Strings& names, const Columns& columns, const Place& place) {
  CsvLayout layout = layout_of(names, ',', columns);
  check_header(layout, columns, place);
  return layout;
}

CsvHeader find_csv_header(std::string_view head, const Columns& columns, const std::string& path) {
  if (head.substr(0, 512).find('\0') != std::string_view::npos && !has(head.substr(0, 512), "\n")) {
    refuse(path, "this is not a text file", "give a CSV, TSV or JSON log");
  }
  const Strings lines = split(head, '\n');
  CsvHeader best;
  Strings widest;
  for (size_t line = 0, bytes = 0; line < std::min(lines.size(), kMostTitleLines); ++line) {
    bytes = std::min(head.size(), bytes + lines[line].size() + 1);
    for (const char separator : kCsvSeparators) {
      if (separator != ',' && !has(lines[line], {&separator, 1})) continue;
      CsvLayout layout = layout_of(split_csv_line(lines[line], separator), separator, columns);
      if (line == 0 && layout.names.size() > widest.size()) widest = layout.names;
      // A line such as "Date: 1 October" above the table has a value where a header has another name.
      const auto merit = [](const CsvLayout& l) {
        return std::pair(l.bound.size(),
                         std::ranges::count_if(l.names, [](const auto& n) { return !n.empty() && !is_digit(n[0]); }));
      };
      if (has_time(layout) && merit(layout) > merit(best.layout)) best = {std::move(layout), bytes, line + 1};
    }
  }
  if (best.lines == 0) {
    const auto given = columns.given().find(kTime);
    refuse(Place{path, 1},
           fmt::format("found no header with a {} column{}",
                       given == columns.given().end() ? "time" : double_quoted(given->second), harmless_names(widest)),
           "name it with --column time=NAME (traffic.columns in a plan), or add a header");
  }
  check_header(best.layout, columns, {path, static_cast<long>(best.lines)});
  const auto row =
      std::find_if(lines.begin() + best.lines, lines.end(), [](const std::string& l) { return !trim(l).empty(); });
  if (row != lines.end()) explain_numbers(best.layout, *row);
  return best;
}

}  // namespace capplan::logs

#include "logs/formats/csv/csv_header.h"

#include <fmt/format.h>

#include <numeric>

#include "capplan/io/csv.h"
#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"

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

/// For a first look at a table whose time has a name that is not known.
CsvHeader first_line_as_header(const Strings& lines, const Columns& columns) {
  const char separator =
      *std::ranges::max_element(kCsvSeparators, {}, [&](char c) { return std::ranges::count(lines[0], c); });
  CsvLayout layout = layout_of(split_csv_line(lines[0], separator), separator, columns);
  const auto is_a_name = [](const std::string& name) {
    return name.empty() || (!is_digit(name[0]) && !has(name, ": "));
  };
  if (!std::ranges::all_of(layout.names, is_a_name) || lines.size() < 2) return {};
  return {std::move(layout), lines[0].size() + 1, 1};
}

void check_header(const CsvLayout& layout, const Columns& columns, const Place& place) {
  for (const auto& [slot, name] : columns.given()) {
    if (binding_for(layout, slot) != nullptr ||
        (has(name, ".") && (binding_for(layout, kNestedJson) != nullptr || columns.lessons() == nullptr)))
      continue;
    refuse(place, fmt::format("no column is named \"{}\"{}", name, harmless_names(layout.names)),
           "correct the name in --column");
  }
  for (const auto& [field, binding] : layout.bound) {
    const std::string name = folded(layout.names[field]);
    if (layout.summed.size() > 1 && binding.slot >= kRequests && binding.slot <= kRps) continue;
    if (role_of(binding).empty() && binding.slot < kFirstNamed) continue;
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

Transform realigner(const CsvLayout& layout, const Columns& columns) {
  std::vector<size_t> sources(layout.names.size());  // for each field of the first header, its place in the current one
  std::iota(sources.begin(), sources.end(), 0);
  return by_records(layout.separator, [&layout, &columns, sources, moved = false](
                                          const CsvRecord& record, std::string_view text, std::string& output) mutable {
    const Strings names(record.fields.begin(), record.fields.end());
    if (is_header_again(layout, record.fields)) {
      const CsvLayout later = layout_of(names, layout.separator, columns);
      for (size_t field = 0; field < sources.size(); ++field)
        sources[field] = std::ranges::find(names, folded(layout.names[field]), folded) - names.begin();
      for (const auto& [field, binding] : later.bound) {
        const auto first =
            std::ranges::find(layout.bound, role_of(binding), [](const auto& bound) { return role_of(bound.second); });
        if (first != layout.bound.end() && !role_of(binding).empty() && sources[first->first] == names.size())
          sources[first->first] = field;
      }
      moved = true;
      output += '\n';
    } else if (!moved || names.size() < 2) {
      output += text;
    } else {
      for (const size_t source : sources)
        output += fmt::format("\"{}\"{}", source < names.size() ? replaced(names[source], "\"", "\"\"") : "",
                              layout.separator);
      output.back() = '\n';
    }
  });
}

bool is_header_again(const CsvLayout& layout, std::span<const std::string_view> fields) {
  const auto is_number = [](std::string_view field) { return !field.empty() && is_digit(field[0]); };
  const auto is_time = [&](std::string_view field) {
    return is_same_name(field, layout.names[layout.bound.front().first]) || names_a_time(field);
  };
  return fields.size() >= std::min<size_t>(2, layout.names.size()) && std::ranges::none_of(fields, is_number) &&
         std::ranges::any_of(fields, is_time);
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
  if (best.lines == 0 && columns.lessons() == nullptr && !columns.is_settled(kTime))
    best = first_line_as_header(lines, columns);
  if (best.lines == 0) {
    const auto given = columns.given().find(kTime);
    refuse(Place{path, 1},
           fmt::format("found no header with a {} column{}",
                       given == columns.given().end() ? "time" : double_quoted(given->second), harmless_names(widest)),
           "name it with --column time=NAME (traffic.columns in a plan), or add a header");
  }
  check_header(best.layout, columns, {path, static_cast<long>(best.lines)});
  return best;
}

}  // namespace capplan::logs

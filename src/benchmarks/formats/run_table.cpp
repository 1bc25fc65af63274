// Reads a table with one row for each run, for tools that have no reader of their own. This file finds the header and
// the rows, and table_row.cpp reads each row.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "benchmarks/formats/table_row.h"
#include "capplan/io/csv.h"
#include "capplan/util/encoding.h"

namespace capplan::benchmark {
namespace {

/// The columns of a table and the rows below its header. A text without a header of runs gives no columns.
struct RunTable {
  TableColumns columns;
  std::vector<TableRow> rows;
  NumberNotation notation;
};

/// Whether the cells are data and not names. A name such as "99%ile" starts with a digit too.
bool has_number_cell(const Strings& cells) {
  return std::ranges::any_of(
      cells, [](const std::string& cell) { return !cell.empty() && is_digit(cell[0]) && !has(cell, "%ile"); });
}

/// Joins the two lines of a header. A heading over several columns stands in the first of them.
Strings join_header_lines(Strings upper_names, Strings lower_names) {
  const size_t width = std::max(upper_names.size(), lower_names.size());
  upper_names.resize(width);
  lower_names.resize(width);

  Strings names;
  std::string heading;
  for (size_t i = 0; i < width; ++i) {
    if (!upper_names[i].empty() || lower_names[i].empty()) heading = upper_names[i];
    names.emplace_back(trim(heading + " " + lower_names[i]));
  }
  return names;
}

/// Returns the columns if `names` and the line below them together make a header of runs.
std::optional<TableColumns> read_two_line_header(const Strings& names, const std::string& next_line, char separator,
                                                 const LabelFilter& given) {
  if (normalize_name(next_line).empty() || next_line.starts_with('#')) return std::nullopt;
  const Strings lower_names = split_csv_line(next_line, separator);
  if (lower_names.size() < 2 || lower_names == names || has_number_cell(lower_names)) return std::nullopt;

  // A title above a whole header is no part of it.
  const bool is_title =
      is_run_header(classify_columns(lower_names, given)) && !is_run_header(classify_columns(names, given));
  TableColumns columns = classify_columns(join_header_lines(names, lower_names), given);
  if (is_title || !is_run_header(columns)) return std::nullopt;
  return columns;
}

/// Whether the record is empty, a rule such as Markdown's "---|---", or a comment. A spreadsheet's "#REF!" is none.
bool is_non_data_record(const CsvRecord& record) {
  const auto is_rule = [](std::string_view cell) { return cell.find_first_not_of(" -:=") == std::string_view::npos; };
  if (std::ranges::all_of(record.fields, is_rule)) return true;

  const std::string_view first_cell = record.fields[0];
  return first_cell.starts_with("# ") || (first_cell.starts_with('#') && record.fields.size() == 1);
}

/// Splits a delimited text into a header, which may come after some lines of other text, and rows.
class RunTableParser {
 public:
  RunTableParser(std::string text, const LabelFilter& given) : text_(std::move(text)), given_(given) { text_ += '\n'; }

  RunTable parse() {
    constexpr long kLastLineOfHeader = 50;
    while (!is_run_header(table_.columns)) {
      if (offset_ == text_.size() || line_ > kLastLineOfHeader) return {};
      read_possible_header();
    }
    read_rows();
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::string peek_line() const { return text_.substr(offset_, text_.find('\n', offset_) - offset_); }

  void skip_line() {
    offset_ = text_.find('\n', offset_) + 1;
    ++line_;
  }

  void read_possible_header() {
    const std::string header = peek_line();
    skip_line();

    const auto count_in_header = [&](char c) { return std::ranges::count(header, c); };
    const char separator = *std::ranges::max_element(kCsvSeparators, {}, count_in_header);
    const Strings names = split_csv_line(header, separator);
    table_.notation.separator = separator;
    table_.columns = classify_columns(names, given_);

    if (std::optional<TableColumns> joined = read_two_line_header(names, peek_line(), separator, given_)) {
      table_.columns = std::move(*joined);
      skip_line();
    }
  }

  void read_rows() {
    char* next = text_.data() + offset_;
    char* const end = text_.data() + text_.size();
    CsvRecord record;
    while (next < end) {
      next = read_csv_record(next, end, table_.notation.separator, record);
      if (!is_non_data_record(record)) {
        table_.rows.push_back({Strings(record.fields.begin(), record.fields.end()), line_, record.well_quoted});
      }
      line_ += record.lines;
    }
  }

  std::string text_;
  const LabelFilter& given_;
  size_t offset_ = 0;  ///< The start of the next line.
  long line_ = 1;      ///< The number of that line.
  RunTable table_;
};

void check_given_columns_exist(const TableColumns& columns, const LabelFilter& given, const InputFile& file) {
  const auto folded_name = [](const TableColumn& column) { return normalize_name(column.name); };
  for (const auto& [role, names] : given) {
    if (std::ranges::count(columns, normalize_name(names[0]), folded_name) > 0) continue;
    refuse(file.path, fmt::format("no column is named \"{}\"", names[0]), "correct the name in --column");
  }
}

void learn_number_notation(RunTable& table) {
  if (table.notation.separator == ',') return;  // Such a table has no decimal commas.

  for (const TableRow& row : table.rows) {
    for (size_t i = 0; i < std::min(row.cells.size(), table.columns.size()); ++i) {
      if (table.columns[i].role != TableColumn::Role::kLabel) table.notation.learn(row.cells[i]);
    }
  }
}

Runs read_table_runs(RunTable table, const InputFile& file, const LabelFilter& given) {
  if (!is_run_header(table.columns)) return {};
  check_given_columns_exist(table.columns, given, file);
  learn_number_notation(table);

  Runs runs;
  for (const TableRow& row : table.rows) {
    // A script that appends to the file writes its header again.
    if (!has_number_cell(row.cells)) {
      TableColumns new_columns = classify_columns(row.cells, given);
      if (is_run_header(new_columns)) {
        table.columns = std::move(new_columns);
        continue;
      }
    }
    runs.push_back(read_table_row(table.columns, row, table.notation, file.path));
  }
  return runs;
}

}  // namespace

Runs read_csv_table(const std::string& text, const InputFile& file, const LabelFilter& columns) {
  return read_table_runs(RunTableParser(decode_text(text), columns).parse(), file, columns);
}

Runs read_json_table(const std::vector<const Json*>& rows, const InputFile& file, const LabelFilter& columns) {
  if (rows.empty() || !rows[0]->is_object()) return {};

  Strings names;
  for (const auto& member : rows[0]->items()) names.push_back(member.key());
  RunTable table{.columns = classify_columns(names, columns)};
  if (!is_run_header(table.columns)) return {};

  for (const Json* row : rows) {
    Strings& cells = table.rows.emplace_back().cells;
    for (const std::string& name : names) cells.push_back(text_at(*row, name));
  }
  return read_table_runs(std::move(table), file, columns);
}

bool is_run_table_head(std::string_view head) {
  using enum TableColumn::Role;
  constexpr size_t kMostBytes = 32'768;
  const std::string start(head.substr(0, std::min(head.rfind('\n'), kMostBytes)));
  const TableColumns columns = RunTableParser(start, {}).parse().columns;
  if (columns.empty()) return false;

  // A dashboard's export has a rate and a latency too. So a table with a time needs a column that only runs have.
  const auto is_time = [](const TableColumn& column) {
    return column.role == kLabel && has_word(split_words(column.name), "time timestamp ts date");
  };
  const auto is_only_in_runs = [](const TableColumn& column) {
    if (column.role == kOffered) return has_word(split_words(column.name), "offered target");
    return column.role == kStrategy || column.role == kCompleted;
  };
  return std::ranges::none_of(columns, is_time) || std::ranges::any_of(columns, is_only_in_runs);
}

}  // namespace capplan::benchmark

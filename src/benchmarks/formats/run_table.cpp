// A table with one row for each run, for tools that have no reader of their own.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "benchmarks/formats/table_columns.h"
#include "capplan/io/cell_numbers.h"
#include "capplan/io/csv.h"
#include "capplan/util/encoding.h"

namespace capplan::benchmark {
namespace {

struct TableRow {
  Strings cells;
  long line = 0;
  bool well_quoted = true;
};

/// What the numbers of a whole table show about their points and commas.
struct Notation {
  char separator = ',';
  bool has_decimal_commas = false;
  bool has_decimal_points = false;

  void learn(std::string_view cell) {
    const size_t mark = cell.find_last_of(".,");
    if (mark == std::string_view::npos || !all_digits(cell.substr(mark + 1)) || !is_digit(cell[0])) return;
    const bool may_be_thousands = cell.size() - mark == 4 && cell[0] != '0' && mark <= 3;
    if (!may_be_thousands && cell.find(cell[mark]) == mark)
      (cell[mark] == ',' ? has_decimal_commas : has_decimal_points) = true;
  }
};

class RowReader {
 public:
  RowReader(const Notation& notation, Place place) : notation_(notation), place_(std::move(place)) {}

  Run read(const TableColumns& columns, const TableRow& row) {
    const auto is_named = [](const TableColumn& column) { return !column.name.empty(); };
    const size_t named = columns.rend() - std::find_if(columns.rbegin(), columns.rend(), is_named);
    const Strings& cells = row.cells;
    if (!row.well_quoted || cells.size() < named ||
        std::any_of(cells.begin() + std::min(cells.size(), columns.size()), cells.end(),
                    [](const std::string& cell) { return !cell.empty(); })) {
      refuse(place_, fmt::format("this row has {} fields and the header {}", cells.size(), named),
             "complete the row, and quote fields that hold the separator");
    }
    for (size_t i = 0; i < named; ++i) read_cell(columns[i], std::string(trim(cells[i])));
    settle_counts();
    settle_load();
    return std::move(run_);
  }

 private:
  using Role = TableColumn::Role;

  [[nodiscard]] CellNumber number_in(const TableColumn& column, const std::string& cell) const {
    const bool commas = notation_.separator != ',';
    // Beside decimal commas, a point before three digits marks thousands.
    const bool has_thousands = notation_.has_decimal_commas && has(cell, ".");
    const CellNumber number = read_cell_number(cell, {commas, column.is_count() || has_thousands});
    const bool differs = read_cell_number(cell, {commas, true}).value != number.value ||
                         read_cell_number(cell, {}).value != number.value;
    const bool is_settled =
        notation_.has_decimal_commas ||
        (has(cell, ".") ? notation_.has_decimal_points || notation_.separator != ';' : notation_.separator == ';');
    if (commas && !column.is_count() && differs && !is_settled) {
      refuse(place_,
             fmt::format("{}: the {} in \"{}\" is ambiguous", column.name, has(cell, ".") ? "point" : "comma",
                         clipped(cell, 20)),
             "write it with a decimal point and no thousands mark");
    }
    return number;
  }

  void read_strategy(const std::string& name) {
    const std::string kind = run_.labels["strategy"] = name.substr(0, name.find('@'));
    const Maybe load = has(name, "@") ? number_at(Json(name.substr(kind.size() + 1)), "") : 1.0;
    run_.tool = "GuideLLM";
    if (kind == "constant") run_.caveats.emplace_back("Arrivals were evenly spaced, so real traffic will queue more.");
    if (kind == "poisson" || kind == "constant") figures_[Role::kOffered] = load;
    if (kind == "concurrent" || kind == "synchronous") figures_[Role::kConcurrency] = load;
    is_unlimited_ = kind == "throughput";
  }

  void read_latency(const TableColumn& column, Maybe percentile, const CellNumber& number) {
    const double seconds = number.unit.empty() ? column.seconds : seconds_named(number.unit);
    if (seconds == 0) {
      refuse(place_, fmt::format("{} does not say its unit, which is ambiguous", column.name),
             fmt::format("name it {0}_ms or {0}_s, or give --column {1}", column.name,
                         shell_word(fmt::format("{}_{}_ms={}", percentile ? fmt::format("p{}", *percentile) : "mean",
                                                kMetricKeys[column.metric], column.name))));
    }
    Latency& latency = run_.latency[column.metric];
    if (percentile) {
      latency.percentiles[*percentile] = number.value * seconds;
    } else {
      latency.mean = number.value * seconds;
    }
  }

  void read_list(const TableColumn& column, std::string cell) {
    std::erase_if(cell, [](char c) { return c == '[' || c == ']'; });
    const Strings items = split(cell, ',');
    for (size_t i = 0; i < items.size() && items.size() == column.listed.size(); ++i) {
      if (const CellNumber number = read_cell_number(items[i], {}); number.state == CellNumber::State::kNumber)
        read_latency(column, column.listed[i], number);
    }
  }

  void read_cell(const TableColumn& column, const std::string& cell) {
    if (column.role == Role::kIgnored) return;
    if (column.role == Role::kStrategy) return read_strategy(cell);
    if (!column.listed.empty()) return read_list(column, cell);
    if (column.role == Role::kLabel) {
      const bool is_known =
          is_one_of(folded(column.name), {"model", "label", "gpu", "gpus", "tp"}) && !has(column.name, "%");
      return add_labels({{is_known ? folded(column.name) : column.name, cell}}, run_);
    }
    if (column.role == Role::kOffered && lower(cell).starts_with("inf")) return static_cast<void>(is_unlimited_ = true);
    const CellNumber number = number_in(column, cell);
    if (number.state == CellNumber::State::kMissing) return;
    const bool is_share = column.role == Role::kErrorRate || column.role == Role::kSuccessRate;
    const bool unit_fits =
        number.unit.empty() || (is_share && number.unit == "%") ||
        ((column.role == Role::kLatency || column.role == Role::kDuration) && seconds_named(number.unit) > 0);
    if (number.state == CellNumber::State::kBad || !unit_fits) {
      refuse(place_, fmt::format("{}: expected a number of 0 or more, found \"{}\"", column.name, clipped(cell, 20)),
             "write it as digits alone");
    }
    if (column.role == Role::kLatency) return read_latency(column, column.percentile, number);
    const double value =
        is_share && (column.is_percent || number.unit == "%" || number.value > 1) ? number.value / 100 : number.value;
    // Failures may be counted by kind. Of any other figure, the first column counts.
    Maybe& figure = figures_[column.role];
    const bool is_another_kind = column.role == Role::kFailed && has_word(words_of(column.name), "timeout timeouts");
    figure = is_another_kind                ? figure.value_or(0) + value
             : column.role == Role::kFailed ? std::max(figure, Maybe(value))
                                            : either(figure, value);
  }

  void settle_counts() {
    const Maybe sent = figures_[Role::kSent];
    const Maybe lost = either(figures_[Role::kErrorRate], minus(1.0, figures_[Role::kSuccessRate]));
    run_.completed = either(figures_[Role::kCompleted],
                            either(minus(sent, figures_[Role::kFailed]), times(sent, 1 - lost.value_or(0))));
    run_.failed = figures_[Role::kCompleted] ? std::max(figures_[Role::kFailed], minus(sent, run_.completed))
                                             : figures_[Role::kFailed];
    if (run_.failed < 0.0) run_.failed.reset();
    if (lost && !(run_.failed > 0.0))
      run_.failed = *lost < 1 ? times(run_.completed, *lost / (1 - *lost)) : sent.value_or(1);
    run_.failed_share = lost;
    if (run_.failed > 0.0 && !run_.completed && !lost)
      refuse(place_, "failures are counted, but not the completed requests", "add a column named completed");
    if (!run_.failed && !lost)
      run_.caveats.emplace_back("The table has no column of failed requests, so none is assumed.");
    run_.seconds = figures_[Role::kDuration];
    run_.achieved_rps = either(figures_[Role::kAchieved], over(run_.completed, figures_[Role::kDuration]));
    run_.mean_prompt_tokens = either(over(figures_[Role::kAllPrompts], run_.completed), figures_[Role::kPrompt]);
    run_.mean_output_tokens = either(over(figures_[Role::kAllOutputs], run_.completed), figures_[Role::kOutput]);
  }

  void settle_load() {
    const Maybe cap = figures_[Role::kConcurrency];
    run_.offered_rps = figures_[Role::kOffered];
    if (!run_.offered_rps && !cap && !is_unlimited_)
      refuse(place_, "this row has no rate", "fill it in, or remove the row");
    if (!run_.offered_rps) run_.closed_because = "everything sent at once";
    if (!run_.offered_rps && cap) set_concurrency(run_, cap);
    check_client_cap(run_, cap);
  }

  const Notation& notation_;
  Place place_;
  Run run_{.tool = "CSV"};
  std::map<Role, Maybe> figures_;
  bool is_unlimited_ = false;
};

bool has_a_number(const Strings& cells) {
  return std::ranges::any_of(
      cells, [](const std::string& cell) { return !cell.empty() && is_digit(cell[0]) && !has(cell, "%ile"); });
}

/// A heading over several columns stands in the first of them.
Strings joined_header(const Strings& upper, const Strings& lower_line) {
  Strings names(std::max(upper.size(), lower_line.size()));
  std::string heading;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string below = i < lower_line.size() ? lower_line[i] : "";
    if (const std::string above = i < upper.size() ? upper[i] : ""; !above.empty() || below.empty()) heading = above;
    names[i] = trim(heading + " " + below);
  }
  return names;
}

/// The rows from the header on, and its columns. No columns where the first lines have no header of runs.
struct RunTable {
  TableColumns columns;
  std::vector<TableRow> rows;
  Notation notation;
};

RunTable find_table(std::string text, const Where& given) {
  text += '\n';
  RunTable table;
  char* at = text.data();
  char* const end = at + text.size();
  const auto next_line = [&](const char* from) { return std::string(from, std::find<const char*>(from, end, '\n')); };
  long line = 1;
  for (; !is_run_header(table.columns); ++line) {
    if (at == end || line > 50) return {};
    const std::string header = next_line(at);
    at += header.size() + 1;
    const char separator = table.notation.separator =
        *std::ranges::max_element(kCsvSeparators, {}, [&](char c) { return std::ranges::count(header, c); });
    const Strings names = split_csv_line(header, separator);
    table.columns = table_columns(names, given);
    const std::string second = next_line(at);
    const Strings below = split_csv_line(second, separator);
    if (at == end || has_a_number(below) || folded(second).empty() || below == names || second.starts_with('#') ||
        below.size() < 2)
      continue;
    // A title above a whole header is no part of it.
    TableColumns joined = table_columns(joined_header(names, below), given);
    if (!is_run_header(joined) || (is_run_header(table_columns(below, given)) && !is_run_header(table.columns)))
      continue;
    table.columns = std::move(joined);
    at += second.size() + 1;
    ++line;
  }
  for (CsvRecord record; at < end; line += record.lines) {
    at = read_csv_record(at, end, table.notation.separator, record);
    const bool is_blank = std::ranges::all_of(
        record.fields, [](std::string_view cell) { return cell.find_first_not_of(" -:=") == std::string_view::npos; });
    const bool is_comment = record.fields[0].starts_with("# ") ||
                            (record.fields[0].starts_with('#') && record.fields.size() == 1);  // and not #REF!
    if (!is_blank && !is_comment)
      table.rows.push_back({{record.fields.begin(), record.fields.end()}, line, record.well_quoted});
  }
  return table;
}

Runs runs_of(RunTable table, const InputFile& file, const Where& given) {
  for (const auto& [role, names] : given) {
    if (std::ranges::count(table.columns, folded(names[0]), [](const TableColumn& one) { return folded(one.name); }) ==
            0 &&
        !table.columns.empty())
      refuse(file.path, fmt::format("no column is named \"{}\"", names[0]), "correct the name in --column");
  }
  for (const TableRow& row : table.rows) {
    for (size_t i = 0; i < std::min(row.cells.size(), table.columns.size()); ++i) {
      if (table.columns[i].role != TableColumn::Role::kLabel && table.notation.separator != ',')
        table.notation.learn(row.cells[i]);
    }
  }
  Runs runs;
  for (const TableRow& row : table.rows) {
    // A script that appends writes its header again.
    if (!has_a_number(row.cells)) {
      if (TableColumns again = table_columns(row.cells, given); is_run_header(again)) {
        table.columns = std::move(again);
        continue;
      }
    }
    runs.push_back(RowReader(table.notation, {file.path, row.line}).read(table.columns, row));
  }
  return runs;
}

}  // namespace

Runs read_plain_csv(const std::string& text, const InputFile& file, const Where& columns) {
  return runs_of(find_table(decode_text(text), columns), file, columns);
}

Runs read_json_table(const std::vector<const Json*>& rows, const InputFile& file, const Where& columns) {
  if (rows.empty() || !rows[0]->is_object()) return {};
  Strings names;
  for (const auto& entry : rows[0]->items()) names.push_back(entry.key());
  RunTable table{table_columns(names, columns)};
  if (!is_run_header(table.columns)) return {};
  for (const Json* row : rows) {
    Strings& cells = table.rows.emplace_back().cells;
    for (const std::string& name : names) cells.push_back(text_at(*row, name));
  }
  return runs_of(std::move(table), file, columns);
}

bool is_plainly_a_table_of_runs(std::string_view head) {
  using enum TableColumn::Role;
  const TableColumns columns =
      find_table(std::string(head.substr(0, std::min<size_t>(head.rfind('\n'), 32'768))), {}).columns;
  // A dashboard's export has a rate and a latency too, and a time.
  const auto is_a_time = [](const TableColumn& one) {
    return one.role == kLabel && has_word(words_of(one.name), "time timestamp ts date");
  };
  const auto is_a_setting = [](const TableColumn& one) {
    return one.role == kOffered && has_word(words_of(one.name), "offered target");
  };
  return !columns.empty() && (std::ranges::none_of(columns, is_a_time) || has_role(columns, kStrategy) ||
                              has_role(columns, kCompleted) || std::ranges::any_of(columns, is_a_setting));
}

}  // namespace capplan::benchmark

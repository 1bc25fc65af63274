#include "benchmarks/formats/table_row.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "capplan/io/cell_numbers.h"
#include "capplan/util/encoding.h"

namespace capplan::benchmark {
namespace {

/// How much of a bad cell an error message quotes.
constexpr size_t kQuotedCellWidth = 20;

bool has_fitting_unit(const TableColumn& column, const CellNumber& number) {
  if (number.unit.empty()) return true;
  if (column.is_share()) return number.unit == "%";

  const bool is_time = column.role == TableColumn::Role::kLatency || column.role == TableColumn::Role::kDuration;
  return is_time && parse_latency_unit(number.unit) > 0;
}

/// Collects the figures of one row by role, and then derives the run's counts and load from them.
class TableRowReader {
 public:
  TableRowReader(const NumberNotation& notation, Place place) : notation_(notation), place_(std::move(place)) {}

  Run read(const TableColumns& columns, const TableRow& row) {
    // A spreadsheet may export empty columns after the last real one.
    size_t named_count = columns.size();
    while (named_count > 0 && columns[named_count - 1].name.empty()) --named_count;

    bool has_extra_cells = false;
    for (size_t i = columns.size(); i < row.cells.size(); ++i) {
      if (!row.cells[i].empty()) has_extra_cells = true;
    }
    if (!row.well_quoted || row.cells.size() < named_count || has_extra_cells) {
      refuse(place_, fmt::format("this row has {} fields, but the header has {}", row.cells.size(), named_count),
             "complete the row, and quote any field that contains the separator");
    }

    for (size_t i = 0; i < named_count; ++i) read_cell(columns[i], std::string(trim(row.cells[i])));
    derive_counts();
    derive_throughput_and_lengths();
    derive_load();
    return std::move(run_);
  }

 private:
  using Role = TableColumn::Role;

  void read_cell(const TableColumn& column, const std::string& cell) {
    if (column.role == Role::kIgnored) return;

    if (column.role == Role::kStrategy) {
      read_strategy(cell);
    } else if (!column.listed_percentiles.empty()) {
      read_percentile_list(column, cell);
    } else if (column.role == Role::kLabel) {
      read_label(column, cell);
    } else if (column.role == Role::kOffered && lower(cell).starts_with("inf")) {
      has_unlimited_rate_ = true;
    } else {
      read_number(column, cell);
    }
  }

  /// Reads GuideLLM's name for a load, such as "poisson@2.5", "concurrent@8" or "synchronous".
  void read_strategy(const std::string& cell) {
    const std::string type = cell.substr(0, cell.find('@'));
    Maybe load = 1.0;
    if (has(cell, "@")) load = number_at(Json(cell.substr(type.size() + 1)), "");

    run_.tool = "GuideLLM";
    run_.labels["strategy"] = type;
    if (type == "constant")
      run_.caveats.emplace_back(
          "The benchmark's requests were evenly spaced. Real traffic will queue more, so the measured capacity may be "
          "too high.");
    if (type == "poisson" || type == "constant") figures_[Role::kOffered] = load;
    if (type == "concurrent" || type == "synchronous") figures_[Role::kConcurrency] = load;
    has_unlimited_rate_ = type == "throughput";
  }

  void read_percentile_list(const TableColumn& column, std::string cell) {
    std::erase_if(cell, [](char c) { return c == '[' || c == ']'; });
    const Strings items = split(cell, ',');
    if (items.size() != column.listed_percentiles.size()) return;

    for (size_t i = 0; i < items.size(); ++i) {
      const CellNumber number = read_cell_number(items[i], {});
      if (number.state == CellNumber::State::kNumber) store_latency(column, column.listed_percentiles[i], number);
    }
  }

  /// The commonest labels get one spelling, so that --where model=NAME also works for a column named "Model".
  void read_label(const TableColumn& column, const std::string& cell) {
    const std::string folded_name = normalize_name(column.name);
    const bool is_common = is_one_of(folded_name, {"model", "label", "gpu", "gpus", "tp"}) && !has(column.name, "%");
    add_labels({{is_common ? folded_name : column.name, cell}}, run_);
  }

  void read_number(const TableColumn& column, const std::string& cell) {
    const CellNumber number = parse_number(column, cell);
    if (number.state == CellNumber::State::kMissing) return;
    if (number.state == CellNumber::State::kBad || !has_fitting_unit(column, number)) {
      refuse(place_,
             fmt::format("{}: expected a number of 0 or more, found \"{}\"", column.name,
                         truncate_text(cell, kQuotedCellWidth)),
             "write the value as a plain number");
    }

    if (column.role == Role::kLatency) {
      store_latency(column, column.percentile, number);
      return;
    }
    const bool is_percentage = column.is_share() && (column.is_percent || number.unit == "%" || number.value > 1);
    store_figure(column, is_percentage ? number.value / 100 : number.value);
  }

  /// Whether the rest of the table shows what the point or the comma in this cell means.
  [[nodiscard]] bool is_mark_settled(const std::string& cell) const {
    if (notation_.has_decimal_commas) return true;
    if (has(cell, ".")) return notation_.has_decimal_points || notation_.separator != ';';
    return notation_.separator == ';';
  }

  [[nodiscard]] CellNumber parse_number(const TableColumn& column, const std::string& cell) const {
    const bool allows_decimal_comma = notation_.separator != ',';
    // Beside decimal commas, a point before three digits marks thousands.
    const bool has_thousands_point = notation_.has_decimal_commas && has(cell, ".");
    const CellNumber number = read_cell_number(cell, {allows_decimal_comma, column.is_count() || has_thousands_point});
    if (!allows_decimal_comma || column.is_count() || is_mark_settled(cell)) return number;

    const double as_count = read_cell_number(cell, {.decimal_comma = true, .whole = true}).value;
    const double as_english = read_cell_number(cell, {}).value;
    if (as_count != number.value || as_english != number.value) {
      const char* mark = has(cell, ".") ? "point" : "comma";
      refuse(place_,
             fmt::format("{}: the {} in \"{}\" is ambiguous", column.name, mark, truncate_text(cell, kQuotedCellWidth)),
             "write the number with a decimal point and no thousands separator");
    }
    return number;
  }

  /// Stores the mean if `percentile` is empty. A unit in the cell takes precedence over one in the column's name.
  void store_latency(const TableColumn& column, Maybe percentile, const CellNumber& number) {
    const double unit_seconds = number.unit.empty() ? column.unit_seconds : parse_latency_unit(number.unit);
    if (unit_seconds == 0) {
      const std::string statistic = percentile ? fmt::format("p{}", *percentile) : "mean";
      const std::string argument = fmt::format("{}_{}_ms={}", statistic, kMetricKeys[column.metric], column.name);
      refuse(place_, fmt::format("the column {} is ambiguous, because its name has no unit", column.name),
             fmt::format("rename the column to {0}_ms or {0}_s, or give --column {1}", column.name,
                         shell_quote(argument)));
    }

    Latency& latency = run_.latency[column.metric];
    if (percentile) {
      latency.percentiles[*percentile] = number.value * unit_seconds;
    } else {
      latency.mean = number.value * unit_seconds;
    }
  }

  /// Several columns may have one role. Time-outs add to the other failures, and of those the largest count is taken.
  /// Of any other figure, the first column counts.
  void store_figure(const TableColumn& column, double value) {
    Maybe& figure = figures_[column.role];
    if (column.role != Role::kFailed) {
      figure = coalesce(figure, value);
    } else if (has_word(split_words(column.name), "timeout timeouts")) {
      figure = figure.value_or(0) + value;
    } else {
      figure = std::max(figure, Maybe(value));
    }
  }

  /// Derives the completed and the failed requests from whichever counts and shares the table has.
  void derive_counts() {
    const Maybe sent = figures_[Role::kSent];
    const Maybe failed_share = coalesce(figures_[Role::kErrorRate], minus(1.0, figures_[Role::kSuccessRate]));
    run_.completed = figures_[Role::kCompleted];
    run_.failed = figures_[Role::kFailed];
    run_.failed_share = failed_share;
    if (run_.completed) {
      run_.failed = std::max(run_.failed, minus(sent, run_.completed));
    } else {
      run_.completed = coalesce(minus(sent, run_.failed), times(sent, 1 - failed_share.value_or(0)));
    }
    if (run_.failed < 0.0) run_.failed.reset();

    const bool counts_failures = run_.failed > 0.0;
    if (!failed_share) {
      if (counts_failures && !run_.completed) {
        refuse(place_, "the table counts failed requests, but not completed requests", "add a column named completed");
      }
      if (!run_.failed)
        run_.caveats.emplace_back("The table has no column for failed requests, so capplan assumes that none failed.");
    } else if (!counts_failures) {
      run_.failed = sent.value_or(1);
      if (*failed_share < 1) run_.failed = times(run_.completed, *failed_share / (1 - *failed_share));
    }
  }

  void derive_throughput_and_lengths() {
    run_.seconds = figures_[Role::kDuration];
    run_.achieved_rps = coalesce(figures_[Role::kAchieved], safe_divide(run_.completed, run_.seconds));
    run_.mean_prompt_tokens =
        coalesce(safe_divide(figures_[Role::kAllPrompts], run_.completed), figures_[Role::kPrompt]);
    run_.mean_output_tokens =
        coalesce(safe_divide(figures_[Role::kAllOutputs], run_.completed), figures_[Role::kOutput]);
  }

  void derive_load() {
    const Maybe concurrency = figures_[Role::kConcurrency];
    run_.offered_rps = figures_[Role::kOffered];
    if (run_.offered_rps) {
      check_client_cap(run_, concurrency);
    } else if (concurrency) {
      set_concurrency(run_, concurrency);
    } else if (has_unlimited_rate_) {
      run_.closed_because = kSentAtOnce;
    } else {
      refuse(place_, "this row has no request rate", "fill in the rate, or remove the row");
    }
  }

  const NumberNotation& notation_;
  Place place_;
  Run run_{.tool = "CSV"};
  std::map<Role, Maybe> figures_;
  bool has_unlimited_rate_ = false;
};

}  // namespace

void NumberNotation::learn(std::string_view cell) {
  constexpr size_t kGroupDigits = 3;
  const size_t mark = cell.find_last_of(".,");
  if (mark == std::string_view::npos || !is_digit(cell[0])) return;

  const std::string_view digits_after = cell.substr(mark + 1);
  const bool may_mark_thousands = digits_after.size() == kGroupDigits && mark <= kGroupDigits && cell[0] != '0';
  const bool is_repeated = cell.find(cell[mark]) != mark;
  if (!is_all_digits(digits_after) || may_mark_thousands || is_repeated) return;

  if (cell[mark] == ',') {
    has_decimal_commas = true;
  } else {
    has_decimal_points = true;
  }
}

Run read_table_row(const TableColumns& columns, const TableRow& row, const NumberNotation& notation,
                   const std::string& path) {
  return TableRowReader(notation, {path, row.line}).read(columns, row);
}

}  // namespace capplan::benchmark

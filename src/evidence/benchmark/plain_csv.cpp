// A table with one row for each run, for tools that have no reader of their own.
#include <fmt/format.h>

#include "capplan/core/encoding.h"
#include "evidence/benchmark/formats.h"
#include "evidence/cell_numbers.h"
#include "evidence/csv.h"

namespace capplan::benchmark {
namespace {

struct TableColumn {
  std::string name;
  Maybe Run::* figure = nullptr;
  std::optional<Metric> metric;
  Maybe percentile;  ///< none for a mean
  double seconds = 0;
  bool concurrency = false;
};

double seconds_named(std::string_view unit) {
  return unit == "ms" ? 1e-3 : is_one_of(unit, {"s", "sec", "seconds"}) ? 1 : 0;
}

/// A latency's name has its metric, statistic and unit in any order: p99_ttft_ms, "TTFT p99 (ms)".
void read_latency_name(TableColumn& column) {
  std::string spaced = lower(column.name);
  std::ranges::replace_if(spaced, [](char c) { return !is_alnum(c) && c != '.'; }, ' ');
  std::optional<Metric> metric;
  bool has_statistic = false;
  for (const std::string& word : split(spaced, ' ')) {
    for (const Metric one : kMetrics) {
      if (word == kMetricKeys[one] || (one == kE2e && word == "e2el")) metric = one;
    }
    column.percentile = either(column.percentile, percentile_named(word));
    has_statistic = has_statistic || column.percentile || is_one_of(word, {"mean", "avg"});
    if (seconds_named(word) > 0) column.seconds = seconds_named(word);
  }
  if (has_statistic) column.metric = metric;
}

TableColumn table_column(const std::string& name) {
  TableColumn column{name};
  const auto named = [key = folded(name)](std::initializer_list<std::string_view> names) {
    return is_one_of(key, names);
  };
  if (named({"offeredrps", "requestrate", "rate", "rps", "qps"})) column.figure = &Run::offered_rps;
  if (named({"achievedrps", "requestthroughput"})) column.figure = &Run::achieved_rps;
  if (named({"completed", "successful", "successes", "completedrequests", "successfulrequests"}))
    column.figure = &Run::completed;
  if (named({"failed", "errors", "failures", "failedrequests", "errorcount", "numfailed", "numerrors"}))
    column.figure = &Run::failed;
  if (named({"meanprompttokens", "prompttokens"})) column.figure = &Run::mean_prompt_tokens;
  if (named({"meanoutputtokens", "outputtokens"})) column.figure = &Run::mean_output_tokens;
  column.concurrency = named({"concurrency", "maxconcurrency"});
  read_latency_name(column);
  return column;
}

bool is_run_header(const std::vector<TableColumn>& columns) {
  return std::ranges::any_of(columns,
                             [](const TableColumn& c) { return c.figure == &Run::offered_rps || c.concurrency; }) &&
         std::ranges::any_of(columns, [](const TableColumn& c) { return c.metric.has_value(); });
}

void read_cell(const TableColumn& column, std::string_view cell, char separator, const Place& place, Run& run,
               Maybe& cap) {
  if (column.figure == nullptr && !column.metric && !column.concurrency) {
    run.labels[is_one_of(folded(column.name), {"model", "label", "gpu", "gpus", "tp"}) ? folded(column.name)
                                                                                       : column.name] = cell;
    return;
  }
  const bool is_count = column.figure == &Run::completed || column.figure == &Run::failed;
  const CellNumber number = read_cell_number(cell, {separator != ',', is_count});
  if (number.state == CellNumber::State::kMissing ||
      (column.figure == &Run::offered_rps && lower(cell).starts_with("inf")))
    return;
  const double seconds = number.unit.empty() ? column.seconds : seconds_named(number.unit);
  if (number.state == CellNumber::State::kBad || (!number.unit.empty() && (!column.metric || seconds == 0))) {
    refuse(place, fmt::format("{}: expected a number of 0 or more, found \"{}\"", column.name, clipped(cell, 20)),
           "write it as digits alone");
  }
  if (separator != ',' && !is_count && has(cell, ",") && !has(cell, ".") &&
      read_cell_number(cell, {}).value != number.value && separator != ';') {
    refuse(place, fmt::format("{}: the comma in \"{}\" is ambiguous", column.name, cell),
           "write it with a decimal point and no thousands mark");
  }
  if (column.concurrency) cap = number.value;
  if (column.figure != nullptr) run.*column.figure = number.value;
  if (!column.metric) return;
  if (seconds == 0)
    refuse(place, fmt::format("{} does not say its unit, which is ambiguous", column.name),
           fmt::format("name it {0}_ms or {0}_s", column.name));
  Latency& latency = run.latency[*column.metric];
  if (column.percentile) {
    latency.percentiles[*column.percentile] = number.value * seconds;
  } else {
    latency.mean = number.value * seconds;
  }
}

Run read_table_row(const std::vector<TableColumn>& columns, const CsvRecord& record, char separator,
                   const Place& place) {
  const auto filled = [](const auto& text) { return !text.empty(); };
  const size_t named = columns.rend() - std::find_if(columns.rbegin(), columns.rend(),
                                                     [](const TableColumn& c) { return !c.name.empty(); });
  const auto& cells = record.fields;
  if (!record.well_quoted || cells.size() < named ||
      std::any_of(cells.begin() + std::min(cells.size(), columns.size()), cells.end(), filled)) {
    refuse(place, fmt::format("this row has {} fields and the header {}", cells.size(), named),
           "complete the row, and quote fields that hold the separator");
  }
  Run run{.tool = "CSV"};
  Maybe cap;
  for (size_t i = 0; i < named; ++i) read_cell(columns[i], trim(cells[i]), separator, place, run, cap);
  if (!run.offered_rps && !cap &&
      !std::ranges::any_of(cells, [](std::string_view c) { return lower(c).starts_with("inf"); })) {
    refuse(place, "this row has no rate", "fill it in, or remove the row");
  }
  if (!run.offered_rps) run.closed_because = "everything sent at once";
  if (!run.offered_rps && cap) set_concurrency(run, cap);
  if (run.failed > 0.0 && !run.completed)
    refuse(place, "failures are counted, but not the completed requests", "add a column named completed");
  check_client_cap(run, cap);
  // A table has no schedule delay. Finishing the last requests costs a healthy short run up to 30% of its rate.
  run.fell_behind = run.achieved_rps && run.achieved_rps < times(run.offered_rps, 2.0 / 3);
  if (!run.failed) run.caveats.emplace_back("The table has no column of failed requests, so none is assumed.");
  return run;
}

}  // namespace

Runs read_plain_csv(const std::string& text, const InputFile& file) {
  std::string rest = decode_text(text) + "\n";
  char* at = rest.data();
  char* const end = at + rest.size();
  std::vector<TableColumn> columns;
  char separator = ',';
  long line = 1;
  for (; !is_run_header(columns); ++line) {
    if (at == end || line > 50) return {};
    const std::string header(at, std::find(at, end, '\n'));
    at += header.size() + 1;
    separator = *std::ranges::max_element(kCsvSeparators, {}, [&](char c) { return std::ranges::count(header, c); });
    columns.clear();
    for (const std::string& name : split_csv_line(header, separator)) columns.push_back(table_column(name));
  }
  Runs runs;
  for (CsvRecord record; at < end; line += record.lines) {
    at = read_csv_record(at, end, separator, record);
    const bool blank = std::ranges::all_of(record.fields, [](std::string_view cell) { return trim(cell).empty(); });
    const bool comment = record.fields[0].starts_with("# ") ||
                         (record.fields[0].starts_with('#') && record.fields.size() == 1);  // and not #REF!
    if (!blank && !comment) runs.push_back(read_table_row(columns, record, separator, {file.path, line}));
  }
  return runs;
}

}  // namespace capplan::benchmark

#include "logs/formats/range_reply.h"

#include <fmt/format.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/prometheus/matrix.h"
#include "capplan/util/encoding.h"
#include "capplan/util/text.h"
#include "logs/columns/schema_inference.h"
#include "logs/formats/csv/csv_header.h"

namespace capplan::logs {
namespace {

/// Returns the column name that the metric's name justifies. PromQL's rate() and increase() both drop that name, which
/// leaves "value", and the user has to say which it is.
std::string name_value_column(const TimeSeries& series) {
  const std::string metric = series.label("__name__");
  if (metric.ends_with("_total") || metric.ends_with("_count")) return "requests";
  if (has(metric, ":rate") || metric.ends_with("_rps") || metric.ends_with("per_second")) return "rps";
  return "value";
}

/// Returns the labels of all series in order, without those that would be taken for the time or the value.
Strings list_label_columns(const Matrix& reply) {
  std::set<std::string> labels;
  for (const TimeSeries& series : reply.series) {
    for (const auto& [label, value] : series.labels) {
      if (!is_one_of(normalize_name(label), {"name", "time", "timestamp", "value", "requests", "rps"}))
        labels.insert(label);
    }
  }
  return {labels.begin(), labels.end()};
}

/// Returns what a counter gained in each step. A counter that fell has restarted from 0. What it gained over missing
/// samples belongs to no one step, and is left out.
std::vector<Sample> compute_counter_gains(const TimeSeries& counter) {
  constexpr double kStepsInAGap = 1.5;
  std::vector<Sample> gains;
  for (size_t i = 1; i < counter.samples.size(); ++i) {
    const Sample& before = counter.samples[i - 1];
    const Sample& after = counter.samples[i];
    const double gain = after.value >= before.value ? after.value - before.value : after.value;
    if (after.time - before.time < kStepsInAGap * counter.min_step) gains.push_back({before.time, gain});
  }
  return gains;
}

/// The samples of a reply, as a table whose columns are the time, the value and then the labels.
class RangeReplyRows : public RowSource {
 public:
  RangeReplyRows(const Matrix& reply, const Columns& columns, const std::string& path, SeenSamples& seen) {
    constexpr size_t kLongestWarning = 200;
    for (const std::string& warning : reply.warnings) {
      reply_warnings_.push_back(
          fmt::format("Some requests may be missing, because Prometheus sent a warning with this reply: {}",
                      truncate_text(warning, kLongestWarning)));
    }

    const Strings labels = list_label_columns(reply);
    Strings names = {"timestamp_s", name_value_column(reply.series[0])};
    names.insert(names.end(), labels.begin(), labels.end());
    layout_ = build_checked_layout(names, columns, {path, 1});

    const bool is_counter = names[kValueField] == "requests";
    for (const TimeSeries& series : reply.series) {
      const size_t series_index = label_values_.size();
      Strings& values = label_values_.emplace_back();
      for (const std::string& label : labels) values.push_back(series.label(label));

      std::set<double>& seen_times = seen[series.labels];
      for (const Sample& sample : is_counter ? compute_counter_gains(series) : series.samples) {
        if (seen_times.insert(sample.time).second) rows_.push_back({series_index, sample});
      }
    }
  }

  bool next(Chunk& chunk) override {
    constexpr size_t kRowsInAChunk = 4096;
    chunk.index = next_index_++;
    chunk.offset = chunk.index * kRowsInAChunk;
    if (chunk.offset >= rows_.size()) return false;
    chunk.size = std::min(kRowsInAChunk, rows_.size() - chunk.offset);
    return true;
  }

  void read_again(size_t offset, size_t size, Chunk& chunk) override {
    chunk.offset = offset;
    chunk.size = size;
  }

  size_t parse(Chunk& chunk, JsonRows& /*json*/, RowSink& sink) const override {
    Cells cells{};
    for (const auto& [field, binding] : layout_.bound) {
      cells[binding.slot].binding = &binding;
      sink.note_column(binding.slot);
    }

    for (size_t line = 0; line < chunk.size; ++line) {
      const SampleRow& row = rows_[chunk.offset + line];
      for (const auto& [field, binding] : layout_.bound) cells[binding.slot].text = sink.keep(format_field(row, field));
      const std::string series_name = join(label_values_[row.series], ", ");
      cells[kSeries].text = series_name;
      sink.accept(cells, line, false);
    }
    return chunk.size;
  }

  void add_first_rows(RowSample& sample) override {
    for (size_t field = 0; field < layout_.names.size() && !rows_.empty(); ++field) {
      sample.add(layout_.names[field], format_field(rows_[0], field));
    }
    sample.end_row();
  }

  [[nodiscard]] Strings list_warnings() const override { return reply_warnings_; }

 private:
  static constexpr size_t kTimeField = 0;
  static constexpr size_t kValueField = 1;
  static constexpr size_t kFirstLabelField = 2;

  struct SampleRow {
    size_t series = 0;
    Sample sample;
  };

  [[nodiscard]] std::string format_field(const SampleRow& row, size_t field) const {
    if (field == kTimeField) return fmt::format("{:.3f}", row.sample.time);
    if (field == kValueField) return fmt::format("{:.6f}", row.sample.value);
    return label_values_[row.series][field - kFirstLabelField];
  }

  CsvLayout layout_;
  Strings reply_warnings_;
  std::vector<Strings> label_values_;  ///< by series
  std::vector<SampleRow> rows_;
  std::atomic<size_t> next_index_ = 0;
};

}  // namespace

bool is_range_reply(std::string_view head) {
  const Json start = parse_json_head(head);
  // A reply is one value, while a log in JSON Lines may have an errorType in each of its rows.
  if (start.contains("errorType")) return parse_json_head_values(head).size() == 1;

  // A part that was cut out of a reply counts too, so that it is refused as that and not as a log without a time.
  const Json& data = start.contains("data") ? start["data"] : start;
  if (data.contains("resultType")) return true;
  const Json& result = at(data, "result");
  const Json& series = result.is_array() && !result.empty() ? result.front() : data;
  return series.contains("metric") && series.contains("values");
}

std::unique_ptr<RowSource> open_range_reply(const InputFile& file, const Columns& columns, SeenSamples& seen) {
  const Matrix reply = parse_range_reply(read_text(file, 256 * kMiB, "a Prometheus reply"), file.path);
  if (reply.series.empty()) {
    refuse(file.path, "this Prometheus reply has no series, so it contains no requests",
           "check the query and its dates");
  }
  return std::make_unique<RangeReplyRows>(reply, columns, file.path, seen);
}

}  // namespace capplan::logs

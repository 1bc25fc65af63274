#include "logs/formats/range_reply.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "capplan/io/text_stream.h"
#include "capplan/prometheus/matrix.h"
#include "capplan/util/encoding.h"
#include "capplan/util/text.h"
#include "logs/columns/survey.h"
#include "logs/formats/csv/csv_header.h"

namespace capplan::logs {
namespace {

/// The column that the metric's name justifies. `rate` and `increase` both drop the name, and leave "value".
std::string value_column(const std::vector<TimeSeries>& matrix) {
  const std::string name = matrix[0].label("__name__");
  if (name.ends_with("_total") || name.ends_with("_count")) return "requests";
  return has(name, ":rate") || name.ends_with("_rps") || name.ends_with("per_second") ? "rps" : "value";
}

/// Without those that would be taken for the time or the value.
Strings label_columns(const std::vector<TimeSeries>& matrix) {
  std::set<std::string> labels;
  for (const TimeSeries& series : matrix) {
    for (const auto& [label, value] : series.labels) {
      if (!is_one_of(folded(label), {"name", "time", "timestamp", "value", "requests", "rps"})) labels.insert(label);
    }
  }
  return {labels.begin(), labels.end()};
}

/// A counter that fell has restarted from 0. What it gained over missing samples belongs to no one step.
std::vector<Sample> gains_of(const TimeSeries& counter) {
  std::vector<Sample> gains;
  for (size_t i = 1; i < counter.samples.size(); ++i) {
    const Sample& before = counter.samples[i - 1];
    const Sample& now = counter.samples[i];
    if (now.time - before.time < 1.5 * counter.least_step)
      gains.push_back({before.time, now.value >= before.value ? now.value - before.value : now.value});
  }
  return gains;
}

class SampleRows : public RowSource {
 public:
  SampleRows(const Matrix& reply, const Columns& columns, const std::string& path, SeenSamples& seen) {
    const std::vector<TimeSeries>& matrix = reply.series;
    for (const std::string& warning : reply.warnings)
      doubts_.push_back(
          fmt::format("Prometheus warned of this reply, so it may lack requests: {}", clipped(warning, 200)));
    const Strings labels = label_columns(matrix);
    Strings names = {"timestamp_s", value_column(matrix)};
    names.insert(names.end(), labels.begin(), labels.end());
    layout_ = checked_layout(names, columns, {path, 1});
    for (const TimeSeries& series : matrix) {
      Strings& values = label_values_.emplace_back();
      for (const std::string& label : labels) values.push_back(series.label(label));
      std::set<double>& times = seen[series.labels];
      for (const Sample& sample : names[1] == "requests" ? gains_of(series) : series.samples) {
        if (times.insert(sample.time).second) rows_.emplace_back(label_values_.size() - 1, sample);
      }
    }
  }

  bool next(Chunk& chunk) override {
    constexpr size_t kRowsInAChunk = 4096;
    chunk.index = chunks_++;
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
      sink.saw(binding.slot);
    }
    for (size_t line = 0; line < chunk.size; ++line) {
      const auto& [series, sample] = rows_[chunk.offset + line];
      for (const auto& [field, binding] : layout_.bound)
        cells[binding.slot].text = sink.keep(text_of(field, series, sample));
      const std::string labels = join(label_values_[series], ", ");
      cells[kSeries].text = labels;
      sink.accept(cells, line, false);
    }
    return chunk.size;
  }

  void add_first_rows(RowSample& sample) override {
    for (size_t field = 0; field < layout_.names.size() && !rows_.empty(); ++field)
      sample.add(layout_.names[field], text_of(field, rows_[0].first, rows_[0].second));
    sample.end_row();
  }

  [[nodiscard]] Strings doubts() const override { return doubts_; }

 private:
  [[nodiscard]] std::string text_of(size_t field, size_t series, const Sample& sample) const {
    if (field == 0) return fmt::format("{:.3f}", sample.time);
    if (field == 1) return fmt::format("{:.6f}", sample.value);
    return label_values_[series][field - 2];
  }

  CsvLayout layout_;
  Strings doubts_;
  std::vector<Strings> label_values_;            ///< by series
  std::vector<std::pair<size_t, Sample>> rows_;  ///< each with its series
  std::atomic<size_t> chunks_ = 0;
};

}  // namespace

bool is_range_reply(std::string_view head) {
  head = head.substr(0, 4096);
  return trim(head).starts_with('{') && (has(head, "\"resultType\"") || has(head, "\"errorType\"") ||
                                         (has(head, "\"metric\"") && has(head, "\"values\"")));
}

std::unique_ptr<RowSource> range_reply_rows(const InputFile& file, const Columns& columns, SeenSamples& seen) {
  const Matrix matrix = read_matrix(read_text(file, 256 * kMiB, "a Prometheus reply"), file.path);
  if (matrix.series.empty())
    refuse(file.path, "this Prometheus reply holds no series, so no requests", "check the query and its dates");
  return std::make_unique<SampleRows>(matrix, columns, file.path, seen);
}

}  // namespace capplan::logs

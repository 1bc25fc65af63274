#include "evidence/traffic/range_reply.h"

#include <fmt/format.h>

#include <set>

#include "capplan/core/text.h"
#include "capplan/evidence/text_stream.h"
#include "evidence/matrix.h"

namespace capplan::logs {
namespace {

/// The column that the metric's name justifies. `rate` and `increase` both drop the name, and leave "value".
std::string value_column(const std::vector<TimeSeries>& matrix) {
  const std::string name = matrix[0].label("__name__");
  if (name.ends_with("_total") || name.ends_with("_count")) return "requests";
  return has(name, ":rate") || name.ends_with("_rps") || name.ends_with("per_second") ? "rps" : "value";
}

}  // namespace

bool is_range_reply(std::string_view head) {
  head = head.substr(0, 4096);
  return trim(head).starts_with('{') && (has(head, "\"resultType\"") || has(head, "\"errorType\"") ||
                                         (has(head, "\"metric\"") && has(head, "\"values\"")));
}

std::string range_reply_as_csv(const InputFile& file, SeenSamples& seen) {
  const std::vector<TimeSeries> matrix =
      read_matrix(read_text(file, 256 * kMiB, "a Prometheus reply"), file.path).series;
  if (matrix.empty())
    refuse(file.path, "this Prometheus reply holds no series, so no requests", "check the query and its dates");
  std::set<std::string> labels;
  for (const TimeSeries& series : matrix) {
    for (const auto& [label, value] : series.labels) labels.insert(label);
  }
  std::erase_if(labels, [](const std::string& label) {
    return is_one_of(folded(label), {"name", "time", "timestamp", "value", "requests", "rps"});
  });
  const auto cell = [](const std::string& text) { return ",\"" + replaced(text, "\"", "\"\"") + '"'; };
  const std::string column = value_column(matrix);
  std::string csv = "timestamp_s," + column;
  for (const std::string& label : labels) csv += cell(label);
  for (const TimeSeries& series : matrix) {
    std::string tail;
    for (const std::string& label : labels) tail += cell(series.label(label));
    const auto add_row = [&, &times = seen[series.labels]](double time, double value) {
      if (times.insert(time).second) csv += fmt::format("\n{:.3f},{:.6f}{}", time, value, tail);
    };
    const Sample* previous = nullptr;
    for (const Sample& sample : series.samples) {
      if (column != "requests") {
        add_row(sample.time, sample.value);
      } else if (previous != nullptr) {
        // A counter that fell has restarted from 0. What it gained over missing samples belongs to no one step.
        const double gained = sample.value >= previous->value ? sample.value - previous->value : sample.value;
        if (sample.time - previous->time < 1.5 * series.least_step) add_row(previous->time, gained);
      }
      previous = &sample;
    }
  }
  return csv + "\n";
}

}  // namespace capplan::logs

#include "capplan/prometheus/matrix.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"

namespace capplan {

Matrix read_matrix(std::string_view text, const std::string& source) {
  const Json reply = parse_json(text, source);
  if (text_at(reply, "status") == "error") {
    refuse(source, fmt::format("Prometheus answered with an error: {}", clipped(text_at(reply, "error"), 300)),
           "check the query, its labels and its dates");
  }
  const Json& result = at(reply, "data.result");
  if (text_at(reply, "data.resultType") != "matrix" || !result.is_array()) {
    refuse(source, "this is not the reply to a Prometheus range query", "use /api/v1/query_range");
  }
  Matrix matrix;
  for (const Json& warning : at(reply, "warnings")) matrix.warnings.push_back(text_at(warning, ""));
  if (at(reply, "isPartial") == true)
    matrix.warnings.emplace_back("a partial response (isPartial)");  // VictoriaMetrics
  for (const Json& entry : result) {
    TimeSeries& series = matrix.series.emplace_back();
    for (const auto& label : at(entry, "metric").items()) series.labels[label.key()] = text_at(label.value(), "");
    for (const Json& point : at(entry, "values")) {
      if (!point.is_array() || point.size() != 2 || !point[0].is_number() || std::abs(point[0].get<double>()) > 1e11) {
        refuse(source, "a sample is not a pair of time and value", "save the reply again");
      }
      const Maybe value = number_at(point[1], "");
      if (!value) continue;
      const double time = point[0].get<double>();
      const double step = series.samples.empty() ? 0 : time - series.samples.back().time;
      if (step > 0 && (series.least_step == 0 || step < series.least_step)) series.least_step = step;
      series.samples.push_back({time, *value});
    }
  }
  return matrix;
}

}  // namespace capplan

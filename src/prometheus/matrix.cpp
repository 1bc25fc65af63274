#include "capplan/prometheus/matrix.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// Returns whether it is a list of a Unix time and one more value.
bool is_time_and_value(const Json& point) {
  constexpr double kMaxUnixTime = 1e11;  // in the year 5138; a larger time is not in seconds
  if (!point.is_array() || point.size() != 2 || !point[0].is_number()) return false;
  return std::abs(point[0].get<double>()) <= kMaxUnixTime;
}

double find_least_step(const std::vector<Sample>& samples) {
  double least = 0;
  for (size_t i = 1; i < samples.size(); ++i) {
    const double step = samples[i].time - samples[i - 1].time;
    if (step > 0 && (least == 0 || step < least)) least = step;
  }
  return least;
}

TimeSeries read_time_series(const Json& entry, const std::string& source) {
  TimeSeries series;
  for (const auto& label : at(entry, "metric").items()) series.labels[label.key()] = text_at(label.value(), "");

  for (const Json& point : at(entry, "values")) {
    if (!is_time_and_value(point)) refuse(source, "a sample is not a pair of time and value", "save the reply again");
    const Maybe value = number_at(point[1], "");
    if (value) series.samples.push_back({point[0].get<double>(), *value});
  }

  series.min_step = find_least_step(series.samples);
  return series;
}

}  // namespace

Matrix parse_range_reply(std::string_view text, const std::string& source) {
  const Json reply = parse_json(text, source);
  if (text_at(reply, "status") == "error") {
    constexpr size_t kMaxErrorBytes = 300;
    refuse(source, "Prometheus returned an error: " + truncate_text(text_at(reply, "error"), kMaxErrorBytes),
           "check the query, its labels and its dates");
  }

  const Json& result = at(reply, "data.result");
  if (text_at(reply, "data.resultType") != "matrix" || !result.is_array()) {
    refuse(source, "this is not the reply to a Prometheus range query", "send the query to /api/v1/query_range");
  }

  Matrix matrix;
  for (const Json& warning : at(reply, "warnings")) matrix.warnings.push_back(text_at(warning, ""));
  // VictoriaMetrics sets a flag where Prometheus would give a warning.
  if (at(reply, "isPartial") == true) matrix.warnings.emplace_back("a partial response (isPartial)");

  for (const Json& entry : result) matrix.series.push_back(read_time_series(entry, source));
  return matrix;
}

}  // namespace capplan

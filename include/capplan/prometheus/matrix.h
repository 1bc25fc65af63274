#pragma once

#include <map>
#include <string>
#include <vector>

#include "capplan/util/text.h"

namespace capplan {

struct Sample {
  double time = 0;
  double value = 0;
};

struct TimeSeries {
  std::map<std::string, std::string> labels;
  std::vector<Sample> samples;  ///< without NaN and infinities
  double least_step = 0;

  [[nodiscard]] std::string label(const std::string& name) const {
    return labels.contains(name) ? labels.at(name) : "";
  }
};

struct Matrix {
  std::vector<TimeSeries> series;
  Strings warnings;
};

/// Reads the reply to a Prometheus range query. Refuses an error reply with what it says.
Matrix read_matrix(std::string_view text, const std::string& source);

}  // namespace capplan

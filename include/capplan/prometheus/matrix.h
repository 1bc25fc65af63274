// Parses the reply to a Prometheus range query, which Prometheus calls a matrix. The reply may come from a server or
// from a file that the user saved.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/util/text.h"

namespace capplan {

/// The value of a series at one time.
struct Sample {
  double time = 0;  ///< Unix time
  double value = 0;
};

/// The samples that have one set of labels.
struct TimeSeries {
  std::map<std::string, std::string> labels;
  std::vector<Sample> samples;  ///< without NaN and infinities
  double min_step = 0;          ///< the shortest time from one sample to the next, or 0 if there are under two

  /// Returns the value of a label, or "" if the series does not have it.
  [[nodiscard]] std::string label(const std::string& name) const {
    const auto found = labels.find(name);
    return found == labels.end() ? "" : found->second;
  }
};

/// The reply to a range query.
struct Matrix {
  std::vector<TimeSeries> series;
  Strings warnings;  ///< from the server, such as that some of the data is missing
};

/// Parses the reply to a range query. Throws InputError, naming `source`, if the text is no such reply. If it is the
/// server's report of an error, the InputError repeats what that says.
Matrix parse_range_reply(std::string_view text, const std::string& source);

}  // namespace capplan

#include "cli/prometheus_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/plan/keys/fields.h"
#include "cli/flag_values.h"

namespace capplan::cli {
namespace {

Date parse_period_flag(const std::string& flag, const std::string& text) {
  if (text.empty()) {
    refuse("", "--prometheus needs " + flag, "give the first and the last day, like --from 2026-10-01 --to 2026-10-31");
  }
  return *Date::parse(std::get<std::string>(parse_flag_like_key(flag, text, "as_of"_key).value));
}

bool is_one_header_line(const std::string& header) {
  const size_t colon = header.find(':');
  const bool has_name = colon != 0 && colon != std::string::npos && !has(header.substr(0, colon), " ");
  return has_name && header.find_first_of("\r\n") == std::string::npos;
}

}  // namespace

void add_prometheus_flags(FlagParser& parser, PrometheusFlags& flags) {
  const Flag url = parser.add_option("--prometheus", flags.url, "URL",
                                     "Read the engines' metrics from this Prometheus server.\n"
                                     "If it needs a bearer token, set CAPPLAN_PROMETHEUS_TOKEN");
  parser.add_option("--from", flags.from, "DATE", "The first day to read, in UTC").needs(url);
  parser.add_option("--to", flags.to, "DATE", "The last day to read, in UTC").needs(url);
  parser.add_repeated("--label", flags.labels, "NAME=VALUE", "Read only the metrics with this label").needs(url);
  parser.add_option("--timeout", flags.timeout, "DURATION", "The time limit for each query (default: 60s)").needs(url);
  parser
      .add_repeated("--header", flags.headers, "'NAME: VALUE'", "Add this header to each query, such as X-Scope-OrgID")
      .needs(url);
}

PrometheusSource parse_prometheus_flags(const PrometheusFlags& flags, const std::string& token) {
  constexpr int kMostDays = 400;

  const MetricsRequest request{.from = parse_period_flag("--from", flags.from),
                               .to = parse_period_flag("--to", flags.to),
                               .labels = parse_pair_flags("--label", flags.labels)};
  if (request.to < request.from || request.to - request.from > kMostDays) {
    refuse("", fmt::format("--from and --to have to be in order, and at most {} days apart", kMostDays),
           "check the two dates");
  }

  const double timeout = parse_duration_flag("--timeout", flags.timeout);
  for (const auto& [label, values] : request.labels) {
    if (!is_label_name(label)) {
      refuse(locate_flag("--label", label), "the name of a Prometheus label may have only letters, digits and _",
             "correct the label's name");
    }
  }
  if (!std::ranges::all_of(flags.headers, is_one_header_line)) {
    refuse("", "each --header must be one line with a name and a value",
           "write it like --header 'X-Scope-OrgID: team'");
  }
  return {{flags.url, token, std::min(timeout, kDay), flags.headers}, request};
}

}  // namespace capplan::cli

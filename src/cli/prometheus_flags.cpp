#include "cli/prometheus_flags.h"

#include "capplan/plan/keys/values.h"
#include "cli/flag_values.h"

namespace capplan::cli {
namespace {

Date date_flag(const std::string& flag, const std::string& text) {
  if (text.empty())
    refuse("", "--prometheus needs " + flag, "give the first and the last day, like --from 2026-10-01 --to 2026-10-31");
  const ParsedValue parsed = parse_value(*find_field("as_of"_key), text);
  if (!parsed.value) refuse(Place::in_line(flag, 0, text, 0), parsed.problem, parsed.fix);
  return *Date::parse(std::get<std::string>(*parsed.value));
}

}  // namespace

std::pair<PrometheusServer, MetricsRequest> prometheus_query(const Session& session, const PrometheusOptions& options) {
  const MetricsRequest request{.from = date_flag("--from", options.from),
                               .to = date_flag("--to", options.to),
                               .labels = pairs_of(options.labels, "--label")};
  if (request.to < request.from || request.to - request.from > 400)
    refuse("", "--from and --to have to be in order, and at most 400 days apart", "check the two dates");
  const double timeout = duration_flag("--timeout", options.timeout);
  for (const auto& [label, values] : request.labels) {
    if (!is_label_name(label))
      refuse(Place::in_line("--label", 0, label, 0), "a Prometheus label has letters, digits and _", "correct it");
  }
  for (const std::string& header : options.headers) {
    const size_t colon = header.find(':');
    if (colon == 0 || colon == std::string::npos || has(header.substr(0, colon), " ") ||
        header.find_first_of("\r\n") != std::string::npos)
      refuse("", "a --header is one line with a name and a value", "write it like --header 'X-Scope-OrgID: team'");
  }
  return {{options.url, session.console().prometheus_token, std::min(timeout, kDay), options.headers}, request};
}

}  // namespace capplan::cli

#include "prometheus/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <chrono>
#include <thread>
#include <utility>

#include "capplan/http/url.h"
#include "capplan/io/files.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr size_t kMaxReplyBytes = 256 * kMiB;

constexpr long kHttpOk = 200;
constexpr long kHttpFirstRedirect = 300;
constexpr long kHttpFirstError = 400;
constexpr long kHttpUnauthorized = 401;
constexpr long kHttpForbidden = 403;
constexpr long kHttpNotFound = 404;
constexpr long kHttpTooManyRequests = 429;
constexpr long kHttpUnavailable = 503;

bool is_access_denied(long status) { return status == kHttpUnauthorized || status == kHttpForbidden; }

std::string suggest_fix_for_status(long status) {
  if (is_access_denied(status)) {
    return "set CAPPLAN_PROMETHEUS_TOKEN to a valid bearer token, put user:password@ in the address, or name your "
           "tenant with --header";
  }
  if (status >= kHttpFirstRedirect && status < kHttpFirstError) {
    return "capplan does not follow redirects, so use the address that the server redirects to";
  }
  // A page that was found, but is no Prometheus reply, also means that the address is wrong.
  if (status == kHttpNotFound || status == kHttpOk)
    return "use the base address of Prometheus, which is the part before /api/v1/query_range";
  return "check that the server is healthy, and try again";
}

/// Throws InputError if no whole reply came.
void check_transfer(const FetchResult& reply, const std::string& shown_url, double timeout_seconds) {
  constexpr const char* kCheckTheServer = "check the address, and that the server is up";
  switch (reply.failure) {
    case FetchResult::Failure::kNone:
      return;
    case FetchResult::Failure::kTimedOut:
      refuse(shown_url, fmt::format("the server did not reply within {} s", timeout_seconds),
             "try a shorter period, or a longer --timeout");
    case FetchResult::Failure::kTooLarge:
      refuse(shown_url, fmt::format("the reply is larger than {} MiB", kMaxReplyBytes / kMiB), kCheckTheServer);
    case FetchResult::Failure::kOther:
      refuse(shown_url, reply.problem, kCheckTheServer);
  }
}

/// Returns whether the server refused the query for its size. Each kind of server has its own words for that. The last
/// are those of Cortex, Thanos, Amazon and Mimir (pkg/frontend/querymiddleware/errors.go in grafana/mimir at 045cf71).
bool is_query_too_large(const FetchResult& reply) {
  if (reply.status < kHttpFirstError) return false;
  return has(reply.body, "too many samples") || has(reply.body, "maximum resolution") ||
         has(reply.body, "too many points") || has(reply.body, "maxSamplesPer") ||
         has(reply.body, "time range exceeds the limit");
}

/// Throws InputError unless the reply is a result or an error in Prometheus's own JSON, which `parse_range_reply`
/// reports.
void check_is_prometheus_reply(const FetchResult& reply, const std::string& shown_url) {
  const bool is_prometheus_error = has(reply.body, "\"errorType\"") && !is_access_denied(reply.status);
  const bool is_json = trim(reply.body).starts_with('{');
  if (is_json && (reply.status == kHttpOk || is_prometheus_error)) return;

  // A proxy often gives its reason in one line of text. A line of HTML would explain nothing.
  constexpr size_t kMaxReasonBytes = 200;
  std::string message =
      fmt::format("the server returned HTTP {}, and the body is not a Prometheus reply", reply.status);
  const std::string_view first_line = trim(std::string_view(reply.body).substr(0, reply.body.find('\n')));
  if (reply.status >= kHttpFirstError && !first_line.empty() && !first_line.starts_with('<')) {
    message += ": " + truncate_text(to_valid_utf8(first_line), kMaxReasonBytes);
  }

  const bool is_amazon = has(shown_url, "aps-workspaces") || has(reply.body, "Missing Authentication Token") ||
                         has(reply.body, "'Credential' parameter");
  if (is_amazon && is_access_denied(reply.status)) {
    refuse(shown_url, message,
           "Amazon's Prometheus accepts only requests that are signed with SigV4, not tokens. Run aws-sigv4-proxy, and "
           "use the proxy's address");
  }
  refuse(shown_url, message, suggest_fix_for_status(reply.status));
}

/// Adds a later page's samples to the series with the same labels.
void append_page(Matrix& matrix, Matrix page) {
  matrix.warnings.insert(matrix.warnings.end(), page.warnings.begin(), page.warnings.end());
  for (TimeSeries& series : page.series) {
    const auto earlier = std::ranges::find(matrix.series, series.labels, &TimeSeries::labels);
    if (earlier == matrix.series.end()) {
      matrix.series.push_back(std::move(series));
    } else {
      earlier->samples.insert(earlier->samples.end(), series.samples.begin(), series.samples.end());
    }
  }
}

}  // namespace

PrometheusClient::PrometheusClient(PrometheusServer server)
    : server_(std::move(server)),
      shown_url_(url_without_credentials(server_.url)),
      fetcher_(std::string(trim(server_.token)), server_.timeout_seconds, kMaxReplyBytes, server_.headers) {
  if (!is_plain_http_url(server_.url)) {
    refuse("--prometheus", "expected the base address of a Prometheus server, with no query",
           "write it like http://prometheus.example:9090");
  }
  if (std::ranges::any_of(trim(server_.token), [](char c) { return c <= ' '; })) {
    refuse("", "CAPPLAN_PROMETHEUS_TOKEN contains a space or a control character",
           "set the variable to the token only, without \"Bearer\" or any other text");
  }

  while (server_.url.ends_with('/')) server_.url.pop_back();
}

FetchResult PrometheusClient::fetch_with_retries(const std::string& url) {
  constexpr int kMaxRetries = 3;
  constexpr double kMaxWaitSeconds = 10;

  double backoff_seconds = 0.25;
  for (int retries = 0;; ++retries) {
    FetchResult reply = fetcher_.get(url);
    const bool is_busy = reply.status == kHttpTooManyRequests || reply.status == kHttpUnavailable;
    if (!is_busy || retries == kMaxRetries) return reply;

    const double wait_seconds = std::clamp(reply.retry_after, backoff_seconds, kMaxWaitSeconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(wait_seconds));
    backoff_seconds *= 2;
  }
}

std::optional<Matrix> PrometheusClient::query_page(const std::string& expression, Count first, Count last, Count step) {
  const std::string url = fmt::format("{}/api/v1/query_range?query={}&start={}&end={}&step={}", server_.url,
                                      fetcher_.url_encode(expression), first, last, step);
  const FetchResult reply = fetch_with_retries(url);
  check_transfer(reply, shown_url_, server_.timeout_seconds);

  // If even a few steps are too many, smaller pages will not help, and the server's error is reported.
  constexpr Count kMinStepsToSplit = 10;
  if (is_query_too_large(reply) && last - first >= kMinStepsToSplit * step) return std::nullopt;

  check_is_prometheus_reply(reply, shown_url_);
  return parse_range_reply(reply.body, shown_url_);
}

Matrix PrometheusClient::query(const std::string& expression, Count first, Count last, Count step) {
  assert(step > 0);
  constexpr Count kPageDivisor = 4;

  Matrix matrix;
  for (Count start = first; start <= last;) {
    const Count points = std::min(points_per_page_, (last - start) / step + 1);
    std::optional<Matrix> page = query_page(expression, start, start + (points - 1) * step, step);
    if (page) {
      append_page(matrix, std::move(*page));
      start += points * step;
    } else {
      points_per_page_ = points / kPageDivisor;  // Later queries keep the smaller size.
    }
  }
  return matrix;
}

}  // namespace capplan

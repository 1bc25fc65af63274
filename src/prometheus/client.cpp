#include "prometheus/client.h"

#include <fmt/format.h>

#include <thread>

#include "capplan/http/url.h"
#include "capplan/io/files.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr int kRetries = 3;
constexpr size_t kMaxReplyBytes = 256 * kMiB;

std::string advice_for(long status) {
  if (status == 401 || status == 403)
    return "put a valid bearer token in CAPPLAN_PROMETHEUS_TOKEN, user:password@ in the address, or a tenant in "
           "--header";
  if (status >= 300 && status < 400) return "redirects are not followed; give the address that it leads to";
  return status == 404 ? "give the address that /api/v1/query_range is under"
                       : "check that the server is healthy, and try again";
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
  server_.token = trim(server_.token);
  if (std::ranges::any_of(server_.token, [](char c) { return c <= ' '; })) {
    refuse("", "CAPPLAN_PROMETHEUS_TOKEN holds a space or a control character", "set it to the token alone");
  }
  while (server_.url.ends_with('/')) server_.url.pop_back();
}

Fetched PrometheusClient::fetch(const std::string& url) {
  for (int tried = 0;; ++tried) {
    Fetched fetched = fetcher_.get(url);
    if ((fetched.status != 429 && fetched.status != 503) || tried == kRetries) return fetched;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(fetched.retry_after, 0.25 * (1 << tried), 10.0)));
  }
}

std::optional<Matrix> PrometheusClient::query_page(const std::string& expression, Count first, Count last, Count step) {
  auto [failure, problem, status, reply, retry_after] =
      fetch(fmt::format("{}/api/v1/query_range?query={}&start={}&end={}&step={}", server_.url,
                        fetcher_.escaped(expression), first, last, step));
  if (failure == Fetched::Failure::kTimedOut) {
    refuse(shown_url_, fmt::format("no answer within {} s", server_.timeout_seconds),
           "try a shorter period, or a longer --timeout");
  }
  if (failure != Fetched::Failure::kNone) {
    refuse(shown_url_, failure == Fetched::Failure::kTooLarge ? "the reply is larger than 256 MiB" : problem,
           "check the address, and that the server is up");
  }
  const bool is_too_much = has(reply, "too many samples") || has(reply, "maximum resolution") ||
                           has(reply, "too many points") || has(reply, "maxSamplesPer");
  if (status >= 400 && is_too_much && last - first >= 10 * step) return std::nullopt;
  const bool explains_itself = has(reply, "\"errorType\"") && status != 401 && status != 403;
  if ((status != 200 && !explains_itself) || !trim(reply).starts_with('{')) {
    const std::string line(trim(reply.substr(0, reply.find('\n'))));
    const bool is_a_reason = status >= 400 && !line.empty() && !line.starts_with('<');
    refuse(shown_url_,
           fmt::format("the answer is HTTP {}, and not a Prometheus reply{}", status,
                       is_a_reason ? ": " + clipped(valid_utf8(line), 200) : ""),
           advice_for(status == 200 ? 404 : status));
  }
  return read_matrix(reply, shown_url_);
}

Matrix PrometheusClient::query(const std::string& expression, Count first, Count last, Count step) {
  Matrix all;
  for (Count start = first; start <= last;) {
    const Count points = std::min(points_per_page_, (last - start) / step + 1);
    auto answer = query_page(expression, start, start + (points - 1) * step, step);
    if (!answer) {
      points_per_page_ = points / 4;
      continue;
    }
    start += points * step;
    Matrix& page = *answer;
    all.warnings.insert(all.warnings.end(), page.warnings.begin(), page.warnings.end());
    for (TimeSeries& series : page.series) {
      const auto known = std::ranges::find(all.series, series.labels, &TimeSeries::labels);
      if (known == all.series.end()) {
        all.series.push_back(std::move(series));
      } else {
        known->samples.insert(known->samples.end(), series.samples.begin(), series.samples.end());
      }
    }
  }
  return all;
}

}  // namespace capplan

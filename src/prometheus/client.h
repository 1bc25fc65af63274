// Sends range queries to a Prometheus server, with retries and paging, and turns its failures into clear errors.
#pragma once

#include <optional>
#include <string>

#include "capplan/http/fetcher.h"
#include "capplan/prometheus/matrix.h"
#include "capplan/prometheus/observe.h"

namespace capplan {

/// A connection to one Prometheus server, or to another that has its HTTP API.
class PrometheusClient {
 public:
  /// Throws InputError if the address or the token is malformed. It does not connect yet.
  explicit PrometheusClient(PrometheusServer server);

  /// Returns the samples at the Unix times `first`, `first + step` and so on through `last`, from as many requests as
  /// that takes. Throws InputError if the server cannot be reached, or answers with an error.
  Matrix query(const std::string& expression, Count first, Count last, Count step);

  /// Returns the address without any credentials in it, for messages.
  [[nodiscard]] const std::string& shown_url() const { return shown_url_; }

 private:
  /// Asks again a few times if the server is busy.
  FetchResult fetch_with_retries(const std::string& url);

  /// Makes one request. Returns nothing if the server wants a smaller page.
  std::optional<Matrix> query_page(const std::string& expression, Count first, Count last, Count step);

  PrometheusServer server_;
  std::string shown_url_;
  Fetcher fetcher_;
  Count points_per_page_ = 10'000;  ///< Prometheus refuses more than 11,000
};

}  // namespace capplan

#pragma once

#include "capplan/http/fetcher.h"
#include "capplan/prometheus/matrix.h"
#include "capplan/prometheus/observe.h"

namespace capplan {

/// Range queries over HTTP.
class PrometheusClient {
 public:
  explicit PrometheusClient(PrometheusServer server);

  /// The samples at `first`, `first + step` and so on through `last`, in as many pages as that takes.
  Matrix query(const std::string& expression, Count first, Count last, Count step);
  /// The address without any credentials in it.
  [[nodiscard]] const std::string& shown_url() const { return shown_url_; }

 private:
  Fetched fetch(const std::string& url);
  /// Nothing where the server wants a smaller page.
  std::optional<Matrix> query_page(const std::string& expression, Count first, Count last, Count step);

  PrometheusServer server_;
  std::string shown_url_;
  Fetcher fetcher_;
  Count points_per_page_ = 10'000;  ///< Prometheus refuses more than 11,000
};

}  // namespace capplan

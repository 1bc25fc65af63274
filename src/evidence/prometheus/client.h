#pragma once

#include "capplan/evidence/prometheus.h"
#include "capplan/http/fetcher.h"
#include "evidence/matrix.h"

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
  Matrix query_page(const std::string& expression, Count first, Count last, Count step);
  [[nodiscard]] std::string redacted(std::string text) const;

  PrometheusServer server_;
  std::string shown_url_;
  Fetcher fetcher_;
};

}  // namespace capplan

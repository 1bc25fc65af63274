#pragma once

#include <memory>
#include <string>
#include <vector>

namespace capplan {

struct Fetched {
  enum class Failure { kNone, kTimedOut, kTooLarge, kOther };
  Failure failure = Failure::kNone;
  std::string problem;  ///< in libcurl's words
  long status = 0;
  std::string body;
  double retry_after = 0;  ///< seconds
};

/// GET requests one after another, on a connection that it keeps. It follows no redirect.
class Fetcher {
 public:
  /// `bearer_token` may be "". As curl does, it trusts the certificates in CURL_CA_BUNDLE or SSL_CERT_FILE.
  Fetcher(const std::string& bearer_token, double timeout_seconds, size_t most_bytes,
          const std::vector<std::string>& headers = {});

  Fetched get(const std::string& url);
  /// For the value of a query's parameter.
  [[nodiscard]] std::string escaped(const std::string& text) const;

 private:
  std::shared_ptr<void> headers_;
  std::shared_ptr<void> curl_;
  size_t most_bytes_;
};

}  // namespace capplan

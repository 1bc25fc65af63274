// Makes single GET requests through libcurl, and waits for each reply. pool.h is for many requests at once.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace capplan {

/// The reply to a request, or the reason why there is none. An HTTP error status is a reply, and not a failure.
struct FetchResult {
  enum class Failure { kNone, kTimedOut, kTooLarge, kOther };

  Failure failure = Failure::kNone;
  std::string problem;  ///< the failure in libcurl's words
  long status = 0;      ///< 0 if no reply began
  std::string body;
  double retry_after = 0;  ///< the seconds in a Retry-After header, or 0
};

/// Sends GET requests one after another, on a connection that it keeps open. It follows no redirect, so the token goes
/// only to the address that the user gave.
class Fetcher {
 public:
  /// `bearer_token` may be "", and each header is "Name: value". A request fails if it takes more than
  /// `timeout_seconds`, or if its body has more than `max_bytes` after decompression. As curl does, it trusts the
  /// certificates in CURL_CA_BUNDLE or SSL_CERT_FILE.
  Fetcher(const std::string& bearer_token, double timeout_seconds, size_t max_bytes,
          const std::vector<std::string>& headers = {});

  /// Sends a request and waits for the reply. A failure is returned, and not thrown.
  FetchResult get(const std::string& url);

  /// Percent-encodes the text, for the value of a parameter in a query.
  [[nodiscard]] std::string url_encode(const std::string& text) const;

 private:
  // These hide libcurl's types, so that only src/http includes its header.
  std::shared_ptr<void> headers_;
  std::shared_ptr<void> curl_;
  size_t max_bytes_;
};

}  // namespace capplan

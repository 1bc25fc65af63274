#include "capplan/http/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <memory>
#include <new>
#include <string_view>

#include "capplan/util/text.h"

namespace capplan {
namespace {

/// A URL in libcurl's parser. One that is not valid has no parts.
class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url, unsigned flags = 0) {
    if (!handle_) throw std::bad_alloc();
    is_valid_ = curl_url_set(handle_.get(), CURLUPART_URL, url.c_str(), flags) == CURLUE_OK;
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }

  /// Returns "" for a part that the URL lacks.
  [[nodiscard]] std::string get(CURLUPart part) const {
    char* text = nullptr;
    if (!is_valid_ || curl_url_get(handle_.get(), part, &text, 0) != CURLUE_OK) return "";
    return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
  }

  void clear(CURLUPart part) { curl_url_set(handle_.get(), part, nullptr, 0); }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
  bool is_valid_ = false;
};

/// Finds the credentials in a URL that libcurl cannot parse. A mistyped URL is the one that an error quotes, so this
/// errs towards hiding too much: all that stands before the last @ counts as a login.
UrlCredentials guess_credentials(std::string_view url) {
  constexpr std::string_view kAfterScheme = "://";
  if (has(url, kAfterScheme)) url.remove_prefix(url.find(kAfterScheme) + kAfterScheme.size());

  UrlCredentials credentials;
  if (has(url, "@")) {
    const std::string_view login = url.substr(0, url.rfind('@'));
    const size_t colon = login.find(':');
    credentials.user = login.substr(0, colon);
    if (colon != std::string_view::npos) credentials.password = login.substr(colon + 1);
  }
  if (has(url, "?")) credentials.query = url.substr(url.find('?') + 1);
  return credentials;
}

bool is_loopback_host(const std::string& host) {
  if (is_one_of(lower(host), {"localhost", "[::1]"})) return true;

  in_addr address{};
  const bool is_ipv4 = inet_pton(AF_INET, host.c_str(), &address) == 1;
  return is_ipv4 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

}  // namespace

bool is_plain_http_url(const std::string& url) {
  const std::string scheme = ParsedUrl(url).get(CURLUPART_SCHEME);
  if (!is_one_of(scheme, {"http", "https"})) return false;

  // libcurl forgives one slash or three after the scheme, and does not report a query or a fragment that is empty.
  const bool has_two_slashes = url.starts_with(scheme + "://") && !url.starts_with(scheme + ":///");
  return has_two_slashes && url.find_first_of("?# ") == std::string::npos;
}

bool is_https_or_loopback(const std::string& url) {
  const ParsedUrl parsed(url);
  return parsed.get(CURLUPART_SCHEME) == "https" || is_loopback_host(parsed.get(CURLUPART_HOST));
}

std::string url_without_credentials(const std::string& url) {
  ParsedUrl parsed(url);
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    parsed.clear(part);
  }

  std::string bare = parsed.get(CURLUPART_URL);
  if (bare.ends_with('/') && !url.ends_with('/')) bare.pop_back();  // libcurl writes an empty path as a slash.
  return bare;
}

UrlCredentials find_url_credentials(const std::string& url) {
  const ParsedUrl parsed(url, CURLU_NON_SUPPORT_SCHEME | CURLU_DEFAULT_SCHEME);
  if (!parsed.is_valid() || has(parsed.get(CURLUPART_HOST), "@")) return guess_credentials(url);
  return {parsed.get(CURLUPART_USER), parsed.get(CURLUPART_PASSWORD), parsed.get(CURLUPART_QUERY)};
}

}  // namespace capplan

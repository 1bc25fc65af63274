#include "capplan/http/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <memory>

#include "capplan/util/text.h"

namespace capplan {
namespace {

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

/// A mistyped URL is the one that an error quotes, so all that stands before its last @ counts as a login.
UrlCredentials guess_credentials(std::string_view url) {
  if (has(url, "://")) url.remove_prefix(url.find("://") + 3);
  UrlCredentials found;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = url.substr(0, at);
    found.user = login.substr(0, login.find(':'));
    if (has(login, ":")) found.password = login.substr(login.find(':') + 1);
  }
  if (has(url, "?")) found.query = url.substr(url.find('?') + 1);
  return found;
}

}  // namespace

bool is_plain_http_url(const std::string& url) {
  const ParsedUrl parsed(url);
  const std::string scheme = parsed.get(CURLUPART_SCHEME);
  return is_one_of(scheme, {"http", "https"}) && url.starts_with(scheme + "://") && !url.starts_with(scheme + ":///") &&
         url.find_first_of("?# ") == std::string::npos;
}

bool is_https_or_loopback(const std::string& url) {
  const ParsedUrl parsed(url);
  const std::string host = lower(parsed.get(CURLUPART_HOST));
  if (parsed.get(CURLUPART_SCHEME) == "https" || is_one_of(host, {"localhost", "[::1]"})) return true;
  in_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::string url_without_credentials(const std::string& url) {
  ParsedUrl parsed(url);
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT})
    parsed.clear(part);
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

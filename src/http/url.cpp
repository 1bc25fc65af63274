#include "capplan/http/url.h"

#include "capplan/core/text.h"

namespace capplan {
namespace {

size_t start_of_authority(std::string_view url) { return has(url, "://") ? url.find("://") + 3 : 0; }

}  // namespace

bool is_plain_http_url(std::string_view url) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) return false;
  const std::string_view rest = url.substr(start_of_authority(url));
  return !rest.empty() && rest[0] != '/' &&
         std::ranges::none_of(rest, [](unsigned char c) { return c <= ' ' || c == '?' || c == '#'; });
}

std::string url_without_credentials(std::string url) {
  const size_t host = start_of_authority(url);
  if (const size_t at = url.rfind('@'); at != std::string::npos && at >= host) url.erase(host, at + 1 - host);
  return url.substr(0, url.find_first_of("?#"));
}

std::string password_in(std::string_view url) {
  const size_t colon = url.find(':', start_of_authority(url));
  const size_t at = url.rfind('@');
  return at != std::string_view::npos && colon < at ? std::string(url.substr(colon + 1, at - colon - 1)) : "";
}

}  // namespace capplan

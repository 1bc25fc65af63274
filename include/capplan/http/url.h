// Reads URLs with libcurl's parser, so that capplan judges the same host that libcurl connects to.
#pragma once

#include <string>

namespace capplan {

/// Says whether it is http or https, with a host, and without a query, a fragment or a space.
bool is_plain_http_url(const std::string& url);
/// Says whether a request to it is encrypted, or stays on this machine's loopback interface.
bool is_https_or_loopback(const std::string& url);
/// Returns the URL without its user, password, query and fragment, which names the server. Returns "" for a bad URL.
std::string url_without_credentials(const std::string& url);

/// The parts of a URL that can hold a secret, as they are written.
struct UrlCredentials {
  std::string user;
  std::string password;
  std::string query;
};

/// Also reads a URL without a scheme, and one that libcurl refuses, such as for a slash in its password.
UrlCredentials find_url_credentials(const std::string& url);

}  // namespace capplan

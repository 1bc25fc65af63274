// Reads URLs with libcurl's parser, so that capplan judges the same host that libcurl connects to.
#pragma once

#include <string>

namespace capplan {

/// Returns whether the URL is http or https, has a host, and has no query, fragment or space.
bool is_plain_http_url(const std::string& url);

/// Returns whether a request to the URL is encrypted, or stays on this machine's loopback interface.
bool is_https_or_loopback(const std::string& url);

/// Returns the URL without its user, password, query and fragment, so that messages can name the server. Returns "" for
/// a URL that is not valid.
std::string url_without_credentials(const std::string& url);

/// The parts of a URL that can hold a secret, as they are written.
struct UrlCredentials {
  std::string user;
  std::string password;
  std::string query;
};

/// Returns the parts of a URL that have to be hidden. It also reads a URL without a scheme, and one that libcurl
/// refuses, such as for a slash in its password.
UrlCredentials find_url_credentials(const std::string& url);

}  // namespace capplan

// Tests how URLs are judged and shown. Nothing here connects to them.
#include "capplan/http/url.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("a plain URL is http or https, with a host and no query") {
  for (const char* url : {"http://a.example", "https://u:p@a.example:8443/v1/"}) CHECK(is_plain_http_url(url));
  for (const char* url : {"", "a.example", "ftp://a.example", "http://", "http:/a.example", "http:///a.example",
                          "http://a.example?", "http://a.example#x", "http://a.example/a b"}) {
    INFO(url);
    CHECK_FALSE(is_plain_http_url(url));
  }
}

TEST_CASE("a URL is private if it is https or its real host is the loopback interface") {
  for (const char* url : {"https://a.example", "http://LocalHost:80", "http://127.9.8.7", "http://[::1]:80/v1"}) {
    CHECK(is_https_or_loopback(url));
  }
  for (const char* url : {"", "http://a.example", "http://192.0.2.127", "http://127.0.0.1.a.example",
                          "http://localhost@a.example", "http://a.example/x@localhost"}) {
    INFO(url);
    CHECK_FALSE(is_https_or_loopback(url));
  }
}

TEST_CASE("a URL's credentials are found and left out, even if it is mistyped") {
  const std::vector<std::pair<std::string, Strings>> cases = {
      {"http://u:p@a.example:81/v1?k=s#f", {"http://a.example:81/v1", "u", "p", "k=s"}},
      {"http://a.example/team@x/v1/", {"http://a.example/team@x/v1/", "", "", ""}},
      {"http://u@a.example", {"http://a.example", "u", "", ""}},
      {"u:p@a.example/v1", {"", "u", "p", ""}},
      {"http://u:p/q@r@a.example?k=s", {"", "u", "p/q@r", "k=s"}},
      {"http://u@a.example:port", {"", "u", "", ""}}};
  for (const auto& [url, expected] : cases) {
    const auto [user, password, query] = find_url_credentials(url);
    CHECK(Strings{url_without_credentials(url), user, password, query} == expected);
  }
}

}  // namespace capplan::test

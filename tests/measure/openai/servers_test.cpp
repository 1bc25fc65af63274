// The checks of --url, --header and the API key. Nothing here opens a connection.
#include "capplan/measure/openai/client.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("a server's URL may be its root, its /v1 or one endpoint") {
  using openai::Api;
  for (const auto& [url, base, api] : std::vector<std::tuple<std::string, std::string, std::optional<Api>>>{
           {"http://host:8000", "http://host:8000/v1", {}},
           {"http://host/v1//", "http://host/v1", {}},
           {"https://me:pw@host/team", "https://me:pw@host/team/v1", {}},
           {"http://host/v1/completions", "http://host/v1", Api::kCompletions},
           {"http://host/v1/chat/completions/", "http://host/v1", Api::kChat},
           {"http://embeddings", "http://embeddings/v1", {}},
           {"http://v1/", "http://v1/v1", {}},
           {"http://chat/completions", "http://chat", Api::kCompletions},
           {"http://host/embeddings", "http://host", Api::kEmbeddings}}) {
    INFO(url);
    const openai::Address address = openai::parse_servers({url}, {}, "").addresses.at(0);
    CHECK(address.base == base);
    CHECK(address.api == api);
    CHECK(address.shown == replace_all(url, "me:pw@", ""));
  }
}

TEST_CASE("URLs that are not those of distinct replicas of one endpoint are refused") {
  for (const Strings& urls : std::vector<Strings>{{"host:8000"},
                                                  {"http://host?key=1"},
                                                  {"http://a", "http://b", "http://a/v1"},
                                                  {"http://a", "http://b/v1/completions"}}) {
    CHECK_THROWS_AS(openai::parse_servers(urls, {}, ""), InputError);
  }
  CHECK(openai::parse_servers({"http://a", "http://b"}, {}, "").addresses.size() == 2);
}

TEST_CASE("a header is one line with a name and a value, and not one that capplan sets") {
  CHECK(openai::parse_servers({}, {"X-a_b.1:  c:\td "}, "").headers == Strings{"X-a_b.1: c:\td"});
  for (const char* header : {"X", "X:", ": a", "X Y: a", "X: a\nb", "X: a\x1f!", "X: a\x7f", "Content-Length: 1",
                             "transfer-encoding: a", "Content-Type: a", "Expect: a"}) {
    INFO(header);
    CHECK_THROWS_AS(openai::parse_servers({}, {header}, ""), InputError);
  }
}

TEST_CASE("the API key is trimmed, and gives way to an Authorization header") {
  CHECK(openai::parse_servers({}, {"X-Authorization: a"}, " a key\n").api_key == "a key");
  CHECK(openai::parse_servers({}, {"AUTHORIZATION: a"}, "k\ney").api_key.empty());
  CHECK_THROWS_AS(openai::parse_servers({}, {}, "k\ney"), InputError);
}

}  // namespace capplan::test

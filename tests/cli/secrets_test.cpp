// Which values count as secrets, and how they are removed from all output.
#include "capplan/http/url.h"
#include "cli/secrets/redactor.h"
#include "measure/mock_server.h"

namespace capplan::test {
namespace {

std::vector<cli::Secret> list_secrets(const Strings& arguments, const std::string& openai_key = "") {
  std::stringstream stream;
  return cli::find_secrets(arguments, {.in = stream, .out = stream, .err = stream, .openai_key = openai_key});
}

cli::Redactor make_redactor(const Strings& arguments, const std::string& openai_key = "") {
  return cli::Redactor(list_secrets(arguments, openai_key));
}

}  // namespace

TEST_CASE("a secret is hidden however it is escaped, encoded or clipped") {
  const cli::Redactor redactor = make_redactor({"--header=Authorization: Bearer t0k/en*+&-of-the-team"});
  for (const char* form : {"t0k/en*+&-of-the-team", "t0k%2Fen%2a%2B%26-of-the-team", R"(t0k\/en\*+\u0026-of-the-team)",
                           "t0k/en*+&amp;-of-the-team", "dDBrL2VuKismLW9mLXRoZS10ZWFt", "+&-of-the-team"})
    CHECK(redactor.redact(fmt::format("a {} b\n", form)) == "a [hidden] b\n");
  CHECK(redactor.redact("got t0k/e…") == "got [hidden]…");
  // This is the base64 of the header's whole value.
  CHECK(redactor.redact("QmVhcmVyIHQway9lbiorJi1vZi10aGUtdGVhbQ==") == "QmVhcmVyIH[hidden]Q==");
  CHECK(make_redactor({"--header", "Authorization: Basic bWU6aHVudGVyMg=="}).redact("hunter2?") == "[hidden]?");
}

TEST_CASE("harmless values leave numbers, names and JSON as they are") {
  const std::string json = R"({"n": 1234567, "pool": "chat-prod", "kind": "check", "text": "1 in production, 2026"})";
  const cli::Redactor redactor = make_redactor({"--url", "http://me:check@localhost", "--header", "X-Scope-OrgID: 1",
                                                "--header", "X-Team: chat-prod", "--header", "X-Env: production",
                                                "--header", "X-Key: 1234567", "--header", "X-Token: 2026"});
  CHECK(redactor.redact_json(json) == json);
  CHECK(redactor.redact_json(R"(["pin \"1234567\"", "no tenant chat-prod"])") ==
        R"(["pin \"[hidden]\"", "no tenant [hidden]"])");
  CHECK(make_redactor({"plan.yaml"}, "none").redact("there is none") == "there is none");
}

TEST_CASE("a value is a secret by its name, its length and its mix of characters") {
  // A token is hidden anywhere, and a word only by itself in a sentence.
  enum Treatment { kShown, kWord, kToken };
  struct Row {
    std::string prefix;  ///< It comes before the value, in one argument after --header.
    std::string value;
    Treatment expected;
  };
  for (const Row& row : std::vector<Row>{{"X-Key: ", "abc", kShown},
                                         {"X-Key: ", "abcd", kWord},
                                         {"X-Key: ", "12345", kShown},
                                         {"X-Key: ", "123456", kWord},
                                         {"X-Key: ", "abcde1", kWord},
                                         {"X-Key: ", "abcdef1", kToken},
                                         {"X-Key: ", "abcdefghijkl", kWord},
                                         {"X-Key: ", "abcdefghijklm", kToken},
                                         {"", "abcd", kWord},
                                         {"X-Team: Token ", "abcd", kWord},
                                         {"Cookie: a=b; c=", "abcd", kWord},
                                         {"X-Team: ", "abcde1", kShown},
                                         {"X-Team: ", "abcdef1", kWord},
                                         {"X-Team: ", "abcdefghijkl", kShown},
                                         {"X-Team: ", "123456789012", kShown},
                                         {"X-Team: ", "abcdefghijklm", kWord},
                                         {"X-Team: ", "abcdefghijklmno", kWord},
                                         {"X-Team: ", "abcdefghijklmnop", kToken},
                                         {"X-Model: ", "abcdefghijklmnop", kShown},
                                         {"X-Model-Key: ", "abcdefghijklmnop", kToken}}) {
    const std::vector<cli::Secret> secrets = list_secrets({"--header", row.prefix + row.value});
    const auto found = std::ranges::find(secrets, row.value, &cli::Secret::text);
    INFO(row.prefix << row.value);
    REQUIRE((found == secrets.end()) == (row.expected == kShown));
    if (found != secrets.end()) CHECK(found->is_ambiguous == (row.expected == kWord));
  }
}

TEST_CASE("secrets are found in URLs, in stray headers and in the environment") {
  for (const auto& [arguments, value, is_secret] : std::vector<std::tuple<Strings, std::string, bool>>{
           {{"http://abcdefghijklmnop@host"}, "abcdefghijklmnop", true},
           {{"http://abcdefghijklmno@host"}, "abcdefghijklmno", false},
           {{"http://host?a=abcdefghijklmnop"}, "abcdefghijklmnop", true},
           {{"http://host?a=abcdefghijklmno"}, "abcdefghijklmno", false},
           {{"http://me:x@host"}, "me:x", true},
           {{"name=see http://host?sig=abcd now"}, "abcd", true},
           {{"name=me:abcd@host"}, "abcd", false},
           {{"X-Token:", "abcd"}, "abcd", true},
           {{"X-Token:", "--abcd"}, "--abcd", false},
           {{"my token: abcd"}, "abcd", false},
           {{"--url=u"}, "none", true},
           {{"--prometheus=u"}, "none", false}}) {
    const std::vector<cli::Secret> secrets = list_secrets(arguments, "none");
    INFO(join(arguments, " "));
    CHECK((std::ranges::find(secrets, value, &cli::Secret::text) != secrets.end()) == is_secret);
  }
  CHECK(cli::find_url_secrets("http://me:a@host?page=b&API-Key=c&keys=d&token=") == Strings{"a", "c"});
}

TEST_CASE("the redactor hides whole words, long fragments, clipped starts and the secrets of any URL") {
  const cli::Redactor redactor({{"bold", true}, {"0123456789abcdef"}, {"é-é-é-é-é-é"}, {"a\\b&lt;c"}, {"xy"}});
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"bold, bolder, a_bold, xy, bold", "[hidden], bolder, a_bold, xy, [hidden]"},
           {"<style>\nbold\n</style>\nbold", "<style>\nbold\n</style>\n[hidden]"},
           {"x456789abcdefx x56789abcdefx", "x[hidden]x x56789abcdefx"},
           {"012... 01... 012", "[hidden]... 01... 012"},
           {"&amp;0123456&#8203;789abcdef%2", "&amp;[hidden]%2"},
           {"ĩ-é-é-é-é-", "[hidden]"},
           {"a%5Cb%3Cc ab<c", "[hidden] [hidden]"},
           {"(https://me:pw@host/?n=1&key=k).", "(https://me:[hidden]@host/?n=1&key=[hidden])."}}) {
    CHECK(redactor.redact(text) == expected);
  }
  CHECK(redactor.redact_json(R"({"bold": "in \\", "a": "in bold"})") == R"({"bold": "in \\", "a": "in [hidden]"})");
}

TEST_CASE("a secret in the wrong place is not quoted by the error") {
  for (const Strings& arguments : std::vector<Strings>{
           {"http://me:hunter2@localhost:1"},
           {"check", "-", "http://me:hunter2@localhost:1"},
           {"check", "-", "me:hunter2@localhost:1"},
           {"check", "-", "http://me:a/hunter2@localhost:1"},
           {"check", "-", "http://localhost:1/?api_key=hunter2"},
           {"check", "-", "--header", "Authorization:", "Bearer", "hunter2", "--prometheus", "http://127.0.0.1:1"},
           {"-", "--format", "https://me:hunter2@localhost:1"},
           {"-", "--set", "traffic.from=https://me:hunter2@localhost:1"},
           {"-", "-H", "Authorization: Bearer hunter2"}}) {
    const Ran ran = capplan(arguments, kSmallPlan);
    INFO(ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK_FALSE(ran.says("hunter2"));
  }
}

TEST_CASE("a secret reaches no report in any format") {
  const std::string token = "_tok<en>_123456789";
  MockServer server([&](const MockServer::Request& /*request*/) {
    return MockServer::reply("200 OK",
                             R"({"status":"success","warnings":["slow for )" + token +
                                 R"("],"data":{"resultType":"matrix","result":[{"values":[[1790813100,"5"]]}]}})");
  });
  const Folder folder;
  const Ran ran =
      capplan({"check", "-", "--prometheus", server.url(), "--from", "2026-10-01", "--to", "2026-10-01", "-o",
               folder.path("a.json"), "-o", folder.path("a.md"), "-o", folder.path("a.html"), "-o", "-"},
              kSmallPlan + "name: see https://me:hunter2@wiki.example/a?token=abc123&page=2\n", token);
  for (const std::string& text : {ran.out + ran.err, contents_of(folder.path("a.json")),
                                  contents_of(folder.path("a.md")), contents_of(folder.path("a.html"))}) {
    INFO(text);
    CHECK((has(text, "[hidden]") && has(text, "page=2")));
    CHECK_FALSE((has(text, "123456789") || has(text, "hunter2") || has(text, "abc123")));
  }
  CHECK(Json::accept(contents_of(folder.path("a.json"))));
}

TEST_CASE("a URL is named by the host that libcurl connects to") {
  CHECK(url_without_credentials("http://me:pw@host:8000") == "http://host:8000");
  CHECK(url_without_credentials("https://host/team@x/v1?key=1") == "https://host/team@x/v1");
  CHECK(find_url_credentials("http://host:8000/team@x").password.empty());
  for (const char* url : {"host:8000", "http://", "http:///v1", "http://host/?a", "http://a b", "ftp://host"})
    CHECK_FALSE(is_plain_http_url(url));
}

}  // namespace capplan::test

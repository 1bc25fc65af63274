// Tests the small operations on strings.
#include "capplan/util/text.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("letters and digits are exactly those of ASCII") {
  std::string digits;
  std::string letters;
  for (int code = 0; code < 256; ++code) {
    const auto c = static_cast<char>(code);
    if (is_digit(c)) digits += c;
    if (is_letter(c)) letters += c;
  }
  CHECK(digits == "0123456789");
  CHECK(letters == "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
  CHECK((is_all_digits("07") && !is_all_digits("") && !is_all_digits("7a")));
}

TEST_CASE("strings are trimmed, joined, listed, replaced and quoted") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {lower("@AZ[É"), "@az[É"},
      {normalize_name("\xEF\xBB\xBFPrompt_Tokens\xC2\xA0(é2)"), "prompttokensé2"},
      {std::string(trim(" \t\r\na b\n ")), "a b"},
      {join(split(",a,,b,", ','), "|"), "|a||b|"},
      {join(split_words("_inputTokenCount p99.TTFT_ms"), "|"), "input|token|count|p99|ttft|ms"},
      {format_list({}), ""},
      {format_list({"a"}), "a"},
      {format_list({"a", "b"}, "or"), "a or b"},
      {format_short_list({"a", "b", "c"}, 2), "a, b and c"},
      {format_short_list({"a", "b", "c", "d", "e"}, 2), "a, b and 3 more"},
      {format_short_list({"a", "b", "c"}, 1), "a and 2 more"},
      {replace_all("aaa-aa.", "aa", "aab"), "aaba-aab."},
      {shell_quote("a_-./:=,%+@1"), "a_-./:=,%+@1"},
      {shell_quote(""), "''"},
      {shell_quote("it's\n$x"), R"('it'\''s $x')"},
      // These are FNV's published test vectors.
      {compute_digest(""), "cbf29ce484222325"},
      {compute_digest("foobar"), "85944171f73967e8"}};
  for (const auto& [result, expected] : cases) CHECK(result == expected);

  CHECK(has_word({"x", "time"}, "date time"));
  CHECK_FALSE(has_word({"ate", "tim"}, "date time"));
}

TEST_CASE("a misspelt name finds the closest candidate, if one is close enough") {
  CHECK(edit_distance("kitten", "sitting") == 3);
  CHECK(edit_distance("abc", "") == 3);
  CHECK(edit_distance("xabc", "abcy") == 2);
  CHECK(edit_distance(std::string(500, 'a'), std::string(500, 'b')) == 100);

  const Strings names = {"rps", "peak_rps", "peak_tps", "abcdefghijkl"};
  for (const auto& [word, expected] : {std::pair("Peak RPS", "peak_rps"),
                                       {"peak_xps", "peak_rps"},
                                       {"peak_tp", "peak_tps"},
                                       {"rxx", "rps"},
                                       {"rxxx", ""},
                                       {"rx", ""},
                                       {"abcdefghWXYZ", "abcdefghijkl"},
                                       {"abcdefgVWXYZ", ""}}) {
    CHECK(find_closest_name(word, names) == expected);
  }
}

TEST_CASE("only the star and the question mark are special in a glob") {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"", "", true},        {"*", "", true},          {"?", "", false},          {"a", "ab", false},
      {"a?c", "abc", true},  {"a*b*c", "abxbc", true}, {"a*b", "abc", false},     {"*", ".a/b", true},
      {"[ab]*", "a", false}, {"[ab]*", "[ab]c", true}, {"*[", "a[", true},        {"a\\*", "a\\b", true},
      {"a\\*", "a*", false}, {"A*", "a", false},       {"*a", {"a\0b", 3}, false}};
  for (const auto& [pattern, text, expected] : cases) {
    INFO(pattern << " against " << text);
    CHECK(glob_match(pattern, text) == expected);
  }
  CHECK_FALSE(glob_match("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(200, 'a')));  // It takes no exponential time.
}

}  // namespace capplan::test

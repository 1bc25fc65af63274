// How values are spelt and laid out in the JSON that capplan writes.
#include "capplan/io/json_output.h"

#include <limits>

#include "support.h"

namespace capplan::test {

TEST_CASE("a computed number has ten significant digits in JSON, and an unknown value is null") {
  CHECK(rounded_json(1.23456789049) == 1.23456789);
  CHECK(rounded_json(1234567891.6) == 1234567892);
  CHECK(exact_json(0.1 + 0.2) == 0.30000000000000004);
  CHECK(text_json("a") == "a");
  CHECK(date_json(Date{31}) == "1970-02-01");
  for (const Json& unknown : {rounded_json(std::nullopt), rounded_json(std::numeric_limits<double>::infinity()),
                              exact_json(std::nullopt), text_json(""), date_json(std::nullopt)}) {
    CHECK(unknown.is_null());
  }
}

TEST_CASE("JSON is indented, except for lists of plain values and deeply nested rows") {
  const std::string text = R"({
  "plain": [1, -2, 0.5, "a\"b", true, null, [], [3]],
  "empty": {},
  "nested_lists": [
    [[1]]
  ],
  "one": {
    "two": {
      "three": {
        "four": {"a": 18446744073709551615, "b": [1, 2]},
        "with_object": {
          "five": {"a": 1}
        }
      }
    }
  }
}
)";
  CHECK(format_json(Json::parse(text)) == text);
  CHECK(format_json(Json::array({30.0, -0.0, std::numeric_limits<double>::quiet_NaN()})) == "[30, 0, null]\n");
}

TEST_CASE("a JSON list of over 32 values has no spaces") {
  CHECK(format_json(std::vector<int>(32, 1)) == "[" + join(Strings(32, "1"), ", ") + "]\n");
  CHECK(format_json(std::vector<int>(33, 1)) == "[" + join(Strings(33, "1"), ",") + "]\n");
}

}  // namespace capplan::test

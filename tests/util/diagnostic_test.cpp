// Tests how errors in the input are placed and written.
#include "capplan/util/diagnostic.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("a diagnostic is written with the parts that it has") {
  const std::vector<std::pair<Diagnostic, std::string>> cases = {
      {{.message = "m"}, "capplan: error: m\n"},
      {{{"f", 0, 5}, "", "m"}, "f: error: m\n"},
      {{{"f", 1}, "", "m"}, "f:1: error: m\n"},
      {{{"f\n", 1, 1}, "k\n", "m\n", "x\n"}, "f :1:1: error: k : m \n  fix: x \n"},
      {{Place::in_line("f", 3, "日:\tv", 5), "k", "m"}, "f:3:5: error: k: m\n  | 日: v\n  |     ^\n"},
      {{{}, std::string(201, 'k'), std::string(2001, 'm'), std::string(2001, 'x')},
       fmt::format("capplan: error: {:k<200}…: {:m<2000}…\n  fix: {:x<2000}…\n", "", "", "")}};
  for (const auto& [diagnostic, expected] : cases) CHECK(render(diagnostic) == expected);
}

TEST_CASE("a place in a long line keeps the text around it") {
  const Place place = Place::in_line("f", 1, std::string(300, 'a') + std::string(300, 'b'), 300);
  CHECK(place.column == 301);
  CHECK(place.caret == 100);
  CHECK(place.source == std::string(100, 'a') + std::string(100, 'b') + "…");
  CHECK(Place::in_line("f", 1, "ab", 9).column == 3);
}

TEST_CASE("an input error lists its first hundred distinct diagnostics in order") {
  const Diagnostic repeated{{"a", 2}, "", "m"};
  const InputError error({{{"b", 1}, "", "m"}, repeated, {{"a", 1}, "", "m"}, repeated});
  CHECK(std::string(error.what()) == "a:1: error: m\na:2: error: m\nb:1: error: m\n");
  CHECK(error.diagnostics().size() == 4);

  Diagnostics many;
  for (long line = 1; line <= 100; ++line) many.push_back({{"f", line}, "", "m"});
  CHECK(std::string(InputError(many).what()).ends_with("f:100: error: m\n"));
  many.push_back({{"g"}, "", "m"});
  CHECK(std::string(InputError(many).what()).ends_with("f:100: error: m\nand 1 more errors\n"));

  CHECK_NOTHROW(refuse_if_any({}));
  CHECK_THROWS_AS(refuse_if_any({repeated}), InputError);
}

}  // namespace capplan::test

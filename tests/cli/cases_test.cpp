// Runs the text files in tests/cases. docs/development.md has their format.
#include "support.h"

namespace capplan::test {
namespace {

struct TextCase {
  std::string title;
  Strings arguments;
  std::string input;
  Strings expectations;
};

std::vector<TextCase> cases_in(const std::string& text) {
  std::vector<TextCase> cases;
  for (const std::string& line : split(text, '\n')) {
    if (line.empty()) continue;
    if (line.starts_with("# ")) {
      cases.push_back({.title = line.substr(2)});
      continue;
    }
    REQUIRE_FALSE(cases.empty());
    if (line.starts_with("$ capplan ")) {
      cases.back().arguments = split(line.substr(10), ' ');
    } else if (line.starts_with("< ")) {
      cases.back().input += line.substr(2) + "\n";
    } else {
      cases.back().expectations.push_back(line);
    }
  }
  return cases;
}

void check_expectation(const Ran& ran, const std::string& line) {
  INFO(line);
  const std::string word = line.substr(0, line.find(' '));
  const std::string rest = line.substr(word.size() + 1);
  if (word == "exit") {
    CHECK(ran.code == std::stoi(rest));
  } else if (word == "says") {
    CHECK(ran.says(rest));
  } else if (word == "finds") {
    CHECK(ran.found(Json::parse(rest).get<std::string>()));
  } else if (word == "lacks") {
    CHECK_FALSE(ran.found(Json::parse(rest).get<std::string>()));
  } else {
    REQUIRE(rest.starts_with("= "));
    CHECK(ran[word] == Json::parse(rest.substr(2)));
  }
}

}  // namespace

TEST_CASE("each command in the text cases does what is written under it") {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/cases"))) {
    for (const TextCase& one : cases_in(contents_of(file.path()))) {
      INFO(file.path().filename().string() << ": " << one.title);
      REQUIRE_FALSE(one.expectations.empty());
      const Ran ran = capplan_json(one.arguments, one.input);
      for (const std::string& line : one.expectations) check_expectation(ran, line);
      ++count;
    }
  }
  CHECK(count > 0);
}

}  // namespace capplan::test

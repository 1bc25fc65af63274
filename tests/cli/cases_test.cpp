// Registers each case of the text files in tests/cases as a test of its own, named like "cases/logs: a rate by the
// minute". CONTRIBUTING.md has their format.
#include <algorithm>
#include <map>

#include "support.h"

namespace capplan::test {
namespace {

/// A command, its standard input, and what it should do.
struct TextCase {
  std::string title;
  Strings arguments;
  std::string input;
  Strings expectations;
};

/// Lines before the first title become a case without a command, which fails when it is run.
std::vector<TextCase> parse_text_cases(const std::string& text) {
  constexpr std::string_view kPrompt = "$ capplan ";
  std::vector<TextCase> cases;
  for (const std::string& line : split(text, '\n')) {
    if (line.empty()) continue;
    if (line.starts_with("# ")) {
      cases.push_back({.title = line.substr(2)});
      continue;
    }

    if (cases.empty()) cases.push_back({.title = "lines before the first title"});
    if (line.starts_with(kPrompt)) {
      cases.back().arguments = split(line.substr(kPrompt.size()), ' ');
    } else if (line.starts_with("< ")) {
      cases.back().input += line.substr(2) + "\n";
    } else {
      cases.back().expectations.push_back(line);
    }
  }
  return cases;
}

/// CTest runs a test by passing its name to Catch2 as a pattern, and a pattern that matches nothing passes. So a name
/// leaves out the characters that are special in such a pattern or in a CMake list.
std::string make_case_name(const std::string& file, std::string title) {
  std::erase_if(title, [](char c) { return has(",;[]*~\"\\", {&c, 1}); });
  return fmt::format("cases/{}: {}", file, trim(title));
}

/// Returns every case by its name. This runs before main(), so it must not throw or assert.
std::map<std::string, TextCase> load_text_cases() {
  std::map<std::string, TextCase> cases;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/cases"), error)) {
    for (const TextCase& text_case : parse_text_cases(contents_of(file.path()))) {
      std::string name = make_case_name(file.path().stem(), text_case.title);
      while (cases.contains(name)) name += " (again)";
      cases[name] = text_case;
    }
  }
  return cases;
}

const std::map<std::string, TextCase> kTextCases = load_text_cases();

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

/// Catch2 passes a test nothing, so the case is found by the name of the running test.
void run_current_text_case() {
  const TextCase& text_case = kTextCases.at(Catch::getResultCapture().getCurrentTestName());
  REQUIRE_FALSE(text_case.arguments.empty());
  REQUIRE_FALSE(text_case.expectations.empty());
  const Ran ran = capplan_json(text_case.arguments, text_case.input);
  for (const std::string& line : text_case.expectations) check_expectation(ran, line);
}

size_t register_text_cases() {
  for (const auto& [name, text_case] : kTextCases) {
    REGISTER_TEST_CASE(run_current_text_case, name, "[cases]");
  }
  return kTextCases.size();
}

const size_t kRegisteredTextCases = register_text_cases();

}  // namespace

TEST_CASE("the text cases are found, and have names that CTest can pass on") {
  CHECK(kRegisteredTextCases > 0);
  CHECK(make_case_name("logs", R"(a [b], "c"; d\ ~1.5 *)") == "cases/logs: a b c d 1.5");
}

}  // namespace capplan::test

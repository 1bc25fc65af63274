#include "plan/yaml/yaml_tree.h"

#include "plan/plan_support.h"
#include "plan/yaml/yaml_layout.h"
#include "plan/yaml/yaml_source.h"

namespace capplan::test {

TEST_CASE("the YAML tree keeps text, places and duplicate keys, and tells null from empty") {
  const YamlPtr root = parse_yaml("a: 007\nb:\nnull_c: ~\na: [x, y]\nd: Null\n", "p.yaml");
  REQUIRE(root->entries.size() == 5);
  using enum YamlNode::Kind;
  std::vector<YamlNode::Kind> kinds;
  for (const auto& [key, value] : root->entries) kinds.push_back(value->kind);
  CHECK(kinds == std::vector{kScalar, kEmpty, kNull, kList, kNull});
  CHECK(root->entries[0].second->text == "007");

  const YamlNode& list = *root->entries[3].second;
  CHECK((list.is_flow && !root->is_flow));
  CHECK(std::pair(list.items[1]->place.line, list.items[1]->place.column) == std::pair(4L, 8L));
  // The root, five keys, five values and two items.
  CHECK(root->size == 13);
  CHECK(root->depth == 3);
  CHECK(parse_yaml("a: " + std::string(250, 'x'), "")->size == 5);
  CHECK(parse_yaml("# nothing\n", "")->is_blank());
}

TEST_CASE("a map's own keys win over merged ones, and the first merged map over the second") {
  const YamlPtr root = parse_yaml("{<<: [{a: 1, b: 1}, {b: 2, c: 2}], a: 0}", "");
  std::string entries;
  for (const auto& [key, value] : root->entries) entries += key->text + value->text;
  CHECK(entries == "a0b1c2");
}

TEST_CASE("a fault in YAML is refused at its line, with the fix for its kind") {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + "x" + std::string(depth, ']'); };
  for (const auto& [yaml, line, fix] :
       std::vector<std::tuple<std::string, long, std::string>>{{"a: 1\nb: !x 2", 2, "in quotes if it starts with !"},
                                                               {"a: 1\n<<: 2", 2, "alias of a mapping"},
                                                               {"a: 1\n```", 2, "remove this line"},
                                                               {"a: 1\nb: \x01", 2, "remove it"},
                                                               {"a:\n \tb: 1", 2, "indent with spaces"},
                                                               {"a: [1,\n2]\nb:\n\tc: 1", 4, "indent with spaces"},
                                                               {"a: 1\nb: *x", 2, "define the anchor"},
                                                               {"a: 1\nb: \"\\q\"", 2, "single quotes"},
                                                               {"a: 1\nb: c: d", 2, "contains a colon"},
                                                               {"a: {b: 1", 1, "is closed"},
                                                               {"a: 1\nb: &x 'c\nd: e'", 2, "closing quote"},
                                                               {"a: \"b\nc: \"d\"\n", 1, "closing quote"},
                                                               {nested(32), 1, "check the brackets"}}) {
    INFO(yaml);
    const Diagnostics errors = errors_thrown_by([&text = yaml] { parse_yaml(text, "p.yaml"); });
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].place.line == line);
    CHECK(has(errors[0].fix, fix));
  }
  for (const std::string& yaml :
       Strings{nested(31), "a: [1,\n\t2]", "\t# comment\na: 1", "a: 'b\n  c:d'", "a: 1\n---\n# end\n...\n"}) {
    INFO(yaml);
    CHECK(errors_thrown_by([&] { parse_yaml(yaml, ""); }).empty());
  }
  CHECK(errors_thrown_by([] { parse_yaml(join(Strings(30, "```"), "\n"), ""); }).size() == 20);
}

TEST_CASE("a quoted scalar ends at the first quote that is not escaped") {
  CHECK(quoted_length(R"("a\"b" c)") == 6);
  CHECK(quoted_length("'a''b' c") == 6);
  CHECK(quoted_length(R"('a\' c)") == 4);
  CHECK(quoted_length("'a''") == std::string_view::npos);
}

TEST_CASE("the layout of YAML has the span of each value and each comment") {
  const std::string text =
      "a: &x#1 one two # first\nb:\n  c: 'q # r'\n  d: {e: [1, 2], f: *x#1, } # second\ng:\nh: | # third\n  k # l\n"
      "i: null\n";
  const YamlLayout layout = scan_yaml(text);
  const auto slice = [&](TextSpan span) { return text.substr(span.begin, span.end - span.begin); };
  using enum YamlEntry::Kind;
  for (const auto& [path, kind, value] :
       std::vector<std::tuple<std::string, YamlEntry::Kind, std::string>>{{"a", kScalar, "one two"},
                                                                          {"b.c", kScalar, "'q # r'"},
                                                                          {"b.d", kMap, "{e: [1, 2], f: *x#1, }"},
                                                                          {"b.d.e", kList, "[1, 2]"},
                                                                          {"b.d.f", kAlias, "*x#1"},
                                                                          {"g", kEmpty, ""},
                                                                          {"h", kScalar, "| # third\n  k # l"},
                                                                          {"i", kScalar, "null"}}) {
    INFO(path);
    REQUIRE(layout.find(path) != nullptr);
    CHECK(layout.find(path)->kind == kind);
    CHECK(slice(layout.find(path)->value) == value);
  }

  Strings comments;
  for (const TextSpan& comment : layout.comments) comments.push_back(slice(comment));
  CHECK(comments == Strings{"# first", "# second", "# third"});
  CHECK(layout.find("c") == nullptr);
  CHECK(skip_yaml_space("a # b\n\tc", 1) == 7);
}

}  // namespace capplan::test

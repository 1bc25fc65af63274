#include "plan/yaml/yaml_editor.h"

#include "plan/yaml/yaml_tree.h"
#include "support.h"

namespace capplan::test {
namespace {

using Leaves = std::map<std::string, std::string>;

std::string edit_yaml(const std::string& text, const Leaves& values, const Strings& removals = {}) {
  YamlEditor editor(text);
  for (const auto& [path, value] : values) editor.set(path, value);
  for (const std::string& path : removals) editor.remove(path);
  return editor.apply();
}

// NOLINTNEXTLINE(misc-no-recursion): the documents are three levels deep
void collect_leaves(const YamlNode& map, const std::string& prefix, Leaves& leaves) {
  for (const auto& [key, value] : map.entries) {
    if (value->kind == YamlNode::Kind::kMap) {
      collect_leaves(*value, prefix + key->text + ".", leaves);
    } else {
      CHECK(leaves.emplace(prefix + key->text, value->text + std::to_string(value->items.size())).second);
    }
  }
}

/// Reads a text with the plan's own parser, which shares no code with the editor's scanner.
Leaves read_leaves(const std::string& text) {
  Leaves leaves;
  collect_leaves(*parse_yaml(text, "test"), "", leaves);
  return leaves;
}

/// Writes YAML in every style, with a numbered comment wherever one may stand.
class CommentedYaml {
 public:
  explicit CommentedYaml(Random& random) : random_(random) { write_block_map("", 0); }

  std::string text;
  Strings comments;

 private:
  void end_line() {
    if (random_.chance(0.4)) {
      comments.push_back(fmt::format("# note {}: it's {{a, \"b", comments.size()) + "}.");
      text += "  " + comments.back();
    }
    text += "\n";
  }

  void maybe_break_line(const std::string& indent) {
    if (!random_.chance(0.3)) return;
    end_line();
    text += indent;
  }

  std::string make_key() { return fmt::format("k{}{}: ", keys_++, random_.chance(0.2) ? ".dotted" : ""); }

  void write_scalar() {
    const Strings scalars = {"1", "two words", "a#b", R"("x # \" }, y")", "'it''s, # no'", "[1, 2]", "null", "é"};
    text += scalars[random_.whole(0, std::ssize(scalars) - 1)];
  }

  // NOLINTNEXTLINE(misc-no-recursion): the documents are three levels deep
  void write_flow_map(const std::string& indent, int depth) {
    text += "{";
    for (Count left = random_.whole(1, 3); left > 0; --left) {
      maybe_break_line(indent);
      text += make_key();
      if (depth < 2 && random_.chance(0.3)) {
        write_flow_map(indent, depth + 1);
      } else {
        write_scalar();
      }
      if (random_.chance(0.2)) maybe_break_line(indent);
      if (left > 1 || random_.chance(0.2)) text += ", ";
    }
    maybe_break_line(indent);
    text += "}";
  }

  // NOLINTNEXTLINE(misc-no-recursion): the documents are three levels deep
  void write_block_map(const std::string& indent, int depth) {
    for (Count left = random_.whole(depth == 0 ? 3 : 1, 4); left > 0; --left) {
      if (random_.chance(0.3)) end_line();
      text += indent + make_key();
      const Count style = random_.whole(depth < 2 ? 0 : 2, 5);
      if (style == 0) {
        end_line();
        write_block_map(indent + "  ", depth + 1);
        continue;
      }
      if (style == 1) {
        write_flow_map(indent + "  ", depth + 1);
      } else if (style == 2) {
        text += "|-";
        end_line();
        text += indent + "      # no comment\n" + indent + "      text\n";
        continue;
      } else if (style == 3) {
        end_line();
        text += indent + "- a";
        end_line();
        text += indent + "- b";
      } else {
        write_scalar();
      }
      end_line();
    }
  }

  Random& random_;
  int keys_ = 0;
};

}  // namespace

TEST_CASE("the YAML editor replaces a value in any spelling") {
  CHECK(edit_yaml("a:\n  b: 1  # c\n", {{"a.b", "2"}}) == "a:\n  b: 2  # c\n");
  CHECK(edit_yaml("a.b: {c.d: '1', e: 2}\n", {{"a.b.c.d", "3"}}) == "a.b: {c.d: 3, e: 2}\n");
  CHECK(edit_yaml("a: &x 1\nb: *x\n", {{"b", "2"}}) == "a: &x 1\nb: 2\n");
  CHECK(edit_yaml("a:\nb: ~\n", {{"a", "1"}, {"b", "2"}}) == "a: 1\nb: 2\n");
  CHECK(edit_yaml("a: >  # why\n  # text\n  more\nb: 1\n", {{"a", "x"}}) == "# why\na: x\nb: 1\n");
  CHECK(edit_yaml("a:\n  - x  # one\n  - y  # two\n", {{"a", "[z]"}}) == "# one\na: [z]  # two\n");
}

TEST_CASE("the YAML editor adds a key in the style of its neighbours") {
  CHECK(edit_yaml("a:\n    b: 1\n# c\n", {{"a.d", "2"}, {"e.f", "3"}, {"e.g", "4"}}) ==
        "a:\n    b: 1\n    d: 2\ne:\n  f: 3\n  g: 4\n# c\n");
  CHECK(edit_yaml("a.b: 1", {{"a.c", "2"}}) == "a.b: 1\na.c: 2\n");
  CHECK(edit_yaml("a: {b: 1  # c\n  }\n", {{"a.d.e", "2"}}) == "a: {b: 1, d.e: 2  # c\n  }\n");
  CHECK(edit_yaml("a: {}\nb:\r\n", {{"a.x", "1"}, {"b.y", "2"}}) == "a: {x: 1}\nb:\r\n  y: 2\r\n");
  CHECK(edit_yaml("{\n\t\"a\": 1\n}\n", {{"b.c", "2"}}) == "{\n\t\"a\": 1, \"b.c\": 2\n}\n");
  CHECK(edit_yaml("a: &x {s: {b: 1}}\nc:\n  <<: *x\n", {{"c.s.d", "2"}}) ==
        "a: &x {s: {b: 1}}\nc:\n  <<: *x\n  s.d: 2\n");
}

TEST_CASE("the YAML editor removes a key and keeps the comments above, beside and inside it") {
  CHECK(edit_yaml("a:  # 1\n  # 2\n  b:  # 3\n    c: x  # 4\nd: 1\n", {}, {"a.b.c"}) == "# 1\n# 2\n# 3\n# 4\nd: 1\n");
  CHECK(edit_yaml("a: {b: 1, c: 2, d: 3}\n", {}, {"a.b"}) == "a: {c: 2, d: 3}\n");
  CHECK(edit_yaml("a: {b: 1, c: 2, d: 3}\n", {}, {"a.c"}) == "a: {b: 1, d: 3}\n");
  CHECK(edit_yaml("a: {b: 1, c: 2, d: 3}\n", {}, {"a.c", "a.d", "no.such"}) == "a: {b: 1}\n");
  CHECK(edit_yaml("a: {\n  b: 1,\n  c: 2\n}\n", {}, {"a.b"}) == "a: {\n  c: 2\n}\n");
  CHECK(edit_yaml("a:\n  old: 1\nb: 2\n", {{"a.new", "3"}}, {"a.old"}) == "a:\n  new: 3\nb: 2\n");
}

TEST_CASE("whatever the layout and the edits, the YAML editor loses no comment and changes no other key") {
  Random random(7);
  for (int trial = 0; trial < 1500; ++trial) {
    const CommentedYaml yaml(random);
    const std::string text = random.chance(0.2) ? replace_all(yaml.text, "\n", "\r\n") : yaml.text;
    INFO(text);
    const Leaves before = read_leaves(text);
    Leaves values;
    Strings removals;
    for (const auto& [path, value] : before) {
      const Count choice = random.whole(0, 5);
      if (choice == 0) values[path] = "changed";
      if (choice == 1) values[path + "-new.key"] = "added";
      if (choice == 2 || choice == 3) removals.push_back(path);
    }
    Leaves wanted = before;
    for (const auto& [path, value] : values) wanted[path] = value + "0";
    for (const std::string& path : removals) wanted.erase(path);

    const std::string edited = edit_yaml(text, values, removals);
    INFO(edited);
    REQUIRE(read_leaves(edited) == wanted);
    for (const std::string& comment : yaml.comments) REQUIRE(has(edited, comment));
  }
}

}  // namespace capplan::test
